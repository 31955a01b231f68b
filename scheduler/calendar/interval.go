package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/wasched/wasched/internal/spell"
)

const minInterval = 10 * time.Millisecond

// An interval has a slot at phase plus each multiple of period, in Unix milliseconds.
// Only one with a first time has a phase.
type interval struct{ period, phase int64 }

func (i interval) next(after time.Time) time.Time {
	return time.UnixMilli((i.passed(after.UnixMilli())+1)*i.period + i.phase)
}

// passed numbers the last slot up to a millisecond.
func (i interval) passed(ms int64) int64 { return floorDiv(ms-i.phase, i.period) }

func (i interval) fixed() bool { return false }

func (i interval) key() string { return "every " + strconv.FormatInt(i.period, 10) }

// floorDiv rounds down where Go's division would round toward zero. b is positive.
func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

var (
	dayUnit   = regexp.MustCompile(`(?i)[\d ](d|days?|w|wks?|weeks?)(\PL|$)`)
	monthUnit = regexp.MustCompile(`(?i)\d ?(mos?|months?|y|yrs?|years?)$`)
)

// parseInterval reads what follows "every", where that is a length alone.
func parseInterval(length string, zone *time.Location) (series, error) {
	switch strings.TrimPrefix(strings.ToLower(length), "1 ") {
	case "month":
		return parseMacro("@monthly", zone)
	case "year":
		return parseMacro("@yearly", zone)
	}
	const day = 24 * time.Hour
	switch d, inDays, err := parseLength(length); {
	case errors.Is(err, errMonths):
		return nil, explainMonths(length)
	case err != nil:
		return nil, err
	case !inDays:
		return interval{period: d.Milliseconds()}, nil
	case d == day:
		return parseMacro("@daily", zone)
	case d == 7*day:
		return parseMacro("@weekly", zone)
	case d%day != 0:
		return nil, advise(wholeDays, "every "+inHours(d)+"h")
	default:
		return nil, advice{"days and weeks keep local time, so this needs a first time to count from:", []choice{
			{line: "every " + length + " from 2027-06-05 20:00"}, {"every " + inHours(d) + "h", "to count from the Unix epoch"},
		}}
	}
}

const wholeDays = "days and weeks keep local time, so they must be whole"

// parseLength reads the length of an interval, and reports whether it is to keep local time.
func parseLength(length string) (d time.Duration, inDays bool, err error) {
	if length == "" {
		return 0, false, errors.New(`an interval needs a length: write one like "every 10m"`)
	}
	if unit, ok := strings.CutPrefix(strings.ToLower(length), "other "); ok && isDuration("2 "+unit) {
		length = "2 " + unit
	}
	if !strings.ContainsFunc(length, unicode.IsDigit) {
		if !isDuration("1 "+length) && !monthUnit.MatchString("1 "+length) {
			known := append(strings.Fields("second minute hour day week month year weekday weekend"), weekdayField.words...)
			return 0, false, fmt.Errorf("%q is not a length of time%s: %s", length, spell.Suggest(length, known), examples)
		}
		length = "1 " + length
	}
	if monthUnit.MatchString(length) {
		return 0, false, errMonths
	}
	switch d, err = parseDuration(length); {
	case err != nil:
	case d < minInterval:
		err = fmt.Errorf("an interval is at least %v", minInterval)
	case d%time.Millisecond != 0:
		err = fmt.Errorf(`an interval is whole milliseconds: write "every %s"`, spell.FormatDuration(d.Round(time.Millisecond)))
	}
	return d, d >= 24*time.Hour && dayUnit.MatchString(length), err
}

// parseDuration is spell.Duration, except that a comma must have something after it.
func parseDuration(text string) (time.Duration, error) {
	if strings.HasSuffix(text, ",") {
		return 0, errors.New("nothing follows the comma: drop it")
	}
	return spell.Duration(text)
}

// fitsClock reports whether the multiples of a period since the Unix epoch, in milliseconds,
// are also multiples of it on a zone's clocks, summer and winter.
func fitsClock(zone *time.Location, period int64) bool {
	_, winter := time.Date(2026, time.January, 15, 0, 0, 0, 0, zone).Zone()
	_, summer := time.Date(2026, time.July, 15, 0, 0, 0, 0, zone).Zone()
	return int64(winter)*1000%period == 0 && int64(summer)*1000%period == 0
}

func inHours(d time.Duration) string { return strconv.FormatFloat(d.Hours(), 'f', -1, 64) }
