package work

import (
	"errors"
	"fmt"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// ErrRange is the error for a time, or a stretch of time, that cannot be asked for.
var ErrRange = errors.New("out of range")

// Ask is a trigger. With a Due or an Input it waits its turn, and no [Overlap] passes it over.
type Ask struct {
	Due   time.Time // default: now
	Input *journal.Input
	By    string // who asks, for the record
}

// MaxParallel bounds [Backfill.Parallel].
const MaxParallel = 1000

// Backfill asks for one run of each of a job's slots from one time to another, both included.
type Backfill struct {
	From, To time.Time
	// Parallel is how many run at once. Above 1, the job's [Overlap] does not apply. Default: 1.
	Parallel int
	By       string
}

// Slots returns the first, the last and the number of the job's slots that it asks for. Those after now are left out.
func (b Backfill) Slots(job *Job, now time.Time) (first, last time.Time, count int64, err error) {
	to := b.To
	if to.After(now) {
		to = now
	}
	switch {
	case len(job.After) > 0:
		err = fmt.Errorf("it follows %s and has no slots, so backfill the start of its chain", job.After[0])
	case b.Parallel < 0 || b.Parallel > MaxParallel:
		err = fmt.Errorf("from 1 to %d runs can be parallel", MaxParallel)
	case b.From.IsZero() || !journal.Clamp(b.From).Equal(b.From) || b.To.Before(b.From):
		err = errors.New("the stretch must begin in the year 1 or later, and not after its end")
	case job.Rule != nil:
		first = job.Rule.Next(b.From.Add(-1))
		count, last = job.Rule.Count(b.From.Add(-1), to)
	}
	if err == nil && count == 0 {
		err = errors.New("it has no slot in that stretch, up to now")
	}
	if err != nil {
		return first, last, 0, rangeError{fmt.Errorf("job %q: %w", job.Name, err)}
	}
	return first, last, count, nil
}

// rangeError is an [ErrRange] in words of its own.
type rangeError struct{ error }

func (rangeError) Is(target error) bool { return target == ErrRange }

// Progress says how far something that was asked for has got.
type Progress struct {
	Origin  journal.Origin `json:"id,string"`
	Pending int64          `json:"pending"` // its due times that have yet to end
	Jobs    []string       `json:"jobs"`    // the one that was asked and, with its chain, all that follow it
	// For a backfill:
	journal.Tally
	Last time.Time `json:"last,omitzero"` // its last slot
}
