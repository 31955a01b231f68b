package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	goruntime "runtime"
	"slices"
	"time"
)

// turn is how long a contender keeps repeating its run before the next one has a go.
const turn = 100 * time.Millisecond

// A contender is one way to run a guest. Its prepare does all that is done once for a
// plugin, such as compiling, and is not timed.
type contender struct {
	name    string
	prepare func(ctx context.Context, l *lab, g guest) (runner, error)
}

// A runner starts a fresh instance of its guest at each call of run.
type runner struct {
	run   func(stdout io.Writer) error
	close func()
}

// A peer is a contender with what wasched is to achieve against it.
type peer struct {
	contender
	goal goal
}

// against returns a peer that was measured outside a race.
func against(name string, g goal) peer { return peer{contender{name: name}, g} }

// yardstick is like against, for a time that is no rival's, and so cannot be lost to.
func yardstick(name string, g goal) peer {
	return against(name, func(r *row, ours, theirs time.Duration) {
		g(r, ours, theirs)
		r.lost = false
	})
}

// race times wasched and its peers on one guest, and returns a row for each peer. They take
// turns, so that a noisy moment hurts all alike, and each is given its median. All must print
// the same, so that none can win by not doing the work.
func (l *lab) race(ctx context.Context, work string, g guest, rounds int, peers ...peer) ([]row, error) {
	return l.raceOf(ctx, work, g, rounds, append([]peer{{contender: wasched}}, peers...)...)
}

// raceOf is race for any field, of which the first is ours.
func (l *lab) raceOf(ctx context.Context, work string, g guest, rounds int, field ...peer) ([]row, error) {
	runners := make([]runner, len(field))
	for i, c := range field {
		r, err := c.prepare(ctx, l, g)
		if err != nil {
			return nil, fmt.Errorf("%s, %s: %w", work, c.name, err)
		}
		defer r.close()
		runners[i] = r
	}
	var want bytes.Buffer
	if err := runners[0].run(&want); err != nil {
		return nil, fmt.Errorf("%s, %s: %w", work, wasched.name, err)
	}

	samples := make([][]time.Duration, len(field))
	for round := range rounds {
		for place := range field {
			i := (round + place) % len(field)
			times, err := takeTurn(runners[i], want.Bytes())
			if err != nil {
				return nil, fmt.Errorf("%s, %s: %w", work, field[i].name, err)
			}
			samples[i] = append(samples[i], times...)
		}
	}
	var rows []row
	for i, p := range field[1:] {
		rows = append(rows, compare(work, median(samples[0]), median(samples[i+1]), p))
	}
	return rows, nil
}

func takeTurn(r runner, want []byte) ([]time.Duration, error) {
	goruntime.GC() // nobody pays for the garbage of the one before
	var times []time.Duration
	var got bytes.Buffer
	for began := time.Now(); len(times) == 0 || time.Since(began) < turn; {
		got.Reset()
		start := time.Now()
		if err := r.run(&got); err != nil {
			return nil, err
		}
		times = append(times, time.Since(start))
		if got.Len() == 0 || !bytes.Equal(got.Bytes(), want) {
			return nil, fmt.Errorf("printed %q, and wasched's first run %q", got.Bytes(), want)
		}
	}
	return times, nil
}

func median[T ~int64](times []T) T {
	slices.Sort(times)
	return times[len(times)/2]
}
