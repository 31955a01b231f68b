package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/wasched/wasched/internal/postgres"
	"github.com/wasched/wasched/scheduler"
)

var errLeaseEnded = errors.New("the node lost contact with the database, and stopped the run")

// session is one process's membership of the cluster.
type session struct {
	db      *postgres.DB
	log     *slog.Logger
	id      int32
	name    string
	queues  []string
	leads   bool
	started time.Time
	offered atomic.Pointer[scheduler.Limits] // its workers for each queue, and its memory

	sockets sockets
	conn    *pgx.Conn   // holds its lock; belongs to beat
	failing atomic.Bool // the last heartbeat was not answered
	heard   atomic.Pointer[heard]
	clock   atomic.Pointer[reading]

	mu      sync.Mutex
	current *lease
}

// heard is how the cluster stood at the last heartbeat.
type heard struct {
	asked   time.Time // by our clock
	release int64
	leader  int32 // its session, or 0
	problem string
}

// reading is the database's clock at a moment of our monotonic one.
type reading struct{ theirs, ours time.Time }

// lease is a stretch of unbroken contact with the database.
type lease struct {
	ctx   context.Context // ends with it
	end   context.CancelCauseFunc
	until time.Time
	timer *time.Timer
}

// newSession returns one that has yet to join, and so has no lease.
func newSession(db *postgres.DB, log *slog.Logger, name string, queues []string, leads bool) *session {
	s := &session{db: db, log: log, name: name, queues: queues, leads: leads}
	s.offered.Store(&scheduler.Limits{})
	s.heard.Store(&heard{})
	s.renew(time.Time{})
	return s
}

func (s *session) join(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, writeLimit)
	defer cancel()
	var twin bool
	err := s.db.Pool.QueryRow(ctx, `SELECT nextval('nodes_session_seq'), clock_timestamp(), EXISTS (SELECT FROM working_nodes WHERE name = $1)`, s.name).
		Scan(&s.id, &s.started, &twin)
	if err != nil {
		return err
	}
	if twin {
		s.log.Warn(fmt.Sprintf("another node is called %s too, so records will not tell them apart: name this one with --node", s.name))
	}
	for err = s.beat(ctx); pgconn.Timeout(err) && ctx.Err() == nil; { // a slow start is no reason to give up
		err = s.beat(ctx)
	}
	return err
}

// now goes by the database's clock, whatever is done to this machine's.
func (s *session) now() time.Time {
	r := s.clock.Load()
	return r.theirs.Add(time.Since(r.ours))
}

// keepAlive beats until ctx ends, and then leaves the cluster.
func (s *session) keepAlive(ctx context.Context) {
	for pause := beatEvery; sleep(ctx, pause); {
		err := s.beat(ctx)
		failedBefore := s.failing.Swap(err != nil)
		pause = beatEvery
		switch {
		case ctx.Err() != nil:
		case err != nil:
			pause = retryEvery
			s.sockets.close()
			if !failedBefore {
				s.log.Error(fmt.Sprintf("cannot reach the database; nothing starts here, and runs are stopped after %s", leaseFor), "error", err)
			}
		case failedBefore:
			s.log.Info("the database can be reached again")
		}
	}
	s.leave()
}

func (s *session) leave() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	// The rows of dead nodes of this name go too, or `nodes` would show them again. If this
	// fails, the node is taken for dead.
	_, _ = s.db.Pool.Exec(ctx, `DELETE FROM nodes WHERE session = $1 OR name = $2 AND seen < clock_timestamp() - $3::interval`, s.id, s.name, deadAfter)
	if s.conn != nil {
		s.conn.Close(ctx)
	}
}

func (s *session) beat(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*beatEvery)
	defer cancel()
	if s.conn == nil || s.conn.IsClosed() {
		if s.conn, err = s.db.Connect(ctx, fmt.Sprint("wasched node ", s.id)); err != nil {
			return err
		}
		// Shared, since the server may not know yet that our last connection is dead.
		if _, err := s.conn.Exec(ctx, `SELECT pg_advisory_lock_shared($1, $2)`, postgres.LockClass+1, s.id); err != nil {
			return errors.Join(err, s.conn.Close(ctx))
		}
	}
	var (
		now  heard
		seen time.Time
	)
	sent, offered := time.Now(), s.offered.Load()
	err = s.conn.QueryRow(ctx, `
		INSERT INTO nodes (session, name, queues, workers, memory, leads, started, seen) VALUES ($1, $2, $3, $4, $5, $6, $7, clock_timestamp())
		ON CONFLICT (session) DO UPDATE SET workers = excluded.workers, memory = excluded.memory, seen = excluded.seen
		RETURNING seen, (SELECT coalesce(max(id), 0) FROM releases), (SELECT coalesce(max(session), 0) FROM leader), (SELECT text FROM problem)`,
		s.id, s.name, s.queues, offered.Workers, offered.Memory, s.leads, s.started).Scan(&seen, &now.release, &now.leader, &now.problem)
	if err != nil {
		return err
	}
	now.asked = sent
	s.heard.Store(&now)
	s.setClock(seen, sent, time.Now())
	s.renew(sent.Add(leaseFor))
	return nil
}

// offer tells the leader what this node has room for.
func (s *session) offer(ctx context.Context, limits scheduler.Limits) {
	s.offered.Store(&limits)
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	// If this fails, the next heartbeat says the same.
	_, _ = s.db.Pool.Exec(ctx, `WITH told AS (UPDATE nodes SET workers = $2, memory = $3 WHERE session = $1) SELECT pg_notify('wasched', $4)`,
		s.id, limits.Workers, limits.Memory, newCapacity)
}

// awaitDeposal says why this node no longer leads, or returns nil when ctx ends. It asks the
// heartbeat too, since a statement on a connection that was silently dropped only hangs.
func (s *session) awaitDeposal(ctx context.Context, writer *postgres.Writer) error {
	for elected := time.Now(); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-writer.Deposed():
			return errors.New("its connection to the database failed")
		case <-time.After(retryEvery):
		}
		if h := s.heard.Load(); h.asked.After(elected) && h.leader != s.id {
			return errors.New("the database has ended its connection")
		}
	}
}

// setClock takes a reading that was made between two moments of ours. It moves the
// clock no further than that proves necessary, so a slow answer does not shake it.
func (s *session) setClock(theirs, sent, answered time.Time) {
	ours := answered // never ahead, so that nothing starts early
	if r := s.clock.Load(); r != nil {
		if ours = r.ours.Add(theirs.Sub(r.theirs)); ours.Before(sent) {
			ours = sent
		} else if ours.After(answered) {
			ours = answered
		}
	}
	s.clock.Store(&reading{theirs, ours})
}

func (s *session) renew(until time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.current; l != nil && l.holds() && l.timer.Stop() {
		l.until = until
		l.timer.Reset(time.Until(until))
		return
	}
	l := &lease{until: until}
	l.ctx, l.end = context.WithCancelCause(context.Background())
	l.timer = time.AfterFunc(time.Until(until), func() { l.end(errLeaseEnded) })
	s.current = l
}

// holds reports whether the lease goes on, and ends it if its time is up. The timer alone will
// not do: it is late in a process that has just been thawed, and stands still during suspend.
func (l *lease) holds() bool {
	if now := time.Now(); now.After(l.until) || now.Round(0).After(l.until.Round(0)) {
		l.end(errLeaseEnded)
	}
	return l.ctx.Err() == nil
}

// lease returns a context that ends with the current lease, or has ended.
func (s *session) lease() context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current.holds()
	return s.current.ctx
}

// sockets are a node's connections to the database. When the heartbeat's fails, all
// are closed: one that was silently dropped would cost whoever takes it a whole timeout.
type sockets struct{ open sync.Map }

type socket struct {
	net.Conn
	all *sockets
}

// track gives db a pool whose connections, and those of [postgres.DB.Connect], are in s.
func (s *sockets) track(db *postgres.DB) error {
	config := db.Pool.Config()
	dial := config.ConnConfig.DialFunc
	config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		s.open.Store(conn, nil)
		return socket{conn, s}, nil
	}
	config.PingTimeout = askWithin // for one that was dropped alone, while it was idle
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err == nil {
		db.Close()
		db.Pool = pool
	}
	return err
}

func (s socket) Close() error {
	s.all.open.Delete(s.Conn)
	return s.Conn.Close()
}

func (s *sockets) close() {
	for conn := range s.open.Range {
		_ = socket{conn.(net.Conn), s}.Close()
	}
}
