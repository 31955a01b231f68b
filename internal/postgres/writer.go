package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/wasched/wasched/internal/logcap"
	"github.com/wasched/wasched/scheduler/journal"
)

// ErrDeposed is in every error of a [Writer] that no longer leads.
var ErrDeposed = errors.New("this node no longer leads")

var errOvertaken = errors.New("the journal is not at the revision where this node left it")

// Writer is the leader's journal. It is safe for concurrent use.
//
// Two things fence it. It writes only on the connection that holds the lock, and
// each commit advances meta.revision only from the value that it last saw. When
// either fails, it is deposed for good. A context that ends in the middle of a
// statement costs the connection, and so deposes it too.
type Writer struct {
	reader           // needs no lead, and goes through the pool
	socket  net.Conn // conn's, which may be closed without mu
	deposed chan struct{}
	once    sync.Once

	mu       sync.Mutex
	conn     *pgx.Conn
	revision int64
	logs     *logcap.Ledger // nil until a transaction has read it, and after one has failed
}

type reader interface {
	History(context.Context, journal.Query) ([]journal.Record, error)
	Log(ctx context.Context, run int64, skip int) ([]journal.Line, error)
	journal.ValueReader
	journal.DataReader
}

var _ journal.Journal = (*Writer)(nil)

// Lead tries to take the leader's lock on conn, and returns nil, nil if another has
// it. A Writer owns conn, and the caller keeps it from idling out, through [Writer.Use].
// After an error conn is closed, for it might hold the lock.
func (db *DB) Lead(ctx context.Context, conn *pgx.Conn) (*Writer, error) {
	var locked bool
	err := conn.QueryRow(ctx, `SELECT pg_try_advisory_lock($1, $2)`, lockClass, lockLeader).Scan(&locked)
	if err == nil && !locked {
		return nil, nil
	}
	w := &Writer{reader: db, socket: conn.PgConn().Conn(), deposed: make(chan struct{}), conn: conn}
	if err == nil {
		// A statement of its own, to see all that was committed before the lock came free.
		err = conn.QueryRow(ctx, `SELECT revision FROM meta`).Scan(&w.revision)
	}
	if err != nil {
		w.Close()
		return nil, fmt.Errorf("cannot take the lead: %w", err)
	}
	return w, nil
}

// Use lends out the connection. f must not call Load, Commit, CommitWith, Use or Close.
func (w *Writer) Use(ctx context.Context, f func(*pgx.Conn) error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	select {
	case <-w.deposed:
		return ErrDeposed
	default:
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	err := f(w.conn)
	if !w.conn.IsClosed() && !errors.Is(err, errOvertaken) {
		return err
	}
	w.depose()
	if err == nil {
		return nil // the work was done, and must not be reported as failed
	}
	return fmt.Errorf("%w: %w", ErrDeposed, err)
}

// Load implements [journal.Journal].
func (w *Writer) Load(ctx context.Context) (s journal.Snapshot, err error) {
	err = w.Use(ctx, func(conn *pgx.Conn) error {
		var revision int64
		if s, revision, err = load(ctx, conn); err == nil && revision != w.revision {
			return errOvertaken
		}
		return err
	})
	return s, err
}

// Commit implements [journal.Journal].
func (w *Writer) Commit(ctx context.Context, b journal.Batch) error { return w.CommitWith(ctx, b, nil) }

// CommitWith applies b and then calls also, unless that is nil, in one transaction.
// There the planner avoids scans and sorts wherever an index will do.
// If the server's disk is full, it deletes half of the old logs and tries once more.
func (w *Writer) CommitWith(ctx context.Context, b journal.Batch, also func(pgx.Tx) error) error {
	commit := func(tx pgx.Tx, first *pgx.Batch) error {
		if err := apply(ctx, tx, first, &b, w.logs); err != nil || also == nil {
			return err
		}
		return also(tx)
	}
	err := w.transact(ctx, b.LastRun, commit)
	if hasCode(err, diskFull) && w.halveLogs(ctx) == nil {
		return w.transact(ctx, b.LastRun, commit)
	}
	return err
}

func (w *Writer) halveLogs(ctx context.Context) error {
	err := w.transact(ctx, 0, func(tx pgx.Tx, first *pgx.Batch) error {
		if err := send(ctx, tx, first); err != nil {
			return err
		}
		return trimLogs(ctx, tx, w.logs, w.logs.Size()/2)
	})
	if err != nil {
		return err
	}
	return w.Use(ctx, func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `VACUUM logs`)
		return err
	})
}

// transact runs f in a fenced transaction. f must send first, which holds the
// fence, and may add to it to save a round trip.
func (w *Writer) transact(ctx context.Context, lastRun int64, f func(tx pgx.Tx, first *pgx.Batch) error) error {
	return w.Use(ctx, func(conn *pgx.Conn) error {
		first := byIndex()
		first.Queue(`UPDATE meta SET revision = revision + 1, last_run = greatest(last_run, $2) WHERE revision = $1`,
			w.revision, lastRun).Exec(func(tag pgconn.CommandTag) error {
			if tag.RowsAffected() != 1 {
				return errOvertaken
			}
			return nil
		})
		if w.logs == nil {
			w.logs = new(logcap.Ledger)
			queueCountLogs(first, w.logs)
		}
		if err := pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error { return f(tx, first) }); err != nil {
			w.logs = nil
			return err
		}
		w.revision++
		return nil
	})
}

// Deposed is closed once a call finds the connection dead or the revision moved, and by Close.
func (w *Writer) Deposed() <-chan struct{} { return w.deposed }

// depose cuts the connection, so that the lock passes on and a call in progress ends.
func (w *Writer) depose() {
	w.once.Do(func() {
		close(w.deposed)
		_ = w.socket.Close()
	})
}

// Close gives up the lead and the connection. It does not wait for a server that is silent.
func (w *Writer) Close() {
	if !w.mu.TryLock() {
		w.depose()
		w.mu.Lock()
	}
	defer w.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = w.conn.Close(ctx)
	w.depose()
}
