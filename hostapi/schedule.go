package hostapi

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/calendar"
)

const (
	// maxText is the length in bytes of the longest schedule or name that is looked at.
	maxText = 1024

	// namesAtOnce is how many names are encoded between two looks at the deadline.
	namesAtOnce = 1024
)

// inRange reports whether RFC 3339, whose years have four digits, can write t in every zone.
func inRange(t time.Time) bool {
	return !t.Before(time.Date(1, 1, 2, 0, 0, 0, 0, time.UTC)) && t.Before(time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC))
}

// nextTime is next_time(ptr, len, after).
func nextTime(c call) int64 {
	text, after := c.span(0), int64(c.params[2])
	if len(text) > maxText {
		return codeLimit
	}
	rule, err := calendar.Parse(string(text), c.host.Zone)
	// A time before 1970 would be negative, and so read as an error.
	if err != nil || after < 0 || !inRange(time.UnixMilli(after)) {
		return codeInvalid
	}
	next := rule.Next(time.UnixMilli(after))
	if next.IsZero() {
		return 0
	}
	// Rounding up lets a guest that passes each answer back in always get a later one.
	return next.Add(time.Millisecond - 1).UnixMilli()
}

// jobInfo is job_info(ptr, len, buf, cap).
func jobInfo(c call) int64 {
	name, buf := c.span(0), c.span(2)
	switch {
	case len(name) > maxText:
		return codeLimit
	case c.host.Jobs == nil:
		return codeDenied
	}
	info, err := c.host.Jobs.Info(cmp.Or(string(name), c.host.Job))
	if err != nil {
		return codeOf(err)
	}
	answer, err := json.Marshal(info)
	if err != nil {
		return codeOf(err)
	}
	return reply(buf, answer)
}

// listJobs is list_jobs(buf, cap).
func listJobs(c call) int64 {
	buf := c.span(0)
	var names []string
	if c.host.Jobs != nil {
		names = c.host.Jobs.Visible()
	}
	answer := []byte{'['}
	for chunk := range slices.Chunk(names, namesAtOnce) {
		c.guest.Check()
		if len(answer) > 1 {
			answer = append(answer, ',')
		}
		array, _ := json.Marshal(chunk) // strings always encode
		answer = append(answer, array[1:len(array)-1]...)
	}
	return reply(buf, append(answer, ']'))
}
