package calendar

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"
)

// Shared returns a rule with the slots in (after, until] that both a and b have. It has the
// text and zone of a, and no @start. Neither it nor [Unshared] visits each slot, also where
// a is itself a result of one of them.
func Shared(a, b *Rule, after, until time.Time) *Rule {
	o := overlapOf(a, after, until)
	o.all = append(slices.Clip(o.all), b)
	return o.pruned().rule()
}

// Unshared returns a rule with the slots in (after, until] that a has and b lacks.
// It has the text and zone of a, and no @start.
func Unshared(a, b *Rule, after, until time.Time) *Rule {
	o := overlapOf(a, after, until)
	o.lacks = append(slices.Clip(o.lacks), b)
	return o.rule()
}

// An overlap has the slots in (after, until] that are in each rule of all, and in none of lacks.
type overlap struct {
	all, lacks   []*Rule // all is never empty
	after, until time.Time
}

// overlapOf returns the slots of a rule in (after, until] as an overlap, without nesting one
// in another.
func overlapOf(r *Rule, after, until time.Time) overlap {
	o, ok := r.asOverlap()
	if !ok {
		o = overlap{all: []*Rule{r}, after: dawn, until: dusk}
	}
	o.after, o.until = o.clip(after, until)
	return o
}

// asOverlap reports whether the rule is a result of Shared or Unshared.
func (r *Rule) asOverlap() (o overlap, ok bool) {
	if len(r.series) == 1 {
		o, ok = r.series[0].(overlap)
	}
	return o, ok
}

func (o overlap) rule() *Rule {
	r := &Rule{text: o.all[0].text, zone: o.all[0].zone, series: []series{o}}
	r.setStored(recipe{All: storedAll(o.all), Lacks: storedAll(o.lacks), After: stampOf(o.after), Until: stampOf(o.until)})
	return r
}

// pruned leaves out the rules that take no slot away, since each one doubles the work of
// count. The first stays for its text and zone, and the last is the one just added.
func (o overlap) pruned() overlap {
	for i := len(o.all) - 2; i > 0; i-- {
		without := o
		without.all = slices.Concat(o.all[:i], o.all[i+1:])
		if without.count(o.after, o.until) == o.count(o.after, o.until) {
			o = without
		}
	}
	return o
}

// clip narrows (after, until] to the overlap's own span, and drops monotonic readings.
func (o overlap) clip(after, until time.Time) (time.Time, time.Time) {
	if after.Before(o.after) {
		after = o.after
	}
	if until.After(o.until) {
		until = o.until
	}
	return after.Round(0), until.Round(0)
}

// count returns how many slots lie in (after, until], which is clipped. Only unions can be
// counted in bulk, so it goes by inclusion and exclusion: |a∩b| = |a| + |b| - |a∪b|.
// Adding lacks to every union, and then taking its own count off, leaves its slots out.
func (o overlap) count(after, until time.Time) (n int64) {
	var lacked []series
	for _, r := range o.lacks {
		lacked = append(lacked, r.series...)
	}
	for subset := uint(0); subset < 1<<len(o.all); subset++ {
		union := slices.Clone(lacked)
		for i, r := range o.all {
			if subset>>i&1 != 0 {
				union = append(union, r.series...)
			}
		}
		if size := countWindows(union, after.Add(time.Nanosecond), until); bits.OnesCount(subset)%2 == 1 {
			n += size
		} else {
			n -= size
		}
	}
	return n
}

// countAndLast is [Rule.Count] for an overlap.
func (o overlap) countAndLast(after, until time.Time) (n int64, last time.Time) {
	after, until = o.clip(after, until)
	if n = o.count(after, until); n == 0 {
		return 0, time.Time{}
	}
	return n, o.bisect(after, until, func(_, middle, until time.Time) bool { return o.count(middle, until) > 0 })
}

func (o overlap) next(after time.Time) time.Time {
	after, until := o.clip(after, o.until)

	// The slot is mostly a few steps away, and a step is much cheaper than a count.
	const steps = 64
	for range steps {
		var first, last time.Time // of the rules' next slots
		for i, r := range o.all {
			t := r.Next(after)
			if !within(t, until) {
				return time.Time{}
			}
			if i == 0 || t.Before(first) {
				first = t
			}
			if t.After(last) {
				last = t
			}
		}
		switch {
		case first.Before(last):
			after = last.Add(-time.Nanosecond)
		case slices.ContainsFunc(o.lacks, func(r *Rule) bool { return r.Next(first.Add(-time.Nanosecond)).Equal(first) }):
			after = first
		default:
			return first
		}
	}
	if o.count(after, until) == 0 {
		return time.Time{}
	}
	return o.bisect(after, until, func(after, middle, _ time.Time) bool { return o.count(after, middle) == 0 })
}

// bisect halves (after, until], which has the wanted slot, until the first rule has no other
// slot in it. inLaterHalf says which half to keep.
func (o overlap) bisect(after, until time.Time, inLaterHalf func(after, middle, until time.Time) bool) time.Time {
	for {
		slot := o.all[0].Next(after)
		if !within(o.all[0].Next(slot), until) {
			return slot
		}
		if middle := after.Add(until.Sub(after) / 2); inLaterHalf(after, middle, until) {
			after = middle
		} else {
			until = middle
		}
	}
}

func (o overlap) fixed() bool { return o.all[0].Fixed() }

func (o overlap) key() string {
	return fmt.Sprintf("overlap %s lacks %s %s %s", joinRules(o.all, (*Rule).Key, " "), joinRules(o.lacks, (*Rule).Key, " "),
		o.after.UTC().Format(time.RFC3339Nano), o.until.UTC().Format(time.RFC3339Nano))
}

func (o overlap) describe(zone *time.Location) string {
	text := "the slots of (" + joinRules(o.all, (*Rule).Describe, ") that are also in (") + ")"
	if o.lacks != nil {
		text += " but not in (" + joinRules(o.lacks, (*Rule).Describe, ") or (") + ")"
	}
	return text + ", after " + timeText(o.after, zone) + " and up to " + timeText(o.until, zone)
}

func joinRules(rules []*Rule, text func(*Rule) string, separator string) string {
	texts := make([]string, len(rules))
	for i, r := range rules {
		texts[i] = text(r)
	}
	return strings.Join(texts, separator)
}
