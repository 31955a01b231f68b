package calendar

import (
	"fmt"
	"math/bits"
	"slices"
	"time"
)

// A set holds the numbers below 64, one in each bit.
type set uint64

// none is what set.from returns when it finds nothing. It is past the end of every field.
const none = 64

// between returns the numbers from lo to hi, both included.
func between(lo, hi int) set { return (1<<(hi+1) - 1) &^ (1<<lo - 1) }

func (s set) has(n int) bool { return s>>n&1 != 0 }

// from returns the first member that is n or more, or none.
func (s set) from(n int) int { return bits.TrailingZeros64(uint64(s >> n << n)) }

// below returns how many members are less than n.
func (s set) below(n int) int64 { return int64(bits.OnesCount64(uint64(s & (1<<n - 1)))) }

// A cron has a slot at each wall time that matches all of its fields.
// No field is empty, and some date matches.
type cron struct {
	seconds, minutes, hours, months set
	days                            days
	years                           []int // sorted; nil for any
	zone                            *time.Location
	starless                        bool     // neither the minute nor the hour starts with *
	notes                           []string // on the way that it was written
}

// maxStretches ends the search for a rule whose times are all skipped by clock changes.
// It covers more than the 400 years after which the calendar repeats.
const maxStretches = 1500

func (c *cron) next(after time.Time) time.Time {
	from := after.Unix() + 1
	s := stretchAt(c.zone, from)
	for range maxStretches {
		wall, ok := c.nextWall(s.firstWall(from, c.fixed()))
		if ok && wall-s.offset < s.end {
			return time.Unix(max(wall-s.offset, s.start), 0)
		}
		// When no wall time is left, only clocks that soon go back can bring one again.
		if !ok && s.end-from > maxShift {
			break
		}
		s = s.following(c.zone)
		from = s.start
	}
	return time.Time{}
}

// nextWall returns the first matching wall time that is from or later.
func (c *cron) nextWall(from int64) (int64, bool) {
	today := floorDiv(from, secondsPerDay)
	day, ok := c.nextDay(today)
	if ok && day == today {
		if second, ok := c.nextTimeOfDay(int(from - today*secondsPerDay)); ok {
			return today*secondsPerDay + int64(second), true
		}
		day, ok = c.nextDay(today + 1)
	}
	second, _ := c.nextTimeOfDay(0)
	return day*secondsPerDay + int64(second), ok
}

// nextTimeOfDay returns the first matching second of a day that is from or later.
func (c *cron) nextTimeOfDay(from int) (int, bool) {
	hour, minute, second := from/3600, from/60%60, from%60
	if c.hours.has(hour) {
		if s := c.seconds.from(second); s != none && c.minutes.has(minute) {
			return hour*3600 + minute*60 + s, true
		}
		if m := c.minutes.from(minute + 1); m != none {
			return hour*3600 + m*60 + c.seconds.from(0), true
		}
	}
	h := c.hours.from(hour + 1)
	return h*3600 + c.minutes.from(0)*60 + c.seconds.from(0), h != none
}

// nextDay returns the first matching day that is from or later, in days since 1970.
func (c *cron) nextDay(from int64) (int64, bool) {
	if c.everyDay() {
		return from, true
	}
	m, date := monthOf(from)
	for ; ; m, date = m.following(), 1 {
		if c.years != nil {
			i, listed := slices.BinarySearch(c.years, m.year)
			if i == len(c.years) {
				return 0, false
			}
			if !listed {
				m, date = january(c.years[i]), 1
			}
		}
		if c.months.has(m.number) {
			if d := c.days.in(m).from(date); d != none {
				return m.first + int64(d-1), true
			}
		}
	}
}

func (c *cron) everyDay() bool {
	return c.days == allDays && c.months == between(1, 12) && c.years == nil
}

// possible reports whether any date matches, without which nextDay would not end.
func (c *cron) possible() bool {
	if c.years != nil {
		_, ok := c.nextDay(0)
		return ok
	}
	for m := range kindsOfMonth {
		if c.months.has(m.number) && c.days.in(m) != 0 {
			return true
		}
	}
	return false
}

// fixed reports whether the line names times of day. One that lists every hour is a steady
// beat, as if it had a star.
func (c *cron) fixed() bool { return c.starless && c.hours != between(0, 23) }

func (c *cron) key() string {
	key := fmt.Sprintf("cron %x %x %x %x %s %d %t", c.seconds, c.minutes, c.hours, c.months, c.days.key(), c.years, c.starless)
	// Offsets are whole quarters of an hour, so a rule that repeats that often ignores them.
	if !c.starless && c.everyDay() && c.hours == between(0, 23) && c.minutes>>15 == c.minutes&between(0, 44) {
		return key
	}
	return key + " " + zoneKey(c.zone)
}
