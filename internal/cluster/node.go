package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/logging"
	"github.com/wasched/wasched/internal/postgres"
	"github.com/wasched/wasched/internal/project"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/internal/sweep"
	"github.com/wasched/wasched/internal/web"
)

// Options says what a node is.
type Options struct {
	Database string // its URL
	Name     string
	Queues   []string
	// Leads says that the project's files are there, so the node may lead. Without them the
	// project only says where relative paths start, and what no grant may expose.
	Leads   bool
	Project project.Project
	Log     *logging.Log
	Web     web.Options
}

// Node is one process of a cluster.
type Node struct {
	options  Options
	log      *slog.Logger
	zone     string // for a cluster that has none yet
	db       *postgres.DB
	session  *session
	signals  signals
	sandbox  *project.Sandbox
	sweeper  *sweep.Sweeper
	library  *library
	reporter *reporter
	service  *api.Client
	web      *web.Server // nil without an address

	release atomic.Pointer[release] // the latest that is ready to run here
	term    atomic.Pointer[term]    // nil unless it leads
	baffled atomic.Bool             // it cannot read the latest release, and takes no runs

	reloads, campaigned, hired signal

	// Three stages of stopping: it takes no more work, waits no longer for runs, and is gone.
	drain         context.CancelFunc
	patience      context.Context
	giveUp        context.CancelCauseFunc
	alive         context.Context
	die           context.CancelFunc
	leading, work sync.WaitGroup
	services      sync.WaitGroup
}

// Start joins the cluster. It returns once the node takes runs, or ctx ends; from then
// on only Stop ends it.
func Start(ctx context.Context, o Options) (_ *Node, err error) {
	n := &Node{
		options: o, log: o.Log.Logger(), signals: newSignals(),
		reloads: newSignal(), campaigned: newSignal(), hired: newSignal(),
	}
	if o.Leads {
		if n.zone, err = checkFiles(o.Project); err != nil {
			return nil, err
		}
	}
	if n.db, err = postgres.Open(ctx, o.Database); err != nil {
		return nil, err
	}
	n.sandbox, n.sweeper = o.Project.Sandbox(), sweep.Start()
	n.alive, n.die = context.WithCancel(context.Background())
	n.patience, n.giveUp = context.WithCancelCause(n.alive)
	taking, drain := context.WithCancel(n.alive)
	n.drain = drain
	defer func() {
		if err != nil {
			n.close()
		}
	}()
	n.session = &session{db: n.db, log: n.log, name: o.Name, queues: o.Queues, leads: o.Leads}
	n.library = &library{db: n.db, path: o.Project.Config, runtime: n.sandbox.Runtime, releases: map[int64]*release{}, plugins: map[string]compiled{}}
	n.reporter = &reporter{node: n, work: newSignal(), runs: map[int64]*localRun{}}
	n.service = View{n.db, o.Project.Config}.client(n.term.Load)
	if err := n.session.sockets.track(n.db); err != nil {
		return nil, err
	}
	if err := n.listen(); err != nil {
		return nil, err
	}
	if err := n.db.Migrate(ctx, postgres.Upgrade{}); err != nil {
		return nil, err
	}
	if err := n.session.join(ctx); err != nil {
		return nil, fmt.Errorf("join the cluster: %w", err)
	}

	n.services.Go(func() { n.session.keepAlive(n.alive) })
	n.services.Go(func() { n.signals.listen(n.alive, n.db) })
	n.services.Go(func() { n.reporter.run(n.alive) })
	n.services.Go(func() { n.reporter.heed(n.alive) })
	n.serve()
	if o.Leads {
		// First, so that a file which was edited while the node was down applies before any run.
		n.leading.Go(func() { n.campaign(taking) })
		n.campaigned.await(ctx)
	} else if n.session.standing.Load().release == 0 {
		n.log.Info(`waiting for schedules: they come from a node that is started with "wasched run --database"`)
	}
	n.work.Go(func() { n.takeRuns(taking) })
	if n.hired.await(ctx); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	jobs := len(n.release.Load().file.Jobs)
	n.log.Info(fmt.Sprintf("ready: node %s takes the queue %s; the cluster has %s", o.Name, strings.Join(o.Queues, " and "), spell.Count(jobs, "job")),
		"event", "ready", "jobs", jobs, "node", o.Name)
	return n, nil
}

// checkFiles refuses at once a file that could never be published, and returns the name
// of this machine's zone. Folders are not checked: they may be on other nodes.
func checkFiles(p project.Project) (zone string, err error) {
	local := config.NewJob("").Zone
	if _, err := config.LoadIn(p.Config, local); err != nil {
		return "", err
	}
	if local.String() != "Local" {
		return local.String(), nil
	}
	now := time.Now().In(local)
	if _, offset := now.Zone(); offset == 0 {
		if _, change := now.ZoneBounds(); change.IsZero() {
			return "UTC", nil
		}
	}
	return "", errors.New("this machine's time zone has no name that other nodes could use: set TZ, as in TZ=Europe/Berlin")
}

// Reload has a leader read its files again, and publish them even if they seem older
// than the cluster's.
func (n *Node) Reload() {
	if n.term.Load() == nil {
		n.log.Info("nothing to reload: only the leader's files count")
		return
	}
	n.reloads.raise()
}

// Interrupt cancels this node's runs, so that Stop need not wait for them.
func (n *Node) Interrupt() {
	n.drain()
	n.giveUp(errInterrupted)
}

// Stop hands the lead on, and waits for this node's runs until their budgets or ctx end.
// Those that it does not wait for are lost.
func (n *Node) Stop(ctx context.Context) error {
	n.drain()
	if running, _ := n.reporter.load(); running > 0 {
		n.log.Info(fmt.Sprintf("stopping: waiting for %s; signal again to cancel", spell.Count(running, "run")))
	}
	defer context.AfterFunc(ctx, func() { n.giveUp(errAbandoned) })()
	n.leading.Wait()
	n.reporter.settle(func() bool { return true })
	_, unsettled := n.reporter.load()
	n.close()
	if unsettled > 0 {
		return fmt.Errorf("the database did not take the outcome of %s, which will count as lost", spell.Count(unsettled, "run"))
	}
	n.log.Info("stopped")
	return nil
}

func (n *Node) close() {
	if n.web != nil {
		n.web.Close()
	}
	n.drain()
	n.leading.Wait()
	// River's goodbye needs the database, which may be away.
	defer time.AfterFunc(askWithin/2, n.die).Stop()
	n.work.Wait()
	n.die()
	n.services.Wait()
	n.sandbox.Close()
	n.sweeper.Close()
	go n.db.Close() // likewise: it waits for connections that may hang
}
