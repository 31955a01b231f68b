// Package scheduler runs jobs at the times that their rules give. It knows
// nothing of WebAssembly: a job is an [Executor], and [Func] makes one of a
// plain function.
//
//	s, err := scheduler.New(scheduler.Options{})
//	err = s.AddFunc("report", "0 9 * * MON-FRI", sendReport)
//	s.Start()
//	defer s.Stop(ctx)
//
// A slot is one due time of one job. It is claimed in the journal before it
// starts, and is claimed once. A slot that does not run gets a record too,
// which says why: see [Policy]. The default journal ends with the process; with
// a durable one, a restart carries on where the last process stopped.
//
// All methods may be called from any goroutine, also from a job or a listener;
// but Stop waits for those, so they must not wait for it.
package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/wasched/wasched/internal/bell"
	"github.com/wasched/wasched/scheduler/internal/planner"
	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/work"
)

// Options configures a [Scheduler].
type Options struct {
	Limits
	// Journal remembers cursors and records, also of a removed job for 30 days.
	// Default: one in memory, which forgets a removed job at once.
	Journal journal.Journal
	// Listeners hear of each record once it is final and committed, in order, on
	// one goroutine. If they fall far behind, the scheduler waits for them.
	Listeners []func(journal.Record)
	// Logger hears of a failing journal and of clock changes. Default: [slog.Default].
	Logger *slog.Logger
	// Now reads the wall clock. Default: [time.Now].
	Now func() time.Time
	// MovableClock allows SetClock and AdvanceClock, which make slots repeat: it is
	// for tests and rehearsals. Default: they are refused.
	MovableClock bool
	// Remote hands runs to other processes. Default: they take place in this one.
	Remote Remote
	// Takeover says that the scheduler carries on from another. So "@start" does not
	// apply, and CatchUp misses only the slots of a job that is over 5 s behind.
	Takeover bool
}

// Errors that callers may want to tell apart.
var (
	ErrNotFound = planner.ErrNotFound
	ErrDisabled = planner.ErrDisabled
	ErrFull     = planner.ErrFull  // 10,000 runs that were asked for, or 64 MiB of inputs, wait for the job
	ErrRange    = planner.ErrRange // a time lies outside the years 1 to 9999, or a backfill has no slot
	ErrStopped  = errors.New("the scheduler is stopping")
)

const (
	linger    = 30 * 24 * time.Hour
	lastWords = 5 * time.Second // for the final commit, once Stop's context has ended
)

// Scheduler runs jobs. Make one with [New].
type Scheduler struct {
	options Options
	poked   bell.Bell             // the planner has news for the loop
	heard   chan []journal.Record // for the listeners
	done    chan struct{}         // closed once the loop and the listeners have ended
	stopped chan struct{}         // closed by Stop
	start   sync.Once
	syncing chan struct{} // full during a Sync
	rules   ruleCache
	room    *semaphore.Weighted // in the journal, for heavy outcomes; see pace.go

	born  time.Time
	pulse atomic.Int64 // how long after that the loop last showed life

	// The moved clock; see clock.go.
	shift  atomic.Int64
	held   atomic.Pointer[time.Time]
	moving chan struct{} // full during a move
	ended  bell.Bell     // a run has ended

	writing     context.Context // of commits; ends when Stop waits for them no longer
	stopWriting context.CancelFunc

	// mu guards what follows. It is never held during a commit or a run.
	mu      sync.Mutex
	planner *planner.Planner
	flights map[*planner.Claim]*flight      // the runs that have started
	waits   map[*planner.Wait]chan struct{} // each is closed when its wait is over
	weight  int64                           // of room, held by the outcomes in the next batch
	spare   []worker                        // at rest
	commits []chan error                    // callers that wait for the next commit
	failing error                           // why the journal refuses the current batch
}

// New loads the journal and returns a scheduler that is yet to be started.
func New(o Options) (*Scheduler, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	remember := linger
	if o.Journal == nil {
		o.Journal, remember = journal.NewVolatile(), 0
	}
	if o.Logger == nil {
		o.Logger = slog.Default()
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	snapshot, err := o.Journal.Load(context.Background())
	if err != nil {
		return nil, fmt.Errorf("load the journal: %w", err)
	}
	s := &Scheduler{
		options: o, poked: bell.New(), heard: make(chan []journal.Record, listenerBacklog),
		done: make(chan struct{}), flights: map[*planner.Claim]*flight{}, waits: map[*planner.Wait]chan struct{}{},
		syncing: make(chan struct{}, 1), room: semaphore.NewWeighted(commitWeight),
		born: time.Now(), stopped: make(chan struct{}), moving: make(chan struct{}, 1), ended: bell.New(),
	}
	s.writing, s.stopWriting = context.WithCancel(context.Background())
	s.planner = planner.New(snapshot, planner.Config{Linger: remember, Takeover: o.Takeover, Adopted: adopt(o.Remote, snapshot)}, s.Now())
	s.planner.SetLimits(o.Limits)
	return s, nil
}

// Start begins to run jobs. Those that are added by then and whose rule has
// "@start" run at once.
func (s *Scheduler) Start() {
	s.start.Do(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.planner.Begin()
		go s.loop()
		go s.tell()
	})
}

// Stop starts nothing new, and waits for the runs in progress. If ctx ends
// first, their contexts end, they are recorded as lost, and Stop returns the
// context's error. It also reports results that the journal would not take.
func (s *Scheduler) Stop(ctx context.Context) error {
	Operate(s).Drain()
	s.Start()
	defer s.stopWriting()

	var abandoned error
	select {
	case <-s.done:
	case <-ctx.Done():
		if s.abandon() {
			abandoned = ctx.Err()
		}
		select {
		case <-s.done:
		case <-time.After(lastWords):
			return fmt.Errorf("the journal or a listener does not answer: %w", ctx.Err())
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.failing, abandoned)
}

// abandon gives up the runs in progress, and reports whether there were any. It
// does not go through the loop, which may be stuck in a commit.
func (s *Scheduler) abandon() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.poke()
	busy := s.planner.Running() > 0
	s.planner.Glance(s.planningTime())
	s.takeLogs()
	s.planner.Abandon()
	s.dropFlights(errAbandoned)
	return busy
}

// dropFlights ends the contexts of all runs, and waits for none. The caller holds mu.
func (s *Scheduler) dropFlights(cause error) {
	for _, f := range s.flights {
		f.cancel(cause)
	}
	clear(s.flights)
}

// AddFunc adds a job with default settings and a schedule in the local zone.
func (s *Scheduler) AddFunc(name, schedule string, f func(ctx context.Context) error) error {
	rule, err := s.rules.parse(schedule)
	if err != nil {
		return fmt.Errorf("job %q: %w", name, err)
	}
	return s.Add(Job{Name: name, Rule: rule, Executor: Func(f)})
}

// Add adds a job, or replaces the one of that name. With an unchanged rule it
// keeps its next time, and a run in progress ends as it began. The jobs in its
// After and AfterFailure must have been added before.
func (s *Scheduler) Add(job Job) error {
	if err := job.Check(); err != nil {
		return err
	}
	job.After, job.AfterFailure = slices.Clone(job.After), slices.Clone(job.AfterFailure)
	return s.change(func(p *planner.Planner) error { return p.Add(&job) })
}

// Remove takes a job away. A run in progress goes on to its end.
func (s *Scheduler) Remove(name string) error {
	return s.change(func(p *planner.Planner) error { return p.Remove(name) })
}

// checkJobs returns copies of a whole set of jobs, if it is sound.
func checkJobs(jobs []Job) ([]*Job, error) {
	list, names, byName := make([]*Job, len(jobs)), make([]string, len(jobs)), make(map[string]*Job, len(jobs))
	for i, job := range jobs {
		if err := job.Check(); err != nil {
			return nil, err
		}
		if byName[job.Name] != nil {
			return nil, fmt.Errorf("two jobs are named %q", job.Name)
		}
		job.After, job.AfterFailure = slices.Clone(job.After), slices.Clone(job.AfterFailure)
		list[i], names[i], byName[job.Name] = &job, job.Name, &job
	}
	faults := work.CheckChains(names, func(name string) ([]string, bool) {
		if job := byName[name]; job != nil {
			return job.Follows(), true
		}
		return nil, false
	}, 1)
	if len(faults) > 0 {
		return nil, faults[0]
	}
	return list, nil
}

// change brings the planner up to the present, and lets f act on it.
func (s *Scheduler) change(f func(p *planner.Planner) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.planner.Stopping() {
		return ErrStopped
	}
	if s.failing == nil {
		s.planner.Advance(s.planningTime())
	} else {
		s.planner.Glance(s.planningTime())
	}
	defer s.poke()
	return f(s.planner)
}

func (s *Scheduler) poke() { s.poked.Ring() }
