package calendar

import (
	"cmp"
	"iter"
	"math/big"
	"math/bits"
	"slices"
	"time"
)

// Count returns how many slots lie in (after, until], and the last of them, or the zero
// Time. It does not visit each slot: an interval costs the same over any span, and a cron
// line or a holiday costs a little for each day. Only a union of dozens of intervals with no common
// factor is slow, since their coincidences are counted combination by combination.
func (r *Rule) Count(after, until time.Time) (n int64, last time.Time) {
	if o, ok := r.asOverlap(); ok {
		return o.countAndLast(after, until)
	}
	if until.After(dusk) {
		until = dusk
	}
	first := r.Next(after)
	if !within(first, until) {
		return 0, time.Time{}
	}
	if last = r.last(first, until); last.Equal(first) {
		return 1, last
	}
	return countWindows(r.series, first, last), last
}

// countWindows counts the slots in [from, last], one span at a time in which no window
// opens or shuts.
func countWindows(all []series, from, last time.Time) (n int64) {
	for within(from, last) {
		end := last.Add(time.Nanosecond)
		var open []series
		for _, s := range all {
			if s = unwrap(s, from, &end); s != nil {
				open = append(open, s)
			}
		}
		until := end.Add(-time.Nanosecond)
		n += countUnion(open, from.Add(-time.Nanosecond), until)
		from = earliest(all, until)
	}
	return n
}

// within reports whether slot exists and is no later than until.
func within(slot, until time.Time) bool { return !slot.IsZero() && !slot.After(until) }

// last finds the last slot up to until by bisection, given any slot before that.
func (r *Rule) last(slot, until time.Time) time.Time {
	until = until.Round(0) // compare wall readings only
	for {
		next := r.Next(slot)
		if !within(next, until) {
			return slot
		}
		slot = next
		middle := slot.Add(until.Sub(slot) / 2)
		if next = r.Next(middle); within(next, until) {
			slot = next
		} else {
			until = middle
		}
	}
}

// countUnion counts the distinct slots in (after, until]. Intervals and cron lines can have
// millions, and are counted in bulk. Any other kind of series is taken slot by slot.
func countUnion(all []series, after, until time.Time) int64 {
	var (
		intervals []interval
		crons     []*cron
		others    = make(map[time.Time]bool)
	)
	for _, s := range all {
		switch s := s.(type) {
		case interval:
			intervals = append(intervals, s)
		case *cron:
			// One line is counted much faster than two, and an edit mostly keeps its lines.
			if !slices.ContainsFunc(crons, func(c *cron) bool { return c.key() == s.key() }) {
				crons = append(crons, s)
			}
		default:
			for t := s.next(after); within(t, until); t = s.next(t) {
				others[t.UTC()] = true
			}
		}
	}
	n := countMultiples(intervals, after.UnixMilli(), until.UnixMilli())
	n += countCrons(crons, intervals, after.Unix()+1, until.Unix()+1)
	for t := range others {
		before := t.Add(-time.Nanosecond)
		if !earliest(intervals, before).Equal(t) && !earliest(crons, before).Equal(t) {
			n++
		}
	}
	return n
}

// countMultiples counts the milliseconds in (after, until] that are a slot of any of the
// intervals, by inclusion and exclusion.
func countMultiples(intervals []interval, after, until int64) (n int64) {
	var counted []interval
	byPeriod := func(a, b interval) int { return cmp.Compare(a.period, b.period) }
	for _, i := range slices.SortedFunc(slices.Values(intervals), byPeriod) {
		own := i.passed(until) - i.passed(after)
		holds := func(c interval) bool { return i.period%c.period == 0 && (i.phase-c.phase)%c.period == 0 }
		if own == 0 || slices.ContainsFunc(counted, holds) {
			continue
		}
		var shared []interval
		for _, c := range counted {
			if both, ok := common(i, c); ok {
				shared = append(shared, both)
			}
		}
		n += own - countMultiples(shared, after, until)
		counted = append(counted, i)
	}
	return n
}

// common returns the interval at which two coincide, if they ever do, by the Chinese
// remainder theorem.
func common(a, b interval) (interval, bool) {
	const eon = 1e18 // in place of any longer period: it too leaves one slot in all of time

	var divisor, factor big.Int
	divisor.GCD(&factor, nil, big.NewInt(a.period), big.NewInt(b.period))
	gcd := divisor.Int64()
	if (b.phase-a.phase)%gcd != 0 {
		return interval{}, false
	}
	period := new(big.Int).Mul(big.NewInt(a.period/gcd), big.NewInt(b.period))
	phase := factor.Mul(&factor, big.NewInt((b.phase-a.phase)/gcd))
	phase.Mul(phase, big.NewInt(a.period))

	// Of all the slots, take the first from dawn on.
	start := dawn.UnixMilli()
	phase.Add(phase, big.NewInt(a.phase-start)).Mod(phase, period)
	if phase.Cmp(big.NewInt(dusk.UnixMilli()-start)) > 0 {
		return interval{}, false
	}
	if period.Cmp(big.NewInt(eon)) > 0 {
		period.SetInt64(eon)
	}
	return interval{period.Int64(), start + phase.Int64()}, true
}

// countCrons counts the instants in [from, to) that are a slot of some cron line and of no
// interval. Where slots can coincide, it lays them over each other one day at a time.
func countCrons(crons []*cron, intervals []interval, from, to int64) (n int64) {
	if len(crons) == 1 && len(intervals) == 0 {
		for p := range crons[0].pieces(from, to) {
			n += crons[0].timesBefore(p.to) - crons[0].timesBefore(p.from)
		}
		return n
	}
	for {
		first := earliest(crons, time.Unix(from-1, 0))
		if first.IsZero() || first.Unix() >= to {
			return n
		}
		day := overlay{start: first.Unix()}
		from = min(day.start+secondsPerDay, to)
		for _, c := range crons {
			for p := range c.pieces(day.start, from) {
				day.add(c, p)
			}
		}
		for _, i := range intervals {
			if whole, ok := common(i, interval{period: 1000}); ok {
				day.remove(whole.period/1000, whole.phase/1000)
			}
		}
		for _, word := range &day.seconds {
			n += int64(bits.OnesCount64(word))
		}
	}
}

// A piece is the seconds [from, to) of one matching day. Each of them that matches the
// time fields is a slot, at the instant midnight plus that second.
type piece struct {
	midnight int64
	from, to int
}

// pieces yields pieces that hold each slot in the instants [from, to) exactly once.
func (c *cron) pieces(from, to int64) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		// walls yields the matching days of the wall times [lo, hi).
		walls := func(lo, hi, offset int64) bool {
			for day, ok := c.nextDay(floorDiv(lo, secondsPerDay)); ok; day, ok = c.nextDay(day + 1) {
				midnight := day * secondsPerDay
				if max(lo, midnight) >= hi {
					break
				}
				if !yield(piece{midnight - offset, int(max(lo-midnight, 0)), int(min(hi-midnight, secondsPerDay))}) {
					return false
				}
			}
			return true
		}
		for s := stretchAt(c.zone, from); s.start < to; s = s.following(c.zone) {
			lo := s.firstWall(max(from, s.start), c.fixed())
			if opening := s.start + s.offset; lo < opening {
				// The times in a gap, and the one that ends it, make a single slot.
				if wall, ok := c.nextWall(lo); ok && wall <= opening && !walls(wall, wall+1, wall-s.start) {
					return
				}
				lo = opening + 1
			}
			if !walls(lo, min(to, s.end)+s.offset, s.offset) || s.end >= to {
				return
			}
		}
	}
}

// timesBefore returns how many times of day match before a second of the day.
func (c *cron) timesBefore(limit int) int64 {
	hour, minute, second := limit/3600, limit/60%60, limit%60
	perMinute := c.seconds.below(60)
	n := c.hours.below(hour) * c.minutes.below(60) * perMinute
	if c.hours.has(hour) {
		n += c.minutes.below(minute) * perMinute
		if c.minutes.has(minute) {
			n += c.seconds.below(second)
		}
	}
	return n
}

// An overlay has a bit for each second of the 24 hours from an instant.
type overlay struct {
	start   int64
	seconds [secondsPerDay/64 + 1]uint64 // the extra word takes a last minute's empty spill
}

// add sets the slots of a piece, which lies within the overlay.
func (o *overlay) add(c *cron, p piece) {
	for minute := p.from / 60; minute*60 < p.to; minute++ {
		if !c.hours.has(minute/60) || !c.minutes.has(minute%60) {
			continue
		}
		lo, hi := max(p.from-minute*60, 0), min(p.to-minute*60, 60)
		slots := uint64(c.seconds & between(lo, hi-1) >> lo)
		at := p.midnight + int64(minute*60+lo) - o.start
		o.seconds[at/64] |= slots << (at % 64)
		o.seconds[at/64+1] |= slots >> (64 - at%64)
	}
}

// remove clears the instants that are phase plus a multiple of period, in seconds.
func (o *overlay) remove(period, phase int64) {
	var pattern uint64
	for at := int64(0); at < 64; at += period {
		pattern |= 1 << at
	}
	for i, word := range &o.seconds {
		if word != 0 {
			start := o.start + int64(i)*64 - phase
			firstMultiple := (floorDiv(start-1, period) + 1) * period
			o.seconds[i] &^= pattern << (firstMultiple - start)
		}
	}
}
