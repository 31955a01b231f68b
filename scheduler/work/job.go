// Package work defines what a scheduler is given to do: a [Job] with its [Policy], and
// the [Run] that its [Executor] gets. Package scheduler has the same names for them.
package work

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/calendar"
)

// Job is something to run, and when.
type Job struct {
	// Name identifies the job, also across restarts. Required.
	Name string
	// Rule gives the job's slots. Default: none, so it runs when triggered.
	Rule *calendar.Rule
	// Executor does the work; see [Func]. Required.
	Executor Executor
	// Timeout ends the context of a run. Default: none.
	Timeout time.Duration
	// Memory is what a run counts for in [Limits]. Default: nothing.
	Memory int64
	// Disabled keeps the job listed, but never runs it.
	Disabled bool
	// After names jobs to follow, in place of a Rule. The job runs when each has run
	// again and is ok, and once for each of their runs that was asked for: a trigger,
	// or a slot of a job that catches up on all.
	After []string
	// AfterFailure names jobs of which each run that fails with no retry left makes this one
	// run, with that record as its input, in JSON.
	AfterFailure []string

	// The rest is for jobs whose program is loaded from somewhere.

	// Release numbers the version of the program. It is handed on to the job's runs.
	Release int64
	// Digest is the bytes of its SHA-256, for the records.
	Digest string
	// Loading says that the program is not ready, so the job's slots wait, and take no worker.
	Loading bool
	// Fault says why the program cannot be loaded. It is news, and shows in the job's
	// standing. The job still runs, since its Executor may have an older version.
	Fault string

	Policy
}

// Policy says what to do when a job cannot simply run on time.
type Policy struct {
	// Overlap applies to a slot that is due while the job runs or waits.
	// Default: [OverlapSkip].
	Overlap Overlap
	// Lock makes jobs with the same one take turns, in due order. Default: none.
	Lock string
	// Queue names the workers that may run the job, once the scheduler has queues.
	Queue string
	// CatchUp applies to slots that passed while the process was down or
	// suspended. Default: [CatchUpOnce].
	CatchUp CatchUp
	// MaxLate is how long after its jitter a slot may still start. Default: for ever.
	MaxLate time.Duration
	// Jitter delays each slot by a part of it that the name fixes. Default: none.
	Jitter time.Duration
	// Retries is how often a failure is tried again. Default: never.
	Retries int
	// RetryDelay is the wait before the first retry. It doubles for each further
	// one, to at most an hour. Default: 5s.
	RetryDelay time.Duration
	// MinWake is the soonest that a run's request to be woken takes effect. Default: 10s.
	MinWake time.Duration
	// SelfTimed says that the Executor enforces the job's Timeout, so the scheduler only plans by it.
	SelfTimed bool
	// Notify keeps a notice each time that the job falls into trouble or recovers. Default: off.
	Notify bool
	// Keep is how many ok records are kept, and how many others. A lower number than
	// before takes effect after ten minutes. Default: 200.
	Keep int
}

// Overlap is a policy for slots that are due while their job runs or waits.
type Overlap uint8

// The overlap policies.
const (
	OverlapSkip    Overlap = iota // record the slot as skipped
	OverlapQueue                  // let one slot wait, and skip further ones
	OverlapReplace                // cancel what runs or waits, and start when it has ended
	OverlapAllow                  // run side by side
)

// CatchUp is a policy for slots that passed unseen.
type CatchUp uint8

// The catch-up policies.
const (
	CatchUpOnce CatchUp = iota // run the latest, and record the others as missed
	CatchUpAll                 // run each, one at a time and in order; new slots join the end
	CatchUpNone                // record all as missed
)

// The values of settings that are left at zero.
const (
	DefaultWorkers    = 64
	DefaultRetryDelay = 5 * time.Second
	DefaultMinWake    = 10 * time.Second
	DefaultKeep       = 200
)

// Limits bounds what runs at once. The oldest slot goes first.
type Limits struct {
	// Workers is the number of runs. Default: 64.
	Workers int
	// Memory is the sum of their [Job.Memory]; one run always may. Default: no limit.
	Memory int64
}

// Machine is somewhere else that runs take place, with limits of its own.
type Machine struct {
	ID      int64          // by which tickets name it
	Workers map[string]int // how many runs of each [Policy.Queue] it takes at once
	Memory  int64          // as in [Limits], for all its queues together
}

// Check refuses limits that make no sense.
func (l Limits) Check() error {
	if l.Workers < 0 || l.Memory < 0 {
		return fmt.Errorf("limits may not be negative: Workers is %d, Memory is %d", l.Workers, l.Memory)
	}
	return nil
}

// Check refuses a job that makes no sense.
func (j *Job) Check() error {
	switch {
	case j.Name == "":
		return errors.New("a job needs a name")
	case j.Executor == nil:
		return fmt.Errorf("job %q needs an Executor", j.Name)
	case j.Rule != nil && len(j.After) > 0:
		return fmt.Errorf("job %q has both a Rule and After", j.Name)
	case min(j.Timeout, j.MaxLate, j.Jitter, j.RetryDelay, j.MinWake) < 0 || min(j.Retries, j.Keep) < 0 || j.Memory < 0:
		return fmt.Errorf("job %q has a negative setting", j.Name)
	case j.Overlap > OverlapAllow || j.CatchUp > CatchUpNone:
		return fmt.Errorf("job %q has an unknown policy", j.Name)
	}
	return nil
}

// Follows returns the names in its After and its AfterFailure.
func (j *Job) Follows() []string {
	if len(j.AfterFailure) == 0 {
		return j.After
	}
	return slices.Concat(j.After, j.AfterFailure)
}

// Delay returns the part of its Jitter by which this job's slots are put off.
func (j *Job) Delay() time.Duration {
	if j.Jitter <= 0 {
		return 0
	}
	h := fnv.New64a()
	h.Write([]byte(j.Name))
	// FNV gives like sums for like names; the multiplication spreads them.
	sum := h.Sum64() * 0x9e3779b97f4a7c15
	return time.Duration((sum ^ sum>>32) % uint64(j.Jitter)).Truncate(time.Microsecond)
}

// Backoff returns the wait before the given attempt.
func (p *Policy) Backoff(attempt int) time.Duration {
	first := cmp.Or(p.RetryDelay, DefaultRetryDelay)
	delay := first
	for ; attempt > 2 && delay < time.Hour; attempt-- {
		delay *= 2
	}
	return max(first, min(delay, time.Hour))
}
