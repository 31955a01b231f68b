package bridge

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// This file tells the engines about local time, of which their C library knows nothing.

// How a count of seconds since 1970 is to be read.
const (
	Instant = iota
	// WallClock is a local time. Near a change of the clocks it has the offset from before that.
	WallClock
	laterWallClock // the same with the offset from after, as for Python's fold=1
)

// namedZone is the last zone that a run has asked for.
type namedZone struct {
	name string
	zone *time.Location
}

// TZ returns the value that the run's variable of that name began with, or that set_zone gave.
func (r *Run) TZ() string {
	for i := 0; r.tz == nil; i++ { // every run has one
		if value, found := strings.CutPrefix(r.Environ()[i], "TZ="); found {
			r.tz = &value
		}
	}
	return *r.tz
}

// zoneOf returns the zone that a value of TZ names, or else the job's. A wrong name fails the run.
func (r *Run) zoneOf(tz string) *time.Location {
	if r.local.zone == nil || r.local.name != tz {
		r.local = namedZone{tz, cmp.Or(r.zone, time.UTC)}
		if name := strings.TrimPrefix(tz, ":"); name != "" && name != "/etc/localtime" && name != r.local.zone.String() {
			zone, err := time.LoadLocation(name)
			if err != nil || zone == time.Local {
				r.Abort(1, fmt.Sprintf("TZ is %q, which is not a time zone's name, such as Asia/Tokyo or UTC", tz))
			}
			r.local.zone = zone
		}
	}
	return r.local.zone
}

// Offset returns by how many seconds a zone is ahead of UTC at a time.
func (r *Run) Offset(tz string, seconds int64, reading int64) int64 {
	zone := r.zoneOf(tz)
	at := func(seconds int64) int64 {
		_, offset := time.Unix(seconds, 0).In(zone).Zone()
		return int64(offset)
	}
	if reading == Instant {
		return at(seconds)
	}
	const day = 24 * 60 * 60
	before, after := at(seconds-day), at(seconds+day)
	fitsBefore, fitsAfter := at(seconds-before) == before, at(seconds-after) == after
	if fitsBefore != fitsAfter && fitsAfter || fitsBefore == fitsAfter && reading == laterWallClock {
		return after
	}
	return before
}

const maxZoneName = 100

// setZone is set_zone(TZ).
func setZone(r *Run, a []Arg) int64 {
	r.tz = new(r.Text(a[0], maxZoneName))
	return 0
}

// zoneOffset is zone_offset(TZ, seconds, how to read them).
func zoneOffset(r *Run, a []Arg) int64 {
	return r.Offset(r.Text(a[0], maxZoneName), a[1].Number, a[2].Number)
}

// zoneName is zone_name(TZ, seconds, buffer). It answers 1 in summer time or else 0, and then the abbreviation.
func zoneName(r *Run, a []Arg) int64 {
	t := time.Unix(a[1].Number, 0).In(r.zoneOf(r.Text(a[0], maxZoneName)))
	name, _ := t.Zone()
	if t.IsDST() {
		return r.Reply(a[2], "1"+name)
	}
	return r.Reply(a[2], "0"+name)
}
