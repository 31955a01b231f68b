package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/wasched/wasched/internal/notify"
	"github.com/wasched/wasched/internal/postgres"
	"github.com/wasched/wasched/internal/watch"
	"github.com/wasched/wasched/scheduler"
)

// term is what the rest of a node can see of its time as the leader.
type term struct {
	scheduler *scheduler.Scheduler
	api       http.Handler
	metrics   http.Handler // nil unless the node listens
}

// campaign leads whenever nobody else does, until ctx ends.
func (n *Node) campaign(ctx context.Context) {
	var conn *pgx.Conn
	for first := true; first || sleep(ctx, retryEvery); first = false {
		writer := n.stand(ctx, &conn)
		if writer == nil {
			n.campaigned.raise()
			continue
		}
		err := n.lead(ctx, writer, first)
		writer.Close()
		n.campaigned.raise()
		switch {
		case ctx.Err() != nil:
		case errors.Is(err, errUnreadable):
			n.log.Warn("cannot lead until this node's file is edited, or the cluster's can be read", "event", "leader", "leading", false)
			sleep(ctx, deadAfter)
		default:
			if errors.Is(err, errLeaseEnded) {
				err = errors.New("it lost contact with the database")
			}
			n.log.Warn("no longer the leader", "event", "leader", "leading", false, "error", err)
			sleep(ctx, beatEvery) // others go first
		}
	}
	if conn != nil {
		conn.Close(ctx)
	}
}

// stand tries once for the leader's lock. The session reports a database that is away.
func (n *Node) stand(ctx context.Context, conn **pgx.Conn) *postgres.Writer {
	ctx, cancel := context.WithTimeout(ctx, askWithin)
	defer cancel()
	var err error
	if *conn == nil || (*conn).IsClosed() {
		if *conn, err = n.db.Connect(ctx, fmt.Sprint("wasched leader ", n.session.id)); err != nil {
			return nil
		}
	}
	if n.session.contact().Err() != nil {
		return nil
	}
	writer, err := n.db.Lead(ctx, *conn)
	if writer == nil && err == nil {
		// A leader that froze in the middle of a statement is not idle, and no timeout would end it.
		_, _ = (*conn).Exec(ctx, `SELECT pg_terminate_backend(pid) FROM leader JOIN nodes USING (session)
			WHERE seen < clock_timestamp() - $1::interval`, deadAfter)
	}
	return writer
}

// lead runs the scheduler until the node stops or is deposed. A fresh leader has
// just been started, so its jobs' @start applies.
func (n *Node) lead(stop context.Context, writer *postgres.Writer, fresh bool) error {
	// Writes go on a little longer than all else, to commit what is known.
	writing, depose := context.WithCancelCause(n.session.contact())
	defer depose(nil)
	ctx, end := context.WithCancel(writing)
	planning, endPlanning := context.WithCancel(ctx)
	defer context.AfterFunc(stop, endPlanning)()
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer end()
	tasks.Go(func() {
		if err := n.awaitDeposal(ctx, writer); err != nil {
			depose(err)
		}
	})
	tasks.Go(func() { // a long compile must not leave the connection idle
		for sleep(ctx, 2*beatEvery) {
			_ = writer.Use(ctx, func(conn *pgx.Conn) error { // a failure deposes
				ctx, cancel := context.WithTimeout(writing, askWithin)
				defer cancel()
				return conn.Ping(ctx)
			})
		}
	})

	n.reloads.lower() // a SIGHUP that an earlier term did not get to must not roll the cluster back
	watcher := watch.Start(n.options.Project.Config, n.options.Project.Plugins)
	defer watcher.Close()
	p, err := n.newPublisher(planning, writer, fresh)
	if err != nil {
		return err
	}
	d, err := newDispatcher(writing, n, writer)
	if err != nil {
		return err
	}
	defer close(d.left)
	l := &leadership{Node: n, publisher: p, dispatcher: d}
	if err := l.start(planning, fresh); err != nil {
		return err
	}
	tasks.Go(func() { d.collect(ctx) })
	tasks.Go(func() { d.unblock(ctx) })
	tasks.Go(func() { d.supervise(ctx, l.scheduler) })
	tasks.Go(func() { n.serveRequests(ctx, d, l.api) })
	tasks.Go(func() {
		(&notify.Notifier{Outbox: scheduler.Operate(l.scheduler), File: l.file.Load, Log: n.log}).Run(ctx)
	})
	tasks.Go(func() { l.follow(planning, watcher) })

	n.term.Store(&l.term)
	n.campaigned.raise()
	<-planning.Done()
	scheduler.Operate(l.scheduler).Drain()
	d.seeOut(ctx)
	end()
	n.term.Store(nil)
	patience, cancel := context.WithTimeout(writing, askWithin)
	defer cancel()
	return cmp.Or(context.Cause(writing), l.scheduler.Leave(patience))
}

// awaitDeposal says why this node no longer leads, or returns nil when ctx ends. It asks the
// heartbeat too, since a statement on a connection that was silently dropped only hangs.
func (n *Node) awaitDeposal(ctx context.Context, writer *postgres.Writer) error {
	for elected := time.Now(); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-writer.Deposed():
			return errors.New("its connection to the database failed")
		case <-time.After(retryEvery):
		}
		if s := n.session.standing.Load(); s.asked.After(elected) && s.leader != n.session.id {
			return errors.New("the database has ended its connection")
		}
	}
}

// seeOut keeps a leader that is stopping, and has no successor, until its own runs have
// ended. Otherwise they would count as running for as long as the cluster is down.
func (d *dispatcher) seeOut(ctx context.Context) {
	alone := false
	d.reporter.settle(func() bool {
		return d.use(ctx, func(ctx context.Context, conn *pgx.Conn) error {
			return conn.QueryRow(ctx, `SELECT NOT EXISTS (SELECT FROM working_nodes WHERE leads AND workers > 0 AND session <> $1)`, d.session.id).Scan(&alone)
		}) == nil && alone
	})
	if alone {
		d.gather(ctx)
		sleep(ctx, settleEvery) // for the scheduler to hear of them; what it does not is left to the next leader
	}
}

// newPublisher leaves the first look at the files for later if it can, since compiling
// them would hold up a takeover.
func (n *Node) newPublisher(ctx context.Context, writer *postgres.Writer, fresh bool) (*publisher, error) {
	current := n.release.Load()
	id, err := n.latestRelease(ctx)
	if err != nil {
		return nil, err
	}
	if current == nil || current.id != id {
		current, err = fetchRelease(ctx, n.db, 0, n.options.Project.Config)
	}
	if errors.Is(err, errNoRelease) {
		current, err = &release{zone: n.zone}, nil
	}
	if current == nil {
		return nil, err
	}
	p := &publisher{Node: n, writer: writer, current: current, wanted: *current, weighed: map[string]bool{}, held: map[string]string{}}
	if !fresh && current.file != nil {
		return p, nil
	}
	// A newer file may replace one that cannot be read, or nothing could mend the cluster.
	_, failure := p.look(ctx, false)
	if p.current.file == nil {
		return nil, cmp.Or(errors.Join(err, failure), errNoRelease)
	}
	return p, failure
}
