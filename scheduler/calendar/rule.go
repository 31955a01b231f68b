package calendar

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// All slots lie between these instants, which keeps arithmetic on them from overflowing
// and lets RFC 3339 write them at any offset.
var (
	dawn = time.Date(1, 1, 2, 0, 0, 0, 0, time.UTC)
	dusk = time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC).Add(-time.Nanosecond)
)

// A series is one source of slots: a cron line, an interval, a one-off time, or one of
// these within a window. It carries its own zone, if it needs one.
type series interface {
	// next returns the first slot strictly after a time, in any zone, or the zero Time.
	next(after time.Time) time.Time
	// fixed reports whether the slots are named times rather than a steady beat.
	fixed() bool
	// key identifies the slots. Keys are stored: changing one resets users' cursors.
	key() string
	// describe returns the slots in English, for a reader in a zone.
	describe(zone *time.Location) string
}

// A Rule is a parsed schedule. It is immutable, and safe for concurrent use.
type Rule struct {
	text    string
	zone    *time.Location
	series  []series
	atStart bool

	key, stored atomic.Pointer[string] // once they have been asked for
}

// Union returns a rule with the slots of all the given rules; slots that coincide are one.
// Each rule keeps its own zone, and the union reports times in that of the first.
// The union of no rules is "manual".
func Union(rules ...*Rule) *Rule {
	switch len(rules) {
	case 0:
		return &Rule{text: "manual", zone: time.Local}
	case 1:
		return rules[0]
	}
	union := &Rule{zone: rules[0].zone}
	texts := make([]string, len(rules))
	for i, r := range rules {
		texts[i] = r.text
		union.series = append(union.series, r.series...)
		union.atStart = union.atStart || r.atStart
	}
	union.text = strings.Join(texts, "; ")
	union.setStored(recipe{Union: storedAll(rules)})
	return union
}

// Next returns the first slot strictly after the given time, in the rule's [Rule.Zone],
// or the zero Time if there is none. It does not allocate.
func (r *Rule) Next(after time.Time) time.Time {
	if after.After(dusk) {
		return time.Time{}
	}
	if after.Before(dawn) {
		after = dawn
	}
	first := earliest(r.series, after)
	if first.IsZero() || first.After(dusk) {
		return time.Time{}
	}
	return first.In(r.zone)
}

// earliest returns the first slot of any of the series after a time, or the zero Time.
func earliest[S series](all []S, after time.Time) (first time.Time) {
	for _, s := range all {
		if t := s.next(after); !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}

// AtStart reports whether the schedule has @start or @reboot, which ask for a run each time
// the scheduler starts. That run is not a slot, so [Rule.Next] does not return it.
func (r *Rule) AtStart() bool { return r.atStart }

// Fixed reports whether the rule has only fixed times of day and one-off times: no interval,
// and no cron line that has every hour, or whose minute or hour starts with "*". Repeating
// such a slot does more harm, so a scheduler waits out a larger step back of the clock for it.
func (r *Rule) Fixed() bool {
	return !slices.ContainsFunc(r.series, func(s series) bool { return !s.fixed() })
}

// String returns the schedule as it was written. The parts of a union are joined by "; ".
func (r *Rule) String() string { return r.text }

// Zone returns the zone that the rule was parsed in. A TZ= prefix changes when the slots
// are, but not this zone.
func (r *Rule) Zone() *time.Location { return r.zone }

// Key returns a short fingerprint of the rule, stable across restarts and versions, with
// which to tell whether a stored schedule has changed. Rules with different slots have
// different keys. Spelling and the order of a union do not affect it, and the zone does
// only where it can move a slot.
func (r *Rule) Key() string {
	if key := r.key.Load(); key != nil {
		return *key
	}
	keys := make([]string, 0, len(r.series)+1)
	for _, s := range r.series {
		keys = append(keys, s.key())
	}
	if r.atStart {
		keys = append(keys, "start")
	}
	slices.Sort(keys)
	sum := sha256.Sum256([]byte(strings.Join(slices.Compact(keys), "\n")))
	key := hex.EncodeToString(sum[:12])
	r.key.Store(&key)
	return key
}
