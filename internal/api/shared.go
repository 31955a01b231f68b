package api

import (
	"context"
	"fmt"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// Shared answers from a cluster's database, without its leader. Runs go on
// without one, so it takes none for lost.
type Shared struct {
	journal.Journal
	File func(context.Context) (*config.File, error) // the one in force
}

// Jobs implements [Reader].
func (s Shared) Jobs(ctx context.Context, selection Selection) ([]Job, error) {
	local, err := s.idle(ctx)
	if err != nil {
		return nil, err
	}
	return local.Jobs(ctx, selection)
}

func (s Shared) board(ctx context.Context, f Filter) (Board, error) {
	local, err := s.idle(ctx)
	if err != nil {
		return Board{}, err
	}
	return local.Board(ctx, f)
}

func (s Shared) idle(ctx context.Context) (Local, error) {
	file, err := s.File(ctx)
	if err != nil {
		return Local{}, err
	}
	return idle(scheduler.Options{Journal: s.Journal, Remote: onlooker{}}, file)
}

// onlooker lets a scheduler that is never started see the runs in progress as such.
type onlooker struct{ scheduler.Remote }

func (onlooker) Adopt(journal.Record) (scheduler.Start, bool) {
	return scheduler.Start{Run: &scheduler.Run{}, Job: &scheduler.Job{}}, true
}

// History implements [Reader].
func (s Shared) History(ctx context.Context, q journal.Query) ([]journal.Record, error) {
	return history(ctx, s.Journal.History, q, func() *config.File {
		file, _ := s.File(ctx) // without it, no name is refused
		return file
	})
}

// State implements [Reader].
func (s Shared) State(ctx context.Context, job string) ([]Value, error) {
	file, err := s.File(ctx)
	if err != nil {
		return nil, err
	}
	return readState(ctx, s, file, job)
}

// MoveState refuses: only a leader writes.
func (Shared) MoveState(context.Context, string, string) error {
	return fmt.Errorf("%w as the cluster's leader, and only that changes a job's state", ErrNoDaemon)
}
