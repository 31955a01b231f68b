package hostapi

import (
	"time"

	"github.com/wasched/wasched/scheduler/calendar"
)

// wake is wake(ptr, len).
func wake(c call) int64 {
	text, h := c.span(0), c.host
	if len(text) > maxText {
		return codeLimit
	}
	now := time.Now()
	if h.Now != nil {
		now = h.Now()
	}
	at, err := calendar.ParseMoment(string(text), now, h.Zone)
	if err != nil {
		if _, err := calendar.Parse(string(text), h.Zone); err != nil {
			return codeInvalid
		}
		h.Wake = time.Time{} // a schedule with no next time
		return 0
	}
	if !inRange(at) {
		return codeInvalid
	}
	// A time that has just passed must not end a chain of wakes.
	if soonest := now.Add(h.MinWake); at.Before(soonest) {
		at = soonest
	}
	h.Wake = at
	return at.UnixMilli()
}
