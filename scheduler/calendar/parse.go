package calendar

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/wasched/wasched/internal/spell"
)

// maxText bounds the work that a schedule from an untrusted source can ask for.
const maxText = 1024

const examples = `write one like "0 2 * * *", "every 10m", "weekdays at 9:30", "2027-06-01 09:00" or "manual"`

var macros = map[string]string{
	"@hourly":   "0 * * * *",
	"@daily":    "0 0 * * *",
	"@midnight": "0 0 * * *",
	"@weekly":   "0 0 * * 0",
	"@monthly":  "0 0 1 * *",
	"@yearly":   "0 0 1 1 *",
	"@annually": "0 0 1 1 *",
}

// Parse reads a schedule, as the package comment describes it. Its times of day are in the
// given zone; nil means the machine's. An error quotes the schedule and says what to change.
func Parse(text string, zone *time.Location) (*Rule, error) {
	if len(text) > maxText {
		return nil, fmt.Errorf("%.40q… is too long: a schedule is at most %d bytes", text, maxText)
	}
	if zone == nil {
		zone = time.Local
	}
	r := &Rule{text: trim(text), zone: zone}
	parts := strings.Split(r.text, ";")
	for i, part := range parts {
		if err := r.add(strings.Fields(part)); err != nil {
			before, after := strings.Join(parts[:i], ";"), strings.Join(parts[i+1:], ";")
			if before != "" {
				before += "; "
			}
			if after != "" {
				after = ";" + after
			}
			return nil, fmt.Errorf("%q: %w", r.text, surround(err, before, after))
		}
	}
	return r, nil
}

// trim drops what editors and terminals leave around a value.
func trim(text string) string {
	return strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
}

// add reads one part of a union into a rule that is not yet shared.
func (r *Rule) add(words []string) error {
	part, err := cutZone(words, r.zone)
	if err != nil {
		return err
	}
	switch strings.ToLower(strings.Join(part.words, " ")) {
	case "":
		return errors.New("a schedule is missing: " + examples)
	case "manual":
		return nil
	case "@start", "@reboot":
		r.atStart = true
		return nil
	}
	all, err := parseSeries(part.words, part.zone)
	if err == nil {
		err = part.checkZoneCounts(all[0])
	}
	if err != nil {
		return part.explain(err)
	}
	r.series = append(r.series, all...)
	return nil
}

func one(s series, err error) ([]series, error) { return []series{s}, err }

// parseSeries tells the forms of a schedule apart.
func parseSeries(words []string, zone *time.Location) ([]series, error) {
	first, text := strings.ToLower(words[0]), strings.Join(words, " ")
	if len(words) >= 5 && isCron(words) {
		return one(parseCronLine(words, zone))
	}
	if key, value, ok := strings.Cut(text, "="); ok && strings.EqualFold(strings.TrimSpace(key), "OnCalendar") {
		return one(parseOnCalendar(strings.TrimSpace(value), zone))
	}
	if m := call.FindStringSubmatch(text); m != nil {
		return one(parseCall(m[1], m[2], zone))
	}
	if s, ok, err := parseEvent(text, zone); ok {
		return one(s, err)
	}
	if err := explainForeign(text, zone); err != nil {
		return nil, err
	}
	switch {
	case first == "every" || first == "@every":
		return parseEvery(strings.Join(words[1:], " "), zone)
	case macros[first] != "" && len(words) == 1:
		return one(parseMacro(first, zone))
	case startsWithDate(text):
		return one(parseOnce(text, zone))
	case isCron(words):
		return one(parseCronLine(words, zone))
	case first[0] != '@' && first[0] != '-' && first != "manual" && isPhrase(text):
		return parsePhrase(text, zone)
	}
	return nil, notSchedule(first, text)
}

// parseEvery reads what follows "every": an interval, with or without a first time, or a phrase.
func parseEvery(text string, zone *time.Location) ([]series, error) {
	halves := anchorMark.Split(text, 2)
	if len(halves) == 2 && (!isPhrase(halves[0]) || strings.HasPrefix(strings.ToLower(text), "other ")) {
		if from := splitWords(halves[1]); startsWithDate(halves[1]) || from.at(1) != "to" {
			return one(parseAnchored(halves[0], halves[1], zone))
		}
	}
	if isPhrase(text) {
		return parsePhrase("every "+text, zone)
	}
	return one(parseInterval(text, zone))
}

// isPhrase reports whether text has a word of the phrases, and is no length of time.
func isPhrase(text string) bool {
	return !isDuration(text) && !isDuration("1 "+text) && slices.ContainsFunc(splitWords(text), isPhraseWord)
}

// isCron tells a cron line, even a faulty one, from a phrase that starts with a digit.
func isCron(words []string) bool {
	text := strings.Join(words, " ")
	if hashed.MatchString(words[0]) {
		return true
	}
	if !strings.ContainsAny(text[:1], "*?0123456789") || isDuration(text) {
		return false
	}
	// No phrase has a star, and none starts with two numbers that a space alone parts.
	numeric := func(word string) bool { return strings.Trim(word, "0123456789,-/") == "" }
	return strings.ContainsAny(text, "*?") || !strings.ContainsFunc(text, func(r rune) bool { return r == ':' || unicode.IsLetter(r) }) ||
		len(words) > 1 && numeric(words[0]) && numeric(words[1]) && !strings.HasSuffix(words[0], ",") && words[1] != "-"
}

func isDuration(text string) bool {
	// No cron line has a "*" and is a duration too, which spares most of them the attempt.
	if strings.Contains(text, "*") {
		return false
	}
	_, err := spell.Duration(text)
	return err == nil
}

// notSchedule explains text that has none of the known forms.
func notSchedule(first, text string) error {
	keywords := append(slices.Collect(maps.Keys(macros)), "manual", "@start", "@reboot", "every", "@every")
	switch {
	case isDuration(text):
		return rewrite("a duration is not a schedule", "every "+text, time.UTC)
	case slices.Contains(keywords, first):
		return fmt.Errorf("nothing may follow %q: %s", first, examples)
	}
	keywords = slices.Concat(keywords, weekdayField.words, monthField.words, strings.Fields("hourly daily weekly monthly yearly minutely quarterly semiannually weekdays weekends"))
	return fmt.Errorf("unknown word %q%s: %s", first, spell.Suggest(first, keywords), examples)
}
