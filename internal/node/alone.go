package node

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/console"
	"github.com/wasched/wasched/internal/release"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/internal/sqlite"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

const (
	// folderEvery is the time between looks at the state folder.
	folderEvery = 500 * time.Millisecond
	// compilePatience is how long, at a start, the jobs whose plugins are ready wait for the others.
	compilePatience = time.Second
)

// Alone is a node that is in no cluster. What it must remember is in the state folder.
type Alone struct {
	*Node
	unwatch func()
	lead    *Leader
	longest atomic.Int64 // the greatest timeout of any job so far

	folder       string // of the control socket and the token
	control      *api.Server
	gone         func() bool // the state has been deleted or moved
	closeJournal func() error

	unfollow, end context.CancelFunc // end the following of files, and all tasks
	tasks         sync.WaitGroup
}

// Start loads the project and starts its jobs. It returns once they are ready, or ctx ends;
// from then on only Stop ends the node. It calls quit if it cannot go on, and Stop says why.
func Start(ctx context.Context, o Options, quit func()) (_ *Alone, err error) {
	a := &Alone{Node: New(o), gone: func() bool { return false }}
	loader := release.NewLoader(o.Project, a.Cache)
	a.unwatch = loader.Watch()
	defer func() {
		if err != nil {
			a.close()
		}
	}()

	// The schedules come first. Opening the state folder may migrate it, and then only this
	// version of wasched could run them.
	first, err := loadFirst(ctx, loader)
	if first.Config == nil || err != nil {
		return nil, cmp.Or(err, loader.Refusal())
	}
	store, err := a.openJournal()
	if err != nil {
		return nil, err
	}
	if err := a.Listen(a.folder); err != nil {
		return nil, err
	}
	l, err := a.Lead(LeaderOptions{
		Scheduler: scheduler.Options{Journal: store, MovableClock: o.Rehearse}, Loader: loader, Release: first, Place: a.place,
	})
	if err != nil {
		return nil, err
	}
	a.lead, a.Runner.Now, a.Runner.PlanningTime = l, l.Scheduler.Now, l.Operator.PlanningTime
	a.Runner.Status = func(_ context.Context, job string) (scheduler.JobStatus, error) { return l.Scheduler.Job(job) }
	a.Serve(console.Source{Service: l.service, Problem: l.Refusal, Health: l.Operator.Health})
	if err := a.openSocket(); err != nil {
		return nil, err
	}
	loading, _ := first.Loading()
	if loading == 0 {
		a.tellReady()
	} else {
		a.Log.Info(fmt.Sprintf("compiling %s; the other jobs start now", spell.Count(loading, "plugin")))
	}
	l.tellUnnamed()
	l.Scheduler.Start()

	alive, end := context.WithCancel(context.Background())
	following, unfollow := context.WithCancel(alive)
	a.end, a.unfollow = end, unfollow
	a.tasks.Go(func() { l.Follow(following) })
	a.tasks.Go(func() { a.watchFolder(alive, quit) })
	if !o.Rehearse {
		a.tasks.Go(func() { l.Notify(alive) })
	}
	if loading > 0 {
		a.awaitPlugins(ctx)
	}
	return a, nil
}

// loadFirst returns the first release once its plugins are compiled or, if that takes long, some are.
func loadFirst(ctx context.Context, loader *release.Loader) (*release.Release, error) {
	first, _ := loader.Look(ctx, &release.Release{}, true) // only a gate can fail it
	soon, cancel := context.WithTimeout(ctx, compilePatience)
	defer cancel()
	first, err := loader.Finish(soon, first)
	if _, ready := first.Loading(); err != nil && ready == 0 {
		return loader.Finish(ctx, first)
	}
	return first, ctx.Err()
}

func (a *Alone) awaitPlugins(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if loading, _ := a.lead.release.Load().Loading(); loading == 0 {
			a.tellReady()
			return
		}
	}
}

func (a *Alone) tellReady() {
	file := a.lead.file()
	a.Log.Info(fmt.Sprintf("ready: %s from %s", spell.Count(len(file.Jobs), "job"), file.Path), "event", "ready", "jobs", len(file.Jobs))
	if a.options.Rehearse {
		a.Log.Info(`this is a rehearsal: nothing is kept; move its clock with "wasched clock"`)
	}
}

// place hands all tickets to this process's runner.
func (a *Alone) place(r *release.Release, jobs []scheduler.Job) scheduler.Limits {
	if r.Config != a.file.Load() {
		a.tellAbsent(r.Config)
	}
	executor := a.Runner.Executor(r)
	for i := range jobs {
		jobs[i].Executor = executor
		a.longest.Store(max(a.longest.Load(), int64(jobs[i].Timeout)))
	}
	return r.Config.Limits()
}

// tellAbsent logs the granted folders that are not there. A cluster's may be on any node.
func (a *Alone) tellAbsent(file *config.File) {
	seen := map[string]bool{}
	for _, job := range file.Jobs {
		for _, m := range job.Dirs {
			if !job.Enabled || seen[m.Host] {
				continue
			}
			seen[m.Host] = true
			if err := release.CheckFolder(m.Host); err != nil {
				a.Log.Error("a granted folder cannot be used, so its jobs will fail", "job", job.Name, "error", err)
			}
		}
	}
}

// openJournal takes the state folder. A rehearsal has one of its own, and keeps its records in memory.
func (a *Alone) openJournal() (journal.Journal, error) {
	project := a.options.Project
	if !a.options.Rehearse {
		store, err := sqlite.Open(project.State)
		if err != nil {
			return nil, err
		}
		a.folder, a.closeJournal, a.gone = project.State, store.Close, store.Gone
		return store, nil
	}
	a.folder = project.Rehearsal()
	if err := os.MkdirAll(a.folder, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(a.folder, "lock"))
	if free, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !free {
		return nil, fmt.Errorf("a rehearsal is running already with the state folder %s", project.State)
	}
	a.closeJournal = lock.Unlock
	return journal.NewMemory(), nil
}

// watchFolder opens the control socket again if that is deleted, and gives up if the state is.
// Another daemon may then have the folder's path, and would run beside this one, so the runs
// in progress are canceled too.
func (a *Alone) watchFolder(ctx context.Context, quit func()) {
	for tick := time.Tick(folderEvery); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		if a.gone() {
			a.Log.Error("stopping, since nothing can be recorded any more", "error", a.errGone())
			a.Interrupt()
			quit()
			return
		}
		if !a.control.Gone() {
			continue
		}
		a.control.Close()
		if err := a.openSocket(); err != nil {
			a.Log.Debug("the control socket is gone, and cannot be opened again", "error", err)
		}
	}
}

func (a *Alone) errGone() error { return fmt.Errorf("%s: %w", a.folder, sqlite.ErrGone) }

func (a *Alone) openSocket() error {
	control, err := api.ServeSocket(a.folder, a.lead.API, a.Log)
	if err == nil {
		a.control = control
	}
	return err
}

// Stop starts nothing new, and waits for the runs in progress until their
// budgets or ctx end. Those that it does not wait for are recorded as lost.
func (a *Alone) Stop(ctx context.Context) error {
	a.unfollow()
	a.lead.Operator.Drain()
	a.Stopping(a.lead.Operator.Running())
	// Every run ends by itself, so this deadline is for a disk that hangs.
	ctx, cancel := context.WithTimeout(ctx, time.Duration(a.longest.Load())+10*time.Second)
	defer cancel()
	err := a.lead.Scheduler.Stop(ctx)
	if err == ctx.Err() { //nolint:errorlint // only the bare error means that all is on record
		err = nil
	}
	a.end()
	a.tasks.Wait()
	if a.gone() {
		err = a.errGone()
	}
	a.close()
	if err == nil {
		a.Log.Info("stopped")
	}
	return err
}

// Interrupt cancels the runs in progress, so that Stop need not wait for them.
func (a *Alone) Interrupt() {
	a.lead.Operator.Drain() // or the workers that this frees could start others
	a.lead.Operator.Interrupt()
}

func (a *Alone) close() {
	a.unwatch()
	if a.control != nil && !a.gone() { // else the socket at that path is another daemon's
		a.control.Close()
	}
	a.Close()
	if a.closeJournal == nil {
		return
	}
	if err := a.closeJournal(); err != nil {
		a.Log.Warn("the state was not closed cleanly; what was committed is safe", "error", err)
	}
}
