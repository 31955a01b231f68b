package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"time"
)

const anchorExample = `write one like "every 2 weeks from 2027-06-05 20:00"`

// anchorMark parts an interval's length from its first time.
var anchorMark = regexp.MustCompile(`(?i),? (?:starting(?: from| on| at)?|from)(?: |$)`)

// An anchored is an interval that starts with a given slot.
type anchored struct {
	interval
	first time.Time
}

func (a anchored) next(after time.Time) time.Time {
	if after.Before(a.first) {
		return a.first
	}
	return a.interval.next(after)
}

func (a anchored) key() string { return fmt.Sprintf("every %d from %d", a.period, a.first.UnixMilli()) }

func (a anchored) describe(zone *time.Location) string {
	return a.interval.describe(zone) + " from " + timeText(a.first, zone)
}

// A stride has a slot at one time of day, every so many days from the first.
type stride struct {
	first, period int64 // in wall time
	zone          *time.Location
}

func (s stride) slot(n int64) int64 { return resolve(s.zone, s.first+n*s.period) }

// passed returns how many strides have begun by an instant.
func (s stride) passed(t time.Time) int64 {
	n := max(floorDiv(t.Unix()-maxShift-s.first, s.period)+1, 0)
	for s.slot(n) <= t.Unix() {
		n++
	}
	return n
}

func (s stride) next(after time.Time) time.Time { return time.Unix(s.slot(s.passed(after)), 0) }

func (s stride) fixed() bool { return true }

func (s stride) key() string {
	return fmt.Sprintf("stride %d %d %s", s.first, s.period, zoneKey(s.zone))
}

func (s stride) describe(zone *time.Location) string {
	days := s.period / secondsPerDay
	text := every(days, "day")
	if days%7 == 0 {
		text = every(days/7, "week")
	}
	return text + " from " + timeText(time.Unix(s.first, 0), time.UTC) + otherZone(s.zone, zone)
}

// parseAnchored reads the two halves of "every 2 weeks from 2027-06-05 20:00".
func parseAnchored(length, from string, zone *time.Location) (series, error) {
	d, inDays, err := parseLength(length)
	if err != nil {
		return nil, err
	}
	if !startsWithDate(from) {
		return nil, fmt.Errorf(`%q is not a date with a year: %s, or for a span of hours, "every 15 minutes from 09:00 to 17:00"`, from, anchorExample)
	}
	read, err := readTime(from, zone)
	if err != nil {
		return nil, err
	}
	first := read.instant()
	switch {
	case !inDays && first.Nanosecond()%int(time.Millisecond) != 0:
		return nil, errors.New("the first time is whole milliseconds: drop the rest of its fraction")
	case !inDays:
		return anchored{interval{d.Milliseconds(), first.UnixMilli() % d.Milliseconds()}, first}, nil
	case d%(24*time.Hour) != 0:
		return nil, advise(wholeDays, "every "+inHours(d)+"h from "+from)
	case read.fraction != 0:
		return nil, errors.New("days and weeks count from a whole second: drop the fraction")
	case read.offset:
		// An offset gives the instant, but knows nothing of clock changes.
		read.wall, read.zone = wallOf(first.In(zone)), zone
	}
	return stride{read.wall, int64(d / time.Second), read.zone}, nil
}
