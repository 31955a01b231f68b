package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/spell"
)

// This file reads, or explains, the cron lines of other programs.

// parseCronLine reads a cron line as a user wrote it.
func parseCronLine(words []string, zone *time.Location) (series, error) {
	c, err := parseFields(words)
	if err != nil {
		return nil, explainCron(words, err)
	}
	if len(words) > 5 && words[3] == "?" {
		if err := checkWeekdayNumbers(words); err != nil {
			return nil, err
		}
	}
	return c.in(zone)
}

// checkWeekdayNumbers refuses a line with seconds and a "?" whose days of the week depend on
// who wrote it: Sunday is 1 in Quartz, but 0 or 7 in Spring and cron.
func checkWeekdayNumbers(words []string) error {
	quartz, ok := nameWeekdays(words[5], 1)
	if !ok {
		return nil // it has a 0, which Quartz does not
	}
	spring, _ := nameWeekdays(words[5], 0)
	quartzLine, springLine := withField(words, 5, quartz), withField(words, 5, spring)
	a, aErr := parseFields(quartzLine)
	b, bErr := parseFields(springLine)
	if aErr == nil && bErr == nil && a.days == b.days {
		return nil
	}
	return advice{"schedulers number the days of the week differently, so name them:", []choice{
		{strings.Join(quartzLine, " "), "if it is from Quartz, where 1 is Sunday"},
		{strings.Join(springLine, " "), "if it is from Spring or cron, where 1 is Monday"},
	}}
}

// weekdayNumber matches a number that is a day, and not a step or what follows "#".
var weekdayNumber = regexp.MustCompile(`(^|[,-])(\d+)`)

// nameWeekdays writes the numbers of a day-of-week field as names, given Sunday's number.
// It reports whether they all run from that number to 7.
func nameWeekdays(text string, sunday int) (named string, ok bool) {
	ok = true
	named = weekdayNumber.ReplaceAllStringFunc(text, func(match string) string {
		m := weekdayNumber.FindStringSubmatch(match)
		n, isNumber := digits(m[2])
		if !isNumber || n < sunday || n > 7 {
			ok = false
			return match
		}
		return m[1] + strings.ToUpper(weekdayField.words[(n-sunday)%7][:3])
	})
	return named, ok
}

func withField(words []string, i int, text string) []string {
	words = slices.Clone(words)
	words[i] = text
	return words
}

// call matches the wrappers of EventBridge: cron(…), rate(…) and at(…).
var call = regexp.MustCompile(`(?i)^(cron|rate|at) ?\( ?(.*?) ?\)$`)

func parseCall(name, argument string, zone *time.Location) (series, error) {
	switch strings.ToLower(name) {
	case "at":
		return parseOnce(argument, zone)
	case "rate":
		// A rate's day is 24 hours, whatever the clocks do.
		d, _, err := parseLength(argument)
		return interval{period: d.Milliseconds()}, err
	}
	words := strings.Fields(argument)
	if inner, quoted := unquote(argument); quoted {
		return nil, rewrite("a schedule has no wrapper", inner, zone)
	}
	if !isEventBridge(words) {
		return nil, errors.New(`cron(…) has six fields (minute, hour, day of month, month, day of week, year) and "?" for one of the days, as in "cron(0 2 ? * MON-FRI *)"`)
	}
	fields, err := fromEventBridge(words)
	if err != nil {
		return nil, err
	}
	c, err := parseFields(fields)
	if err != nil {
		return nil, err
	}
	if !fitsClock(zone, secondsPerDay*1000) {
		c.notes = append(c.notes, `EventBridge reads cron(…) in UTC unless told otherwise: to keep those times, add " UTC" at its end`)
	}
	return c.in(zone)
}

func isEventBridge(words []string) bool {
	return len(words) == 6 && (words[2] == "?" || words[4] == "?")
}

// fromEventBridge turns EventBridge's six fields into seven of ours.
func fromEventBridge(words []string) ([]string, error) {
	weekdays, ok := nameWeekdays(words[4], 1)
	if !ok {
		return nil, fmt.Errorf("day of week field: in EventBridge %q is not from 1 (SUN) to 7 (SAT)", words[4])
	}
	if strings.EqualFold(weekdays, "L") {
		weekdays = "SAT"
	}
	return append([]string{"0"}, withField(words, 4, weekdays)...), nil
}

// explainCron recognizes, in a line that did not parse, the habits of other programs.
// If it finds none, it returns err.
func explainCron(words []string, err error) error {
	for _, explain := range []func([]string, error) error{explainYear, explainLastDay, explainCommand, explainHash, explainNthWeekday, explainLongStep} {
		if explained := explain(words, err); explained != nil {
			return explained
		}
	}
	return err
}

// isValid reports whether words are a cron line that means the same to every reader.
func isValid(words []string) bool {
	c, err := parseFields(words)
	return err == nil && c.possible() && (len(words) == 5 || words[3] != "?" || checkWeekdayNumbers(words) == nil)
}

// explainYear finds six fields that end with the year.
func explainYear(words []string, err error) error {
	if len(words) != 6 {
		return nil
	}
	const reason = "six fields start with seconds, so to end with the year"
	ours := append([]string{"0"}, words...)
	if !isEventBridge(words) {
		if !isValid(ours) {
			return nil
		}
		return advice{fmt.Sprintf("%v; %s", err, reason), []choice{{line: strings.Join(ours, " ")}}}
	}
	theirs, weekdayErr := fromEventBridge(words)
	if isValid(ours) {
		return advice{reason, []choice{{line: strings.Join(ours, " ")}}}
	}
	if weekdayErr != nil || !isValid(theirs) {
		return nil
	}
	choices := []choice{{strings.Join(theirs, " "), "if it is from EventBridge, where 1 is Sunday"}}
	ours[5], _ = nameWeekdays(ours[5], 0)
	if isValid(ours) {
		choices = append(choices, choice{strings.Join(ours, " "), "if 1 is Monday, as in cron"})
	}
	return advice{reason, choices}
}

// explainLastDay finds Quartz's lone "L" for the day of the week.
func explainLastDay(words []string, _ error) error {
	if len(words) < 6 || words[3] != "?" || !strings.EqualFold(words[5], "L") || !isValid(withField(words, 5, "SAT")) {
		return nil
	}
	return advice{`"L" alone is the last day of the week, so name it:`, []choice{
		{strings.Join(withField(words, 5, "SAT"), " "), "if it is from Quartz"},
		{strings.Join(withField(words, 5, "SUN"), " "), "if the week ends on Sunday"},
	}}
}

// explainCommand finds a crontab's user, command or comment after the fields.
func explainCommand(words []string, _ error) error {
	for n := min(len(words)-1, 7); n >= 5; n-- {
		next := strings.ToLower(words[n])
		path := strings.ContainsAny(next[:1], "/.~$#")
		// A word that may be a faulty field must not be advised away.
		name := strings.Trim(next, "abcdefghijklmnopqrstuvwxyz") == "" && n+1 < len(words) && !isWeekday(next) &&
			spell.Suggest(next, weekdayField.names()) == "" && !isZone(words[n]) && !zoneAbbreviation.MatchString(next)
		if (path || name) && isValid(words[:n]) {
			return advice{"a schedule has no command or comment, so", []choice{{line: strings.Join(words[:n], " ")}}}
		}
	}
	return nil
}

// hashed matches a field of Jenkins's that its job's name decides: H, H/15, H(0-29), H(0-29)/10.
var hashed = regexp.MustCompile(`(?i)^h(?:\((\d\d?)-(\d\d?)\))?(?:/(\d\d?))?$`)

// explainHash finds Jenkins's "H". The line that it suggests has the earliest choice for each,
// and the jitter reaches to the latest minute, and to the latest hour if any minute will do.
func explainHash(words []string, _ error) error {
	if !slices.ContainsFunc(words, hashed.MatchString) {
		return nil
	}
	const reason = `"H" spreads the jobs of Jenkins, which the key jitter does here`
	general := errors.New(reason + `: put a number in its place, and add one like jitter = "1h" to the job`)
	// Jenkins wants both day fields, where cron takes either.
	// A jitter would also move a minute that the line fixes.
	if len(words) != 5 || !starred(words[2]) && !starred(words[4]) || !hashed.MatchString(words[0]) {
		return general
	}
	line, jitter := slices.Clone(words), time.Minute
	for i, f := range []*field{&minuteField, &hourField, &dateField, &monthField, &weekdayField} {
		m := hashed.FindStringSubmatch(words[i])
		if m == nil {
			continue
		}
		lo, hi, span := f.min, f.max, "*"
		if m[1] != "" {
			lo, hi, span = number(m[1]), number(m[2]), m[1]+"-"+m[2]
		}
		line[i] = fmt.Sprint(lo)
		if m[3] != "" {
			line[i], hi = span+"/"+m[3], lo+number(m[3])-1
		}
		if f == &minuteField || f == &hourField && jitter == time.Hour {
			jitter += time.Duration(hi-lo) * f.unit
		}
	}
	if !isValid(line) || jitter < time.Minute {
		return general
	}
	return advice{reason + ":", []choice{{strings.Join(line, " "), fmt.Sprintf("with jitter = %q", spell.FormatDuration(jitter))}}}
}

// weekOfMonth matches a day of month such as "*/50,8-14". Its star is there only to make
// Vixie cron want both day fields.
var weekOfMonth = regexp.MustCompile(`^\*/(?:3[2-9]|[4-9]\d|\d{3,}),(\d+-\d+)$`)

// explainNthWeekday finds a crontab's way to say "the second Tuesday".
func explainNthWeekday(words []string, _ error) error {
	if len(words) != 5 {
		return nil
	}
	m := weekOfMonth.FindStringSubmatch(words[2])
	if m == nil {
		return nil
	}
	week := slices.Index([]string{"1-7", "8-14", "15-21", "22-28", "29-31"}, m[1]) + 1
	weekday, _ := nameWeekdays(words[4], 0)
	line := withField(withField(words, 2, "*"), 4, fmt.Sprint(weekday, "#", week))
	if strings.Contains(weekday, ",") || !isValid(line) {
		return errors.New(`a step past the end of the month is not needed to want both day fields: write one like "0 7 * * TUE#2" or "Mon..Fri *-*-8..14 07:00"`)
	}
	return advise(`"#" counts a day of the week within the month`, strings.Join(line, " "))
}

// explainLongStep finds a line such as "*/90 * * * *", which an interval says in full.
func explainLongStep(words []string, err error) error {
	var long longStep
	if !errors.As(err, &long) {
		return nil
	}
	if line, ok := asInterval(allFields(words)); ok {
		return advise(fmt.Sprintf("%s field: %s", long.field.name, long.fault()), line)
	}
	return nil
}

// asInterval returns the interval that seven fields aim at, if they have a step of seconds,
// minutes or hours and nothing else: zeros before it, and stars after it.
func asInterval(fields []string) (string, bool) {
	i := slices.IndexFunc(fields, func(text string) bool { return strings.Trim(text, "0") != "" })
	if i < 0 || i > 2 || slices.ContainsFunc(fields[i+1:], func(text string) bool { return text != "*" && text != "?" }) {
		return "", false
	}
	span, step, _ := strings.Cut(fields[i], "/")
	return fmt.Sprintf("every %s%c", step, "smh"[i]), isNumber(step) && (span == "*" || strings.Trim(span, "0") == "")
}
