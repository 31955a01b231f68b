package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

var (
	timeOfDay   = regexp.MustCompile(`^(\d\d?)(?::(\d\d)(?::(\d\d))?)?(?: ?([ap])\.?m\.?)?$`)
	relativeDay = regexp.MustCompile(`^(?:(.*?),? )?(yesterday|today|tomorrow)(?:,? (.*))?$`)
)

// ParseMoment reads one instant, and returns it in the given zone; nil means the machine's.
//
//	2027-06-01 09:00      as ParseTime reads it, past or future
//	now, in 90s           a day is 24 hours here
//	tomorrow at 9am       also today and yesterday; with no time, the start of that day
//	19:59, noon, at 9     the next time after now that the clocks show this
//	saturday at 19:59     any other schedule: its first slot after now, or an error
func ParseMoment(text string, now time.Time, zone *time.Location) (time.Time, error) {
	if zone == nil {
		zone = time.Local
	}
	if len(text) <= maxText {
		words := strings.Join(strings.Fields(trim(text)), " ")
		if startsWithDate(words) && !strings.Contains(words, ";") {
			return ParseTime(text, zone)
		}
		if t, ok, err := parseRelative(words, now.In(zone)); err != nil {
			return time.Time{}, fmt.Errorf("%.80q: %w", text, err)
		} else if ok {
			return t.In(zone), nil
		}
	}
	rule, err := Parse(text, zone)
	if err != nil {
		return time.Time{}, err
	}
	next := rule.Next(now)
	if next.IsZero() {
		return next, fmt.Errorf(`%q has no time after %s: write one like "in 90s" or "saturday at 20:00"`, rule, timeText(now.Truncate(time.Second), zone))
	}
	return next, nil
}

// parseRelative reads the forms that count from now, and reports whether text has one.
func parseRelative(text string, now time.Time) (t time.Time, ok bool, err error) {
	lower, today := strings.ToLower(text), floorDiv(wallOf(now), secondsPerDay)
	on := func(day int64, second int) time.Time {
		return time.Unix(resolve(now.Location(), day*secondsPerDay+int64(second)), 0)
	}
	switch day, clock := relativeDay.FindStringSubmatch(lower), strings.TrimPrefix(lower, "at "); {
	case lower == "":
		return t, true, errors.New(`a time is missing: write one like "in 90s" or "2027-06-01 09:00"`)
	case lower == "now":
		return now, true, nil
	case isDuration(text):
		return t, true, fmt.Errorf("a duration is not a time: write %q", "in "+text)
	case strings.HasPrefix(lower, "in "):
		d, err := parseDuration(text[len("in "):])
		return now.Add(d), true, err
	case day != nil:
		second := 0
		if clock = strings.TrimSpace(day[1] + " " + day[3]); clock != "" {
			second, err = parseTimeOfDay(strings.TrimPrefix(clock, "at "))
		}
		return on(today+map[string]int64{"yesterday": -1, "tomorrow": 1}[day[2]], second), true, err
	case isTimeOfDay(clock) || clock != lower && timeOfDay.MatchString(clock):
		second, err := parseTimeOfDay(clock)
		if t = on(today, second); !t.After(now) {
			t = on(today+1, second)
		}
		return t, true, err
	}
	return t, false, nil
}

// isTimeOfDay reports whether a word can be nothing else, as a bare number could.
func isTimeOfDay(word string) bool {
	m := timeOfDay.FindStringSubmatch(word)
	return word == "noon" || word == "midday" || word == "midnight" || m != nil && m[1] != word
}

// parseTimeOfDay reads "9", "21:30", "9:30 pm" or "noon", in lower case, as a second of the day.
func parseTimeOfDay(text string) (int, error) {
	switch text {
	case "midnight":
		return 0, nil
	case "noon", "midday":
		return secondsPerDay / 2, nil
	}
	m := timeOfDay.FindStringSubmatch(text)
	if m == nil {
		return 0, fmt.Errorf(`%q is not a time of day: write one like "9:30", "21:30" or "9pm"`, text)
	}
	second, err := parseClock(m[1], "0"+m[2], m[3], m[4])
	if err != nil {
		return 0, fmt.Errorf("%q: %w", text, err)
	}
	return second, nil
}

var (
	ago       = regexp.MustCompile(`(?i) ago$`)
	namesTime = regexp.MustCompile(`:|\d ?[ap]\.?m|midnight|\dt\d|\bat\b| 00?$`)
)

// ParsePast reads one end of a stretch of the past. It returns the first and the last instant
// of what the text names, which differ for a whole day.
//
//	2027-06-01, yesterday      that day
//	2027-06-01 09:00, now      as ParseMoment reads it
//	2h, 14d ago                before now
//	19:59, noon                the last time that the clocks showed this
func ParsePast(text string, now time.Time, zone *time.Location) (first, last time.Time, err error) {
	now = now.In(cmp.Or(zone, time.Local))
	words := strings.Join(strings.Fields(trim(text[:min(len(text), maxText)])), " ")
	lower := strings.ToLower(words)
	length := ago.ReplaceAllString(words, "")
	switch _, relative, _ := parseRelative(words, now); {
	case startsWithDate(words):
		first, err = ParseTime(text, now.Location())
	case isDuration(length):
		d, err := parseDuration(length)
		return now.Add(-d), now.Add(-d), err
	case isTimeOfDay(strings.TrimPrefix(lower, "at ")):
		first, err = ParseMoment(words, now.AddDate(0, 0, -1), now.Location())
		return first, first, err
	case relative:
		first, err = ParseMoment(words, now, now.Location())
	default:
		err = fmt.Errorf(`%.80q is not a time: write one like "2027-06-01", "2027-06-01 09:00", "yesterday" or "14d ago"`, text)
	}
	day := floorDiv(wallOf(first), secondsPerDay)
	if err != nil || first.Unix() != resolve(now.Location(), day*secondsPerDay) || namesTime.MatchString(lower) || lower == "now" {
		return first, first, err
	}
	return first, time.Unix(resolve(now.Location(), (day+1)*secondsPerDay), -1).In(now.Location()), nil
}
