package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/console"
	"github.com/wasched/wasched/internal/node"
	"github.com/wasched/wasched/internal/postgres"
	"github.com/wasched/wasched/internal/release"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

var (
	errInterrupted = errors.New(journal.WhyShutdown)
	errAbandoned   = errors.New("the node stopped without waiting for the run")
)

// Options says what a node is to its cluster.
type Options struct {
	node.Options
	Database string // its URL
	Name     string
	Queues   []string
	// Leads says that the project's files are there, so the node may lead. Without them the
	// project only says where relative paths start, and what no grant may expose.
	Leads bool
}

// Member is a node in a cluster. It joins the parts of this package, which know nothing of it.
type Member struct {
	*node.Node
	options  Options
	zone     string // for a cluster that has none yet
	db       *postgres.DB
	session  *session
	signals  signals
	trouble  *trouble
	releases *releases
	reporter *reporter
	worker   *worker

	campaigned signal // it has tried for the lead, and has it or not

	// It stops in three stages: it takes no more work, waits no longer for its runs, and is gone.
	taking, alive           context.Context
	drain, die              context.CancelFunc
	giveUp                  context.CancelCauseFunc
	leading, work, services sync.WaitGroup
}

// Join starts a node. It returns once that takes runs, or ctx ends; from then on only Stop ends it.
func Join(ctx context.Context, o Options) (_ *Member, err error) {
	m := &Member{options: o, signals: newSignals(), campaigned: newSignal()}
	if o.Leads {
		if m.zone, err = checkFiles(o.Project); err != nil {
			return nil, err
		}
	}
	if m.db, err = postgres.Open(ctx, o.Database); err != nil {
		return nil, err
	}
	m.assemble()
	defer func() {
		if err != nil {
			m.close()
		}
	}()
	if err := m.session.sockets.track(m.db); err != nil {
		return nil, err
	}
	if err := m.serve(); err != nil {
		return nil, err
	}
	if err := m.migrate(ctx); err != nil {
		return nil, err
	}
	if err := m.session.join(ctx); err != nil {
		return nil, fmt.Errorf("join the cluster: %w", err)
	}

	m.services.Go(func() { m.session.keepAlive(m.alive) })
	m.services.Go(func() { m.signals.listen(m.alive, m.db) })
	m.services.Go(func() { m.reporter.run(m.alive) })
	m.services.Go(func() { m.reporter.watchCancels(m.alive, m.signals[newCancels]) })
	if o.Leads {
		m.markFolder()
		// First, so that a file which was edited while the node was down applies before any run.
		m.leading.Go(func() { m.campaign(m.taking) })
		m.campaigned.await(ctx)
	} else if m.session.heard.Load().release == 0 {
		m.Log.Info(`waiting for schedules: they come from a node that is started with "wasched run --database"`)
	}
	m.work.Go(func() { m.worker.run(m.taking, m.signals[newRelease]) })
	m.worker.ready.await(ctx)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	jobs := len(m.worker.release.Load().Config.Jobs)
	m.Log.Info(fmt.Sprintf("ready: node %s takes the queue %s; the cluster has %s", o.Name, strings.Join(o.Queues, " and "), spell.Count(jobs, "job")),
		"event", "ready", "jobs", jobs, "node", o.Name)
	return m, nil
}

// assemble makes the parts, and starts none.
func (m *Member) assemble() {
	o := m.options
	m.Node = node.New(o.Options)
	m.alive, m.die = context.WithCancel(context.Background())
	m.taking, m.drain = context.WithCancel(m.alive)
	m.session = newSession(m.db, m.Log, o.Name, o.Queues, o.Leads)
	m.trouble = &trouble{log: m.Log, explained: func() bool { return m.session.failing.Load() || m.alive.Err() != nil }}
	m.releases = &releases{db: m.db, path: o.Project.Config, cache: m.Cache}
	m.reporter = &reporter{db: m.db, log: m.Log, session: m.session, trouble: m.trouble, work: newSignal(), runs: map[int64]*localRun{}}
	m.worker = &worker{
		node: m.Node, db: m.db, session: m.session, releases: m.releases, reporter: m.reporter, trouble: m.trouble,
		alive: m.alive, ready: newSignal(),
	}
	m.worker.patience, m.giveUp = context.WithCancelCause(m.alive)
}

// serve takes the port, if there is to be one. Questions about jobs go to the leader, a run's too.
func (m *Member) serve() error {
	leader := View{m.db, m.options.Project.Config}.client(m.Leader)
	m.Runner.Now = m.session.now
	m.Runner.Status = func(ctx context.Context, name string) (status scheduler.JobStatus, err error) {
		jobs, err := leader.Jobs(ctx, api.Selection{Names: []string{name}})
		for _, job := range jobs {
			status = scheduler.JobStatus{Name: job.Name, Next: job.Next, LastStatus: job.LastStatus}
		}
		return status, err
	}
	if web := m.options.Web; web.Address != "" && web.TokenFile == "" { // it will make a token there
		if err := os.MkdirAll(m.options.Project.State, 0o700); err != nil {
			return err
		}
	}
	if err := m.Listen(m.options.Project.State); err != nil {
		return err
	}
	m.Serve(console.Source{Service: leader, Problem: m.problem, Health: m.health})
	return nil
}

// migrate brings the tables up to date, once that would leave a cluster that works.
func (m *Member) migrate(ctx context.Context) error {
	return m.db.Migrate(ctx, postgres.Upgrade{
		Check: func(source []byte, zone string) error {
			if _, err := release.ParseIn(m.options.Project.Config, source, zone); err != nil {
				return errors.New(config.Discreet(err))
			}
			return nil
		},
		Waiting: func(nodes []string) {
			m.Log.Warn("waiting to upgrade the database until the nodes of the older wasched have stopped: "+strings.Join(nodes, ", "), "nodes", nodes)
		},
	})
}

// markFolder keeps this project from being run alone by a restart that lacks the database.
func (m *Member) markFolder() {
	p := m.options.Project
	err := os.MkdirAll(p.State, 0o700)
	if err == nil {
		err = os.WriteFile(p.ClusterMark(), []byte("A cluster runs the jobs of this folder.\n"), 0o600)
	}
	if err != nil { // a daemon could not write there either, and would not start
		m.Log.Debug("cannot mark the state folder as a cluster's", "error", err)
	}
}

// checkFiles refuses at once a file that could never be published, and returns the name
// of this machine's zone. Folders are not checked: they may be on other nodes.
func checkFiles(p release.Project) (zone string, err error) {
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

// problem says why the leader's files are not those in force, or returns nil.
func (m *Member) problem() error {
	if text := m.session.heard.Load().problem; text != "" {
		return errors.New(text)
	}
	return nil
}

// health says why this node starts no runs, or returns nil.
func (m *Member) health() error {
	running, _ := m.reporter.count()
	switch l, trouble := m.Leader(), m.trouble.lasting(); {
	case m.taking.Err() != nil:
		return fmt.Errorf("this node is stopping: nothing starts here, and it waits for %s", spell.Count(running, "run"))
	case m.session.lease().Err() != nil:
		return errors.New("this node cannot reach the database")
	case trouble != nil:
		return trouble
	case m.worker.unreadable.Load():
		return errUnreadable
	case m.worker.release.Load() == nil:
		return errors.New("this node is waiting for the cluster's schedules")
	case l != nil:
		return l.Operator.Health()
	case m.session.heard.Load().leader == 0:
		return errors.New("the cluster has no leader")
	}
	return nil
}

// Interrupt cancels this node's runs, so that Stop need not wait for them.
func (m *Member) Interrupt() {
	m.drain()
	m.giveUp(errInterrupted)
}

// Stop hands the lead on, and waits for this node's runs until their budgets or ctx end.
// Those that it does not wait for are lost.
func (m *Member) Stop(ctx context.Context) error {
	m.drain()
	running, _ := m.reporter.count()
	m.Stopping(running)
	defer context.AfterFunc(ctx, func() { m.giveUp(errAbandoned) })()
	m.leading.Wait()
	m.reporter.settle(func() bool { return true })
	_, unsettled := m.reporter.count()
	m.close()
	if unsettled > 0 {
		return fmt.Errorf("the database did not take the outcome of %s, which will count as lost", spell.Count(unsettled, "run"))
	}
	m.Log.Info("stopped")
	return nil
}

func (m *Member) close() {
	m.drain()
	m.leading.Wait()
	// River needs the database to stop in good order, and that may be away.
	defer time.AfterFunc(askWithin/2, m.die).Stop()
	m.work.Wait()
	m.die()
	m.services.Wait()
	m.Close()
	go m.db.Close() // it waits for connections that may hang
}
