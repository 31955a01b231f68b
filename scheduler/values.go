package scheduler

import (
	"context"
	"errors"
	"fmt"

	"github.com/wasched/wasched/scheduler/internal/planner"
	"github.com/wasched/wasched/scheduler/journal"
)

// ErrConflict is the error for values that are not as a change expects them.
var ErrConflict = errors.New("conflict")

// Values returns what the job's runs have kept, even if the job is gone.
func (o Operator) Values(ctx context.Context, job string) (journal.Values, error) {
	return o.s.options.Journal.Values(ctx, job)
}

// ChangeValues alters a job's values. A run in progress that changes them too fails.
func (o Operator) ChangeValues(ctx context.Context, c journal.Change) error {
	return o.s.command(ctx, func(p *planner.Planner) error {
		p.ChangeValues(c)
		return nil
	})
}

// RenameValues gives one job's values to another, which must have none.
func (o Operator) RenameValues(ctx context.Context, from, to string) error {
	var versions [2]int64
	err := o.s.command(ctx, func(p *planner.Planner) error { // which also waits until they are committed
		versions = [2]int64{p.Version(from), p.Version(to)}
		return nil
	})
	if err != nil {
		return err
	}
	changes, err := RenameChanges(ctx, o, from, to)
	if err != nil {
		return err
	}
	return o.s.command(ctx, func(p *planner.Planner) error {
		if versions != [2]int64{p.Version(from), p.Version(to)} {
			return fmt.Errorf("%w: a run changed the state meanwhile; pause the job, and try again", ErrConflict)
		}
		for _, change := range changes {
			p.ChangeValues(change)
		}
		return nil
	})
}

// RenameChanges returns what [Operator.RenameValues] would commit, for a journal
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
