package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// This file reads the calendar events of systemd.time(7): "Mon..Fri *-*-1..7 06:00:30".

const eventExample = `write one like "Mon..Fri *-*-* 08:00:00", "*-*-01 06:00" or "*:0/15"`

// eventShape matches days of the week, a date and a time, each optional and followed by a
// space. Its groups are the days of the week, year, month, "-" or "~", day and time.
var eventShape = regexp.MustCompile(strings.ReplaceAll(
	`^(?:([a-z]+(?:(?:,|-|\.\.)[a-z]+)*),? )?(?:(?:(N)-)?(N)([-~])(N) )?(?:(N:N(?::N)?) )?$`, "N", `[\d*][\d*,./]*`))

// spanOfTimes looks like a part of the day, but to systemd it is an hour, a range of minutes and a second.
var spanOfTimes = regexp.MustCompile(`^(\d\d?:\d\d)\.\.(\d\d?:\d\d)$`)

// eventWords are systemd's shorthands. A phrase reads the same words alike, except that its
// week starts on Sunday.
var eventWords = map[string]string{
	"minutely":     "*:*",
	"hourly":       "*:00",
	"daily":        "*-*-*",
	"weekly":       "mon *-*-*",
	"monthly":      "*-*-01",
	"quarterly":    "*-1/3-01",
	"semiannually": "*-1/6-01",
	"yearly":       "*-01-01",
	"annually":     "*-01-01",
}

// An event is the parts of a calendar event as they were written. Any may be empty.
type event struct {
	weekdays, years, months, dates, clock string
	fromEnd                               bool // "~" counts the dates back from the end of the month
}

// splitEvent reports whether text has the shape of a calendar event.
func splitEvent(text string) (event, bool) {
	text = strings.ToLower(text)
	m := eventShape.FindStringSubmatch(cmp.Or(eventWords[text], text) + " ")
	if m == nil {
		return event{}, false
	}
	e := event{weekdays: m[1], years: m[2], months: m[3], fromEnd: m[4] == "~", dates: m[5], clock: m[6]}
	names := strings.FieldsFunc(e.weekdays, func(r rune) bool { return r < 'a' })
	// Without a "*" to say otherwise, a word that is no day belongs to a phrase: "june 1-7".
	return e, strings.Contains(text, "*") || !slices.ContainsFunc(names, func(name string) bool { return !isWeekday(name) })
}

// parseOnCalendar reads what follows "OnCalendar=", where only systemd's reading counts.
func parseOnCalendar(text string, zone *time.Location) (series, error) {
	e, ok := splitEvent(text)
	if !ok {
		return nil, errors.New("that is not a calendar event of systemd's: " + eventExample)
	}
	return e.cron(zone)
}

// parseEvent reads text that only systemd would write, and reports whether it is such.
// The rest of systemd's events, such as "Mon 09:00" and "2027-06-01 09:00", are phrases and
// one-off times with the same meaning.
func parseEvent(text string, zone *time.Location) (s series, ok bool, err error) {
	if word := strings.ToLower(text); eventWords[word] != "" && isPhraseWord(cmp.Or(synonyms[word], word)) {
		return nil, false, nil
	}
	e, ok := splitEvent(text)
	plainClock := !strings.ContainsAny(e.clock, "*,./")
	plainDate := !strings.ContainsAny(e.years+e.months+e.dates, "*,./") && !e.fromEnd
	listsTimes := !slices.ContainsFunc(strings.Split(e.clock, ","), func(item string) bool { return !isTimeOfDay(item) })
	phrase := e.dates == "" && (plainClock || listsTimes)
	oneOff := startsWithDate(text) && plainDate && plainClock
	if !ok || phrase || oneOff {
		return nil, false, nil
	}
	s, err = e.cron(zone)
	if e.dates != "" && e.years == "" && !e.fromEnd && !strings.Contains(e.months+e.dates, "*") {
		reason := fmt.Sprintf(`"%s-%s" can be read in more than one way: name the month, as in "march 4"`, e.months, e.dates)
		if err != nil {
			return nil, true, errors.New(reason)
		}
		return nil, true, advice{reason + ", or", []choice{{"OnCalendar=" + text, "for systemd's month and day"}}}
	}

	if span := spanOfTimes.FindStringSubmatch(e.clock); span != nil && err == nil {
		beat := strings.TrimSpace(fmt.Sprintf("%s every hour from %s to %s", e.weekdays, span[1], span[2]))
		choices := []choice{{"OnCalendar=" + text, "for systemd's range of minutes"}}
		if _, otherErr := parsePhrase(beat, zone); e.dates == "" && otherErr == nil {
			choices = append(choices, choice{beat, "for a span of the day, with the beat that you want"})
		}
		return nil, true, advice{fmt.Sprintf("%q can be read in two ways:", e.clock), choices}
	}

	// A comma may also part two times of a phrase, or start the fraction of a second.
	var other choice
	if _, otherErr := parsePhrase(text, zone); e.dates == "" && otherErr == nil {
		other = choice{e.weekdays + " at " + strings.ReplaceAll(e.clock, ",", " and "), "for times of day"}
	} else if _, otherErr := readTime(text, zone); otherErr == nil {
		other = choice{strings.ReplaceAll(strings.ReplaceAll(text, ", ", " "), ",", "."), "for one time"}
	}
	switch {
	case other.line == "":
		return s, true, err
	case err != nil:
		return nil, false, nil
	}
	return nil, true, advice{"the comma can be read in two ways:", []choice{{"OnCalendar=" + text, "for systemd's list"}, other}}
}

// cron writes the event as the fields of a cron line, and parses those.
func (e event) cron(zone *time.Location) (series, error) {
	clock := strings.Split(cmp.Or(e.clock, "0:0")+":0", ":")
	fields := []string{clock[2], clock[1], clock[0], e.dates, e.months, e.weekdays, e.years}
	for i, text := range fields {
		fields[i] = strings.ReplaceAll(cmp.Or(text, "*"), "..", "-")
	}
	if e.fromEnd {
		var err error
		if fields[3], err = datesFromEnd(fields[3]); err != nil {
			return nil, err
		}
	}
	c, err := parseFields(fields)
	if err != nil {
		return nil, cmp.Or(explainLongStep(fields, err), err)
	}
	c.days.either = false // unlike cron, systemd wants both the date and the day of the week
	return c.in(zone)
}

// datesFromEnd writes what follows "~", where 1 is the last day, as cron's "L-0".
func datesFromEnd(text string) (string, error) {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		var places set
		if err := dateField.into(&places)(item); err != nil {
			return "", fmt.Errorf("days from the end of the month: %w", err)
		}
		// A step with no range runs toward the end of the month, so its numbers fall.
		if from, stepText, stepped := strings.Cut(item, "/"); stepped && isNumber(from) {
			places = 0
			for n := number(from); n > 0; n -= number(stepText) {
				places |= 1 << n
			}
		}
		for _, n := range places.members() {
			items = append(items, fmt.Sprint("l-", n-1))
		}
	}
	return strings.Join(items, ","), nil
}
