package node

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/logging"
	"github.com/wasched/wasched/internal/metrics"
	"github.com/wasched/wasched/internal/notify"
	"github.com/wasched/wasched/internal/release"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// Placement says where the tickets of a release go. It gives each of its jobs, which are in
// the order of the file, an executor, and returns the limits on them all.
type Placement func(r *release.Release, jobs []scheduler.Job) scheduler.Limits

// Publisher shares a leader's releases with other nodes.
type Publisher interface {
	// Publish stores a release that is about to be in force, and sets its ID.
	Publish(ctx context.Context, r *release.Release) error
	// Report is told after each look why the files on disk are not those in force: the schedules
	// are refused, or some are held back. With again, it says so even if it has before.
	Report(ctx context.Context, refusal error, held []string, again bool)
}

// LeaderOptions says where a leader's records, releases and tickets go.
type LeaderOptions struct {
	Scheduler scheduler.Options // without the logger and the listeners, which are the node's
	Loader    *release.Loader
	Release   *release.Release // the first
	Place     Placement
	Publisher Publisher // nil on a single machine
}

// Leader is a scheduler, and all that keeps it in line with the files and tells of its work.
type Leader struct {
	Scheduler *scheduler.Scheduler
	Operator  scheduler.Operator
	API       http.Handler

	node      *Node
	service   api.Local
	place     Placement
	publisher Publisher
	counts    *metrics.Metrics // nil unless the node listens
	scrape    http.Handler     // likewise

	release atomic.Pointer[release.Release] // in force
	refusal atomic.Pointer[error]           // of the schedules on disk, if those are others
	reload  atomic.Bool                     // the next look is forced

	looking sync.Mutex // held while the loader looks, and a release is applied
	loader  *release.Loader
}

// Lead makes the node a leader, until Resign. The caller starts and stops its scheduler.
func (n *Node) Lead(o LeaderOptions) (_ *Leader, err error) {
	l := &Leader{node: n, place: o.Place, publisher: o.Publisher, loader: o.Loader}
	l.refusal.Store(new(error))
	var listeners []func(journal.Record)
	if n.web != nil {
		l.counts = metrics.New(l.file)
		listeners = append(listeners, l.counts.Observe) // first, so that what is logged has been counted
	}
	listeners = append(listeners, func(r journal.Record) {
		logging.Record(n.Log, r)
		n.Busy()
	})
	o.Scheduler.Logger, o.Scheduler.Listeners = n.Log, listeners
	if l.Scheduler, err = scheduler.New(o.Scheduler); err != nil {
		return nil, err
	}
	l.Operator = scheduler.Operate(l.Scheduler)
	l.service = api.Local{File: l.file, Runs: l.runs, Scheduler: l.Scheduler, Rehearsal: n.options.Rehearse, Publisher: l.publish, Refusal: l.Refusal}
	if o.Publisher == nil && !n.options.Rehearse { // else the journal is not in the state folder
		l.service.Spares = n.Cache.Spares
	}
	l.API = api.Handler(l.service, n.health)
	if l.counts != nil {
		l.scrape = l.counts.Handler(l.Scheduler, n.health, func() error { return n.source.Problem() })
	}
	if err := l.apply(o.Release); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(o.Release.Files)) {
		if o.Release.Files[name].Fault != "" {
			l.tellPlugin(o.Release, name)
		}
	}
	n.leader.Store(l)
	return l, nil
}

// Resign ends the node's time as the leader.
func (n *Node) Resign() { n.leader.Store(nil) }

// Refusal says why the schedules on disk are not those in force, or returns nil.
func (l *Leader) Refusal() error { return *l.refusal.Load() }

func (l *Leader) file() *config.File { return l.release.Load().Config }

func (l *Leader) runs(job *config.Job) string { return l.release.Load().Runs(job) }

// apply puts a release in force.
func (l *Leader) apply(r *release.Release) error {
	jobs, digests := make([]scheduler.Job, len(r.Config.Jobs)), map[string]string{}
	for i, job := range r.Config.Jobs {
		plugin := r.Files[release.PluginOf(job)]
		jobs[i] = job.Plan(nil)
		jobs[i].Release, jobs[i].Loading, jobs[i].Fault = r.ID, plugin.Loading, plugin.Fault
		if digests[plugin.Hash] == "" {
			digest, _ := hex.DecodeString(plugin.Hash) // as a release writes it
			digests[plugin.Hash] = string(digest)
		}
		jobs[i].Digest = digests[plugin.Hash]
		if job.Enabled && plugin.Fault == "" && !plugin.Loading {
			jobs[i].Fault = r.Misfit(job)
		}
	}
	limits := l.place(r, jobs)
	old := l.release.Swap(r) // first, for the records that come at once
	if err := l.Scheduler.Sync(jobs, limits); err != nil {
		l.release.Store(old)
		return err
	}
	l.node.Use(r)
	return nil
}

// Notify delivers the scheduler's notices until ctx ends.
func (l *Leader) Notify(ctx context.Context) {
	(&notify.Notifier{Outbox: l.Operator, File: l.file, Log: l.node.Log}).Run(ctx)
}

// Follow applies the changes to the files until ctx ends.
func (l *Leader) Follow(ctx context.Context) {
	for ok := true; ok; ok = l.loader.Wait(ctx) {
		force := l.reload.Swap(false)
		l.looking.Lock()
		next, err := l.loader.Look(ctx, l.release.Load(), force)
		if err == nil {
			err = l.advance(ctx, next, force)
		}
		l.looking.Unlock()
		if err != nil && ctx.Err() == nil {
			l.node.Log.Error("cannot publish the files yet", "event", "reload", "ok", false, "error", err)
		}
	}
}

// publish puts the files on disk in force, also those that were held back, and returns the
// paths of those that it replaced. It waits for their plugins, so that all apply together,
// or none if one cannot be used.
func (l *Leader) publish(ctx context.Context) (paths []string, err error) {
	l.looking.Lock()
	defer l.looking.Unlock()
	old, gate := l.release.Load(), l.loader.Gate
	l.loader.Gate = nil
	defer func() { l.loader.Gate = gate }()
	next, err := l.loader.Load(ctx, old)
	if err != nil {
		return nil, fmt.Errorf("nothing was published: %w", err)
	}
	if faults := l.faultsOf(next); len(faults) > 0 {
		return nil, &api.Error{Status: http.StatusConflict, Message: "nothing was published: " + strings.Join(faults, "\n")}
	}
	err = l.advance(ctx, next, true)
	for _, name := range slices.Sorted(maps.Keys(next.Files)) {
		if path := next.Path(l.node.options.Project, name); next.Files[name].Hash != old.Files[name].Hash && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// faultsOf says which of the files that were just loaded cannot be used, and why.
func (l *Leader) faultsOf(r *release.Release) (faults []string) {
	if refusal := l.loader.Refusal(); refusal != nil {
		return []string{config.Discreet(refusal)}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		if fault := r.Files[name].Fault; fault != "" {
			faults = append(faults, fault)
		}
	}
	return faults
}

// advance makes next the release in force, and tells what is news. With asked, it also tells
// what is not. The caller holds looking.
func (l *Leader) advance(ctx context.Context, next *release.Release, asked bool) (err error) {
	old := l.release.Load()
	if next != old && l.publisher != nil {
		err = l.publisher.Publish(ctx, next)
	}
	if next != old && err == nil {
		err = l.apply(next)
	}
	if err := errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	refusal, held := l.loader.Refusal(), l.loader.Held()
	before := *l.refusal.Swap(&refusal)
	if next != old {
		l.tellPlugins(old, next)
	}
	switch {
	case refusal != nil && refusal != before: //nolint:errorlint // the very same error is no news
		l.counts.Reloaded(false)
		l.node.Log.Error("not reloaded; the last good schedules keep running", "event", "reload", "ok", false, "error", refusal)
	case refusal != nil || slices.Contains(held, release.Main):
	case next.Config != old.Config || before != nil:
		l.counts.Reloaded(true)
		l.node.TellDifference(old.Config, next.Config)
	}
	if l.publisher != nil {
		l.publisher.Report(ctx, refusal, held, asked)
	}
	if !slices.Contains(held, release.Main) { // else the schedules on disk may well name them
		l.tellUnnamed()
	}
	return nil
}
