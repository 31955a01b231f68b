package scheduler

import (
	"context"

	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/work"
)

// Packages work and journal describe the fields of these, with their defaults.
type (
	// Job is something to run, and when.
	Job = work.Job
	// Policy says what to do when a job cannot simply run on time.
	Policy = work.Policy
	// Overlap is a policy for slots that are due while their job runs or waits.
	Overlap = work.Overlap
	// CatchUp is a policy for slots that passed unseen.
	CatchUp = work.CatchUp
	// Limits bounds what runs at once.
	Limits = work.Limits
	// Machine is somewhere else that runs take place.
	Machine = work.Machine
	// JobStatus is how a job stands, what it is doing, and what it will do next.
	JobStatus = work.Status
	// Ask is a trigger, with what it brings.
	Ask = work.Ask
	// Backfill is a stretch of past slots to run.
	Backfill = work.Backfill
	// Progress says how far something that was asked for has got.
	Progress = work.Progress
	// ChainError is a fault in a job's After.
	ChainError = work.ChainError
	// Executor does a job's work.
	Executor = work.Executor
	// Run is one attempt at a job.
	Run = work.Run
	// Result says how a run ended.
	Result = journal.Outcome
	// Elsewhere says where and when a run of a [Remote] took place.
	Elsewhere = journal.Elsewhere
)

// The policies, and the values of settings that are left at zero.
const (
	OverlapSkip    = work.OverlapSkip
	OverlapQueue   = work.OverlapQueue
	OverlapReplace = work.OverlapReplace
	OverlapAllow   = work.OverlapAllow

	CatchUpOnce = work.CatchUpOnce
	CatchUpAll  = work.CatchUpAll
	CatchUpNone = work.CatchUpNone

	DefaultWorkers    = work.DefaultWorkers
	DefaultRetryDelay = work.DefaultRetryDelay
	DefaultMinWake    = work.DefaultMinWake
	DefaultKeep       = work.DefaultKeep
)

// Func makes a plain function an [Executor]. It finds its run with [RunFrom].
type Func func(ctx context.Context) error

type runKey struct{}

// Execute implements [Executor].
func (f Func) Execute(ctx context.Context, run *Run) Result {
	return Result{Err: f(context.WithValue(ctx, runKey{}, run))}
}

// RunFrom returns the run that a [Func] was called for, or nil outside one.
func RunFrom(ctx context.Context) *Run {
	run, _ := ctx.Value(runKey{}).(*Run)
	return run
}
