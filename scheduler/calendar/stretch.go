package calendar

import (
	"math"
	"time"
)

// This file maps between two kinds of seconds. An instant is Unix time. A wall time is what
// a zone's clocks read, numbered as if they were in UTC: the instant plus the offset.

const (
	secondsPerDay = 24 * 60 * 60

	// maxShift exceeds any offset, and any change of one: whole days have been skipped.
	maxShift = 2 * secondsPerDay

	forever = math.MaxInt64 / 2 // leaves room to add an offset
)

// A stretch is the instants [start, end), during which a zone keeps one offset. The next
// stretch may have the same offset.
type stretch struct {
	start, end int64
	offset     int64
	// unseen is the first wall time that the clocks had not yet reached at start. It is
	// below start+offset after they went forward, and above it after they went back.
	unseen int64
}

// stretchAt returns the stretch that holds an instant. It walks up from a little earlier,
// because past a zone's last listed transition the start that ZoneBounds gives is made up.
func stretchAt(zone *time.Location, instant int64) stretch {
	s := stretch{end: instant - maxShift, offset: -maxShift, unseen: -forever}
	for s.end <= instant {
		s = s.following(zone)
	}
	return s
}

// following returns the stretch that starts where s ends.
func (s stretch) following(zone *time.Location) stretch {
	t := time.Unix(s.end, 0).In(zone)
	_, offset := t.Zone()
	next := stretch{start: s.end, end: forever, offset: int64(offset), unseen: max(s.unseen, s.end+s.offset)}
	if _, end := t.ZoneBounds(); !end.IsZero() {
		next.end = end.Unix()
	}
	if next.end <= next.start {
		// Past the last listed transition, ZoneBounds ends each year after 365 days,
		// so on December 31 of a leap year the end has already passed.
		next.end = (floorDiv(next.start, secondsPerDay) + 1) * secondsPerDay
	}
	return next
}

// firstWall returns the first wall time that falls due at or after an instant of s.
// For fixed times, that includes those which were skipped just as s began, and leaves out
// those which the clocks have shown before.
func (s stretch) firstWall(instant int64, fixed bool) int64 {
	switch {
	case !fixed:
		return instant + s.offset
	case instant == s.start:
		return s.unseen
	}
	return max(instant+s.offset, s.unseen)
}

// resolve returns the first instant at which a zone's clocks have reached a wall time.
func resolve(zone *time.Location, wall int64) int64 {
	s := stretchAt(zone, wall-maxShift)
	for wall-s.offset >= s.end {
		s = s.following(zone)
	}
	return max(wall-s.offset, s.start)
}
