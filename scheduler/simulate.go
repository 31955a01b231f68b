package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/internal/planner"
	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/quadheap"
)

// Simulation takes jobs through a span of virtual time, with the very policies
// that a [Scheduler] applies. It starts no goroutine and keeps no records, so it
// gives the same result each time, in memory that does not grow with the span.
//
// Its methods may be called from its executors and callbacks, and after Run has
// returned, but not from elsewhere while it runs.
type Simulation struct {
	// Jobs are the jobs. Their executors are called one at a time, at the virtual
	// start of each run, with no real timeout. A job with no Executor ends ok.
	// A MinWake below 10ms counts as 10ms.
	Jobs []Job
	Limits
	// From and To give the span: that of a scheduler which starts at From and
	// lives until To. It holds the slots after From, up to and including To.
	From, To time.Time
	// Took says how much virtual time a run takes. One that outlasts its job's
	// Timeout ends then, as a timeout. Default: none.
	Took func(run *Run) time.Duration
	// Down lists when the process is dead, in any order.
	Down []Downtime
	// Listener hears of each record once it is final, and at the end of the runs
	// that are still going.
	Listener func(journal.Record)
	// Progress hears of each time at which the virtual clock stops.
	Progress func(now time.Time)

	now     time.Time
	planner *planner.Planner
	values  *journal.Memory
	flights map[*planner.Claim]*virtualRun
	ends    quadheap.Heap[*virtualRun]
}

// Downtime is a crash and the restart after it. The runs in progress at From
// are lost, and the slots after From, up to and including To, are left to
// [Policy.CatchUp].
type Downtime struct{ From, To time.Time }

// soonestWake is as short as the shortest interval. It keeps a job that takes no
// time and always wakes at once from all but stopping the clock.
const soonestWake = 10 * time.Millisecond

// virtualRun is a run whose result is known, and whose time is not yet up.
type virtualRun struct {
	claim  *planner.Claim
	result Result
	ends   time.Time
	node   quadheap.Node[*virtualRun]
}

// Now returns the virtual time.
func (s *Simulation) Now() time.Time { return s.now }

// Job returns the status of one job at the virtual time.
func (s *Simulation) Job(name string) (JobStatus, error) {
	if s.planner == nil {
		return JobStatus{}, fmt.Errorf("job %q: %w", name, ErrNotFound)
	}
	return s.planner.Status(name)
}

// Run simulates the whole span, from a clean slate. If ctx ends first, it
// returns the context's error.
func (s *Simulation) Run(ctx context.Context) error {
	jobs, err := s.check()
	if err != nil {
		return err
	}
	down := slices.DeleteFunc(slices.Clone(s.Down), func(d Downtime) bool { return !d.To.After(s.From) || !d.From.Before(s.To) })
	slices.SortFunc(down, func(a, b Downtime) int { return a.From.Compare(b.From) })

	s.values = journal.NewMemory()
	s.boot(journal.Snapshot{}, s.From)
	up := len(down) == 0 || !down[0].From.Before(s.From)
	if !up {
		s.planner.Begin() // first, so the jobs get their cursors but no run for @start
	}
	s.planner.Sync(jobs)
	for len(down) > 0 {
		outage := down[0]
		for down = down[1:]; len(down) > 0 && !down[0].From.After(outage.To); down = down[1:] {
			outage.To = planner.Later(outage.To, down[0].To)
		}
		if up {
			if err := s.live(ctx, outage.From); err != nil {
				return err
			}
		}
		s.boot(s.crash(), planner.Earlier(outage.To, s.To))
		if up = !outage.To.After(s.To); !up {
			s.plan() // to tell of what was lost
			return nil
		}
		s.planner.Sync(jobs)
	}
	if err := s.live(ctx, s.To); err != nil {
		return err
	}
	for _, record := range s.crash().Running {
		record.Duration = s.To.Sub(record.Started)
		s.tell(record)
	}
	return nil
}

func (s *Simulation) check() ([]*Job, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	if s.From.IsZero() || s.To.Before(s.From) {
		return nil, fmt.Errorf("a simulation needs a From, and a To that is not before it: From is %v, To is %v", s.From, s.To)
	}
	for _, d := range s.Down {
		if !d.To.After(d.From) {
			return nil, fmt.Errorf("a downtime must end after it begins: From is %v, To is %v", d.From, d.To)
		}
	}
	jobs := slices.Clone(s.Jobs)
	for i := range jobs {
		if jobs[i].Executor == nil {
			jobs[i].Executor = idle{}
		}
		jobs[i].MinWake = max(cmp.Or(jobs[i].MinWake, DefaultMinWake), soonestWake)
	}
	return checkJobs(jobs)
}

// idle is the executor of a job that has none.
type idle struct{}

func (idle) Execute(context.Context, *Run) Result { return Result{} }

// boot makes a new planner, as a new process would.
func (s *Simulation) boot(from journal.Snapshot, now time.Time) {
	s.now = now.Round(0).In(s.From.Location())
	s.planner = planner.New(from, planner.Config{Linger: linger, Unjournaled: true}, s.now)
	s.planner.SetLimits(s.Limits)
	s.flights, s.ends = map[*planner.Claim]*virtualRun{}, quadheap.Heap[*virtualRun]{}
}

// crash ends the planner, and returns what a journal would hold of it.
func (s *Simulation) crash() journal.Snapshot {
	s.planner.Stop()
	s.plan()
	return s.planner.Snapshot()
}
