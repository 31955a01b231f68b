package scheduler

import (
	"context"
	"errors"
	"fmt"

	"github.com/wasched/wasched/scheduler/journal"
)

// ErrConflict is the error for values that are not as a change expects them.
var ErrConflict = errors.New("conflict")

var errOutdated = errors.New("the job's state changed during this run, so this run's changes to it were not kept")

// Values returns what earlier runs of the job have kept: see [Result.Changes].
func (r *Run) Values(ctx context.Context) (journal.Values, error) {
	if r.Source == nil {
		return journal.Values{}, nil
	}
	return r.Source.Values(ctx, r.Job)
}

// Values returns what the job's runs have kept, even if the job is gone.
func (s *Scheduler) Values(ctx context.Context, job string) (journal.Values, error) {
	return s.options.Journal.Values(ctx, job)
}

// ClearValues deletes the job's values. A run in progress that changes them fails.
func (s *Scheduler) ClearValues(ctx context.Context, job string) error {
	return s.command(ctx, func(p *planner) error {
		p.changeValues(journal.Change{Job: job, Clear: true})
		return nil
	})
}

// RenameValues gives one job's values to another, which must have none.
func (s *Scheduler) RenameValues(ctx context.Context, from, to string) error {
	var versions [2]int64
	err := s.command(ctx, func(p *planner) error { // which also waits until they are committed
		versions = [2]int64{p.version(from), p.version(to)}
		return nil
	})
	if err != nil {
		return err
	}
	changes, err := RenameChanges(ctx, s, from, to)
	if err != nil {
		return err
	}
	return s.command(ctx, func(p *planner) error {
		if versions != [2]int64{p.version(from), p.version(to)} {
			return fmt.Errorf("%w: a run changed the state meanwhile; pause the job, and try again", ErrConflict)
		}
		for _, change := range changes {
			p.changeValues(change)
		}
		return nil
	})
}

// RenameChanges returns what [Scheduler.RenameValues] would commit, for a journal
// that no scheduler is using.
func RenameChanges(ctx context.Context, r journal.ValueReader, from, to string) ([]journal.Change, error) {
	values, err := r.Values(ctx, from)
	if err != nil {
		return nil, err
	}
	existing, err := r.Values(ctx, to)
	switch {
	case err != nil:
		return nil, err
	case len(values) == 0:
		return nil, fmt.Errorf("the state of %q: %w", from, ErrNotFound)
	case len(existing) > 0:
		return nil, fmt.Errorf("%w: %q has a state of its own; clear that first", ErrConflict, to)
	}
	return []journal.Change{{Job: from, Clear: true}, {Job: to, Set: values}}, nil
}

func (p *planner) version(job string) int64 {
	if e := p.lookup(job); e != nil {
		return e.state.Version
	}
	return 0
}

func (p *planner) changeValues(c journal.Change) {
	p.out.batch.Changes = append(p.out.batch.Changes, c)
	if e := p.lookup(c.Job); e != nil {
		e.state.Version++
		p.touch(e)
	}
}

// keepValues takes the changes of a run that ended ok. One that may have read
// values which are out of date by now fails instead, and so may be retried.
func (p *planner) keepValues(c *claim, result *Result) {
	ok := result.Status == journal.OK || result.Status == "" && result.Err == nil
	switch {
	case !ok || len(result.Changes) == 0:
	case c.run.Version != c.entry.state.Version:
		result.Status, result.Err = journal.Failed, errOutdated
	default:
		p.changeValues(journal.Change{Job: c.run.Job, Set: result.Changes})
	}
}
