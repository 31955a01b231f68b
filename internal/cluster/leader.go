package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/wasched/wasched/internal/node"
	"github.com/wasched/wasched/internal/postgres"
	"github.com/wasched/wasched/internal/release"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler"
)

// campaign leads whenever nobody else does, until ctx ends.
func (m *Member) campaign(ctx context.Context) {
	var conn *pgx.Conn
	for first := true; first || sleep(ctx, retryEvery); first = false {
		writer := m.tryLock(ctx, &conn)
		if writer == nil {
			m.campaigned.raise()
			continue
		}
		err := m.lead(ctx, writer, first)
		writer.Close()
		m.campaigned.raise()
		switch {
		case ctx.Err() != nil:
		case errors.Is(err, errUnreadable):
			m.Log.Warn("cannot lead until this node's file is edited, or the cluster's can be read", "event", "leader", "leading", false)
			sleep(ctx, deadAfter)
		default:
			if errors.Is(err, errLeaseEnded) {
				err = errors.New("it lost contact with the database")
			}
			m.Log.Warn("no longer the leader", "event", "leader", "leading", false, "error", err)
			sleep(ctx, beatEvery) // others go first
		}
	}
	if conn != nil {
		conn.Close(ctx)
	}
}

// tryLock tries once for the leader's lock. The session reports a database that is away.
func (m *Member) tryLock(ctx context.Context, conn **pgx.Conn) *postgres.Writer {
	ctx, cancel := context.WithTimeout(ctx, askWithin)
	defer cancel()
	var err error
	if *conn == nil || (*conn).IsClosed() {
		if *conn, err = m.db.Connect(ctx, fmt.Sprint("wasched leader ", m.session.id)); err != nil {
			return nil
		}
	}
	if m.session.lease().Err() != nil {
		return nil
	}
	writer, err := m.db.Lead(ctx, *conn)
	if writer == nil && err == nil {
		// A leader that froze in the middle of a statement is not idle, and no timeout would end it.
		_, _ = (*conn).Exec(ctx, `SELECT pg_terminate_backend(pid) FROM leader JOIN nodes USING (session)
			WHERE seen < clock_timestamp() - $1::interval`, deadAfter)
	}
	return writer
}

// lead runs the scheduler until the node stops or is deposed. A fresh leader has
// just been started, so its jobs' @start applies.
func (m *Member) lead(stop context.Context, writer *postgres.Writer, fresh bool) error {
	// A term ends in stages: first the planning, then its tasks, and last the writes that
	// commit what is known.
	writing, depose := context.WithCancelCause(m.session.lease())
	defer depose(nil)
	ctx, end := context.WithCancel(writing)
	planning, endPlanning := context.WithCancel(ctx)
	defer context.AfterFunc(stop, endPlanning)()
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer end()
	conn := leaderConn{writer, writing}
	tasks.Go(func() {
		if err := m.session.awaitDeposal(ctx, writer); err != nil {
			depose(err)
		}
	})
	tasks.Go(func() { conn.keepBusy(ctx) })

	loader := release.NewLoader(m.options.Project, m.Cache)
	defer loader.Watch()()
	p := newPublisher(conn, m.releases, m.session, m.options.Project, m.Log)
	loader.Gate = p.admit
	first, err := p.firstRelease(planning, loader, m.zone, fresh)
	if err != nil {
		return err
	}
	d, err := newDispatcher(conn, m.db, m.session.now, m.trouble)
	if err != nil {
		return err
	}
	defer close(d.left)
	l, err := m.Lead(node.LeaderOptions{
		Scheduler: scheduler.Options{Journal: writer, Remote: d, Takeover: !fresh, Now: m.session.now},
		Loader:    loader, Release: first, Place: d.place, Publisher: p,
	})
	if err != nil {
		return err
	}
	defer m.Resign()
	s := &supervisor{dispatcher: d, db: m.db, log: m.Log, trouble: m.trouble, operator: l.Operator, vacant: map[string]*vacancy{}}
	if _, err := s.countMachines(planning); err != nil {
		return err
	}
	m.Log.Info("leading the cluster, with "+spell.Count(len(first.Config.Jobs), "job"), "event", "leader", "leading", true)
	l.Scheduler.Start()

	tasks.Go(func() { d.collect(ctx, m.signals[newOutcomes]) })
	tasks.Go(func() { s.run(ctx, m.signals[newCapacity]) })
	tasks.Go(func() { s.unblock(ctx) })
	tasks.Go(func() { serveRequests(ctx, conn, m.db, m.signals[newRequests], l.API) })
	tasks.Go(func() { l.Notify(ctx) })
	tasks.Go(func() { l.Follow(planning) })
	m.campaigned.raise()

	<-planning.Done()
	l.Operator.Drain()
	m.awaitOwnRuns(ctx, d)
	end()
	m.Resign()
	patience, cancel := context.WithTimeout(writing, askWithin)
	defer cancel()
	return cmp.Or(context.Cause(writing), l.Scheduler.Leave(patience))
}

// awaitOwnRuns keeps a leader that is stopping, and has no successor, until its own runs have
// ended. Otherwise they would count as running for as long as the cluster is down.
func (m *Member) awaitOwnRuns(ctx context.Context, d *dispatcher) {
	alone := false
	m.reporter.settle(func() bool {
		return d.conn.use(ctx, func(ctx context.Context, conn *pgx.Conn) error {
			return conn.QueryRow(ctx, `SELECT NOT EXISTS (SELECT FROM working_nodes WHERE leads AND workers > 0 AND session <> $1)`, m.session.id).Scan(&alone)
		}) == nil && alone
	})
	if alone {
		d.gather(ctx)
		sleep(ctx, settleEvery) // for the scheduler to hear of them; what it does not is left to the next leader
	}
}

// leaderConn is the connection that holds the leader's lock, for one term.
type leaderConn struct {
	writer *postgres.Writer
	term   context.Context
}

// use lends the connection. A statement that is cut short would close it, so ctx ends only
// the wait: the statement has until the end of the term.
func (c leaderConn) use(ctx context.Context, f func(context.Context, *pgx.Conn) error) error {
	return c.writer.Use(ctx, func(conn *pgx.Conn) error {
		ctx, cancel := context.WithTimeout(c.term, writeLimit)
		defer cancel()
		return f(ctx, conn)
	})
}

func (c leaderConn) exec(ctx context.Context, sql string, args ...any) error {
	return c.use(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sql, args...)
		return err
	})
}

// keepBusy keeps the server from ending the connection as idle, as it would during a long compile.
func (c leaderConn) keepBusy(ctx context.Context) {
	for sleep(ctx, 2*beatEvery) {
		_ = c.use(ctx, func(ctx context.Context, conn *pgx.Conn) error { // a failure deposes
			ctx, cancel := context.WithTimeout(ctx, askWithin)
			defer cancel()
			return conn.Ping(ctx)
		})
	}
}
