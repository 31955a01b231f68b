// Package node is one process of wasched: its log, its port, its compiled plugins and its
// runner, and a [Leader] for as long as it decides what is due.
//
// A single machine ([Alone]) is a node that always leads, whose releases come from its own
// files and whose tickets stay at home. Package cluster adds what it takes to be one of several.
package node

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/console"
	"github.com/wasched/wasched/internal/logging"
	"github.com/wasched/wasched/internal/metrics"
	"github.com/wasched/wasched/internal/release"
	"github.com/wasched/wasched/internal/runner"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/internal/web"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// Options says what a node runs, and how it is seen.
type Options struct {
	Project release.Project
	Log     *logging.Log
	// Web serves the console, the API and the metrics, if it has an address.
	Web web.Options
	// Rehearse gives it a clock that can be moved, and records that are thrown away.
	Rehearse  bool
	Restraint runner.Restraint
}

// Node is what a process has whether or not it leads.
type Node struct {
	Log    *slog.Logger
	Cache  *release.Cache
	Runner *runner.Runner

	options Options
	ballast []byte         // never touched, so it counts as live heap but takes no memory
	lull    *time.Timer    // collects garbage between bursts of runs
	web     *web.Server    // nil without an address
	source  console.Source // set by Serve

	file   atomic.Pointer[config.File] // of the latest release in use
	leader atomic.Pointer[Leader]      // nil unless it leads
}

// New returns a node that has no release yet. The caller closes it.
func New(o Options) *Node {
	o.Project.Tmp = filepath.Join(o.Project.State, "tmp") // where no grant reaches
	n := &Node{Log: o.Log.Logger(), Cache: release.NewCache(o.Project), Runner: runner.New(o.Project), options: o}
	n.ballast, n.lull = make([]byte, headroom), time.AfterFunc(lullAfter, collectEarly)
	if o.Rehearse {
		n.Log = slog.New(shifted{n.Log.Handler(), n})
	}
	n.file.Store(&config.File{Path: o.Project.Config, Zone: time.UTC})
	n.Runner.Restraint = o.Restraint
	n.Runner.Hear = func(run *scheduler.Run, line journal.Line) {
		run.Log(line)
		logging.Output(n.Log, run, line)
	}
	for _, warning := range n.Cache.Warnings() {
		n.Log.Warn(warning)
	}
	return n
}

// Use makes r the release that the node shows.
func (n *Node) Use(r *release.Release) {
	if n.file.Swap(r.Config) == r.Config {
		return
	}
	width := 0
	for _, job := range r.Config.Jobs {
		width = max(width, logging.Width(job.Name))
	}
	n.options.Log.Align(width)
	shrinkSoon(len(r.Config.Jobs))
}

// Busy is told of each run, so that garbage is collected between them.
func (n *Node) Busy() { n.lull.Reset(lullAfter) }

// Leader returns nil unless the node leads.
func (n *Node) Leader() *Leader { return n.leader.Load() }

// Reload has a leader read its files again now, and say what it finds.
func (n *Node) Reload() {
	l := n.Leader()
	if l == nil {
		n.Log.Info("nothing to reload: only the leader's files count")
		return
	}
	l.reload.Store(true)
	l.loader.Wake()
}

// Listen takes the port, if there is to be one. The token is kept in folder.
func (n *Node) Listen(folder string) (err error) {
	if n.options.Web.Address != "" {
		n.web, err = web.Listen(n.options.Web, folder, n.Log)
	}
	return err
}

// Serve answers on the port until Close, and so also while the node waits for its last runs.
// It fills in the source's File.
func (n *Node) Serve(source console.Source) {
	source.File = n.file.Load
	n.source = source
	if n.web == nil {
		return
	}
	// Only a leader tells of jobs, so a sum over all nodes counts each run once.
	process := metrics.ProcessHandler()
	n.web.Serve(web.Site{Source: source, Metrics: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if l := n.Leader(); l != nil {
			l.scrape.ServeHTTP(w, r)
		} else {
			process.ServeHTTP(w, r)
		}
	})})
}

// health is the one judgement of the node, which its port, its socket and its metrics all give.
func (n *Node) health() error { return n.source.Health() }

// SignInLink returns a link to the console that has the token in it, or nothing if
// the node does not listen.
func (n *Node) SignInLink() string {
	if n.web == nil {
		return ""
	}
	return n.web.SignInLink()
}

// Stopping tells the log how many runs a stop waits for, if any.
func (n *Node) Stopping(running int) {
	if running > 0 {
		n.Log.Info(fmt.Sprintf("stopping: waiting for %s; signal again to cancel", spell.Count(running, "run")))
	}
}

// Close gives up the port and the plugins.
func (n *Node) Close() {
	if n.web != nil {
		n.web.Close()
	}
	n.Runner.Close()
	n.Cache.Close()
	n.lull.Stop()
}

// shifted stamps a rehearsal's log with the moved clock.
type shifted struct {
	slog.Handler
	node *Node
}

func (h shifted) Handle(ctx context.Context, r slog.Record) error {
	if l := h.node.Leader(); l != nil {
		r.Time = r.Time.Add(l.Operator.Shift())
	}
	return h.Handler.Handle(ctx, r)
}

func (h shifted) WithAttrs(attrs []slog.Attr) slog.Handler {
	return shifted{h.Handler.WithAttrs(attrs), h.node}
}
