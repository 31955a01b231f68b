package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/wasched/wasched/spell"
)

const minInterval = 10 * time.Millisecond

// An interval has a slot at each multiple of so many milliseconds since the Unix epoch.
type interval int64

func (i interval) next(after time.Time) time.Time {
	return time.UnixMilli((floorDiv(after.UnixMilli(), int64(i)) + 1) * int64(i))
}

func (i interval) fixed() bool { return false }

func (i interval) key() string { return "every " + strconv.FormatInt(int64(i), 10) }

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

// parseEvery reads what follows "every".
func parseEvery(length string, zone *time.Location) (series, error) {
	if length == "" {
		return nil, errors.New(`an interval needs a length: write one like "every 10m"`)
	}
	if !strings.ContainsFunc(length, unicode.IsDigit) {
		if _, err := spell.Duration("1 " + length); err != nil && !monthUnit.MatchString("1 "+length) {
			units := []string{"second", "minute", "hour", "day", "week", "month", "year"}
			return nil, fmt.Errorf("%q is not a length of time%s: %s", length, spell.Suggest(length, units), examples)
		}
		length = "1 " + length
	}
	macro := func(name string) (series, error) { return parseCron(strings.Fields(macros[name]), zone) }
	switch {
	case strings.EqualFold(length, "1 month"):
		return macro("@monthly")
	case strings.EqualFold(length, "1 year"):
		return macro("@yearly")
	case monthUnit.MatchString(length):
		return nil, errors.New(`months and years vary in length: use cron, as in "0 0 1 */3 *" for every third month`)
	}

	const day = 24 * time.Hour
	d, err := spell.Duration(length)
	switch inDays := dayUnit.MatchString(length); {
	case err != nil:
		return nil, err
	case d < minInterval:
		return nil, fmt.Errorf("an interval is at least %v", minInterval)
	case d%time.Millisecond != 0:
		return nil, fmt.Errorf(`an interval is whole milliseconds: write "every %s"`, spell.FormatDuration(d.Round(time.Millisecond)))
	case !inDays || d < day:
		return interval(d.Milliseconds()), nil
	case d == day:
		return macro("@daily")
	case d == 7*day:
		return macro("@weekly")
	}
	hours := strconv.FormatFloat(d.Hours(), 'f', -1, 64)
	return nil, fmt.Errorf(`days and weeks keep local time, so this needs a first time to count from: name the days in cron, or write "every %sh" to count from the Unix epoch`, hours)
}
