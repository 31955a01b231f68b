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

var errMonths = errors.New(`months and years vary in length: use cron, as in "0 0 1 */3 *" for every third month`)

// parseEvery reads what follows "every", where that is a length alone.
func parseEvery(length string, zone *time.Location) (series, error) {
	macro := func(name string) (series, error) { return parseCron(strings.Fields(macros[name]), zone) }
	switch strings.TrimPrefix(strings.ToLower(length), "1 ") {
	case "month":
		return macro("@monthly")
	case "year":
		return macro("@yearly")
	}
	const day = 24 * time.Hour
	switch d, inDays, err := parseLength(length); {
	case err != nil:
		return nil, err
	case !inDays:
		return interval{period: d.Milliseconds()}, nil
	case d == day:
		return macro("@daily")
	case d == 7*day:
		return macro("@weekly")
	case d%day != 0:
		return nil, fmt.Errorf(`days and weeks keep local time, so they must be whole: write "every %sh"`, inHours(d))
	default:
		return nil, fmt.Errorf(`days and weeks keep local time, so this needs a first time to count from: write "every %s from 2027-06-05 20:00", or "every %sh" to count from the Unix epoch`, length, inHours(d))
	}
}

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
	switch d, err = spell.Duration(length); {
	case err != nil:
	case d < minInterval:
		err = fmt.Errorf("an interval is at least %v", minInterval)
	case d%time.Millisecond != 0:
		err = fmt.Errorf(`an interval is whole milliseconds: write "every %s"`, spell.FormatDuration(d.Round(time.Millisecond)))
	}
	return d, d >= 24*time.Hour && dayUnit.MatchString(length), err
}

func inHours(d time.Duration) string { return strconv.FormatFloat(d.Hours(), 'f', -1, 64) }
