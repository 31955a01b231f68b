package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/wasched/wasched/internal/codec"
	"github.com/wasched/wasched/internal/postgres"
	"github.com/wasched/wasched/internal/release"
	"github.com/wasched/wasched/internal/runner"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// dispatcher is the leader's side of the table claims, for one term. It implements
// [scheduler.Remote].
type dispatcher struct {
	conn   leaderConn
	now    func() time.Time
	river  *river.Client[pgx.Tx]
	needed atomic.Pointer[[]Need] // by the release in force
	left   chan struct{}          // closed once the scheduler has let go of its runs

	mu   sync.Mutex
	open map[int64]*openRun // from the claim until the outcome is taken
}

type openRun struct {
	journal.Ticket
	outcome chan journal.Outcome // with room for the one
	ended   bool                 // that has been sent
}

// newDispatcher carries on with the claims of the leader before.
func newDispatcher(conn leaderConn, db *postgres.DB, now func() time.Time, t *trouble) (d *dispatcher, err error) {
	d = &dispatcher{conn: conn, now: now, open: map[int64]*openRun{}, left: make(chan struct{})}
	if d.river, err = newRiver(db, t, river.Config{FetchCooldown: river.FetchCooldownMin}); err != nil {
		return nil, err
	}
	return d, conn.use(conn.term, func(ctx context.Context, conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, `SELECT ticket FROM claims`) // its error comes with the rows
		tickets, err := pgx.CollectRows(rows, scanTicket)
		d.expect(tickets)
		return err
	})
}

func scanTicket(row pgx.CollectableRow) (journal.Ticket, error) {
	var blob []byte
	if err := row.Scan(&blob); err != nil {
		return journal.Ticket{}, err
	}
	return codec.DecodeTicket(blob)
}

// place is a [node.Placement]. The machines of each queue limit its runs, and nothing limits all together.
func (d *dispatcher) place(r *release.Release, jobs []scheduler.Job) scheduler.Limits {
	for i, job := range r.Config.Jobs {
		jobs[i].Executor, jobs[i].Queue = d, queueOf(job)
	}
	d.needed.Store(new(needsOf(r.Config)))
	return scheduler.Limits{Workers: math.MaxInt32}
}

// Adopt implements [scheduler.Remote].
func (d *dispatcher) Adopt(r journal.Record) (journal.Ticket, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if open := d.open[r.Run]; open != nil {
		return open.Ticket, true
	}
	return journal.Ticket{}, false
}

// Dispatch implements [scheduler.Remote].
func (d *dispatcher) Dispatch(_ context.Context, b journal.Batch, tickets []journal.Ticket) error {
	ctx, cancel := context.WithTimeout(d.conn.term, writeLimit)
	defer cancel()
	var ended []int64
	for _, r := range b.Records {
		if r.Status != journal.Running {
			ended = append(ended, r.Run)
		}
	}
	runs, blobs := make([]int64, len(tickets)), make([][]byte, len(tickets))
	for i, t := range tickets {
		runs[i], blobs[i] = t.ID, codec.EncodeTicket(t)
	}
	d.expect(tickets)
	return d.conn.writer.CommitWith(ctx, b, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `WITH ended AS (DELETE FROM claims WHERE run = ANY($1))
			INSERT INTO claims (run, ticket) SELECT * FROM unnest($2::bigint[], $3::bytea[])`, ended, runs, blobs)
		if err != nil {
			return err
		}
		return d.enqueue(ctx, tx, tickets)
	})
}

// enqueue gives tickets to River. Only one that is delivered again has a tag.
func (d *dispatcher) enqueue(ctx context.Context, tx pgx.Tx, tickets []journal.Ticket, tags ...string) error {
	if len(tickets) == 0 {
		return nil
	}
	params := make([]river.InsertManyParams, len(tickets))
	for i, t := range tickets {
		params[i] = river.InsertManyParams{Args: delivery{t.ID, codec.EncodeTicket(t)}, InsertOpts: &river.InsertOpts{Queue: t.Queue, Tags: tags}}
	}
	_, err := d.river.InsertManyFastTx(ctx, tx, params)
	return err
}

func (d *dispatcher) expect(tickets []journal.Ticket) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, t := range tickets {
		d.open[t.ID] = &openRun{Ticket: t, outcome: make(chan journal.Outcome, 1)}
	}
}

// awaited gives a field of each ticket that has no outcome yet. Statements name their runs, so
// that they go by the index, and never through the dead rows of a busy table.
func awaited[T any](d *dispatcher, field func(*journal.Ticket) T) (list []T) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, open := range d.open {
		if !open.ended {
			list = append(list, field(&open.Ticket))
		}
	}
	return list
}

func runID(t *journal.Ticket) int64 { return t.ID }

// collect passes outcomes on to the runs that wait for them.
func (d *dispatcher) collect(ctx context.Context, news signal) {
	for ok := true; ok; ok = news.wait(ctx, retryEvery) {
		d.gather(ctx)
	}
}

func (d *dispatcher) gather(ctx context.Context) {
	runs := awaited(d, runID)
	if len(runs) == 0 {
		return
	}
	_ = d.conn.use(ctx, func(ctx context.Context, conn *pgx.Conn) error { // what fails is asked again
		var (
			run  int64
			node string
			blob []byte
		)
		rows, _ := conn.Query(ctx, `SELECT run, node_name, outcome FROM claims WHERE run = ANY($1) AND outcome IS NOT NULL`, runs)
		_, err := pgx.ForEachRow(rows, []any{&run, &node, &blob}, func() error {
			d.end(run, node, blob)
			return nil
		})
		return err
	})
}

// end takes the outcome of a run, unless it has had one.
func (d *dispatcher) end(run int64, node string, blob []byte) {
	outcome, err := codec.DecodeOutcome(blob)
	if err != nil {
		outcome = journal.Outcome{Status: journal.Lost, Err: fmt.Errorf("its result cannot be read: %w", err)}
	}
	outcome.Elsewhere = cmp.Or(outcome.Elsewhere, &journal.Elsewhere{})
	outcome.Elsewhere.Node = node
	d.mu.Lock()
	defer d.mu.Unlock()
	if open := d.open[run]; open != nil && !open.ended {
		open.ended = true
		open.outcome <- outcome
	}
}

// Execute implements [scheduler.Remote]: it only waits for the outcome.
func (d *dispatcher) Execute(ctx context.Context, run *scheduler.Run) journal.Outcome {
	d.mu.Lock()
	open := d.open[run.ID]
	d.mu.Unlock()
	var late <-chan time.Time
	if !run.Deadline.IsZero() {
		late = time.After(run.Deadline.Sub(d.now()))
	}
	for canceled := ctx.Done(); ; {
		select {
		case outcome := <-open.outcome:
			d.mu.Lock()
			defer d.mu.Unlock()
			delete(d.open, run.ID)
			return outcome
		case <-late:
			d.withdraw(run.ID, journal.TooLate(), false)
		case <-canceled:
			canceled = nil
			if !errors.Is(context.Cause(ctx), scheduler.ErrStopped) {
				d.withdraw(run.ID, journal.Outcome{Status: journal.Canceled, ExitCode: runner.ExitCanceled, Err: errCanceled}, true)
			}
		case <-d.left:
			return journal.Outcome{} // which the scheduler no longer hears
		}
	}
}

// withdraw ends a run that no node has started. With cancel, one that has is asked to end.
func (d *dispatcher) withdraw(run int64, o journal.Outcome, cancel bool) {
	for ok := true; ok; ok = sleep(d.conn.term, retryEvery) {
		if d.conn.exec(d.conn.term, `WITH changed AS (
				UPDATE claims SET canceled = canceled OR $3, outcome = CASE WHEN node IS NULL THEN $2::bytea END
				WHERE run = $1 AND outcome IS NULL AND (node IS NULL OR $3) RETURNING node)
			SELECT pg_notify('wasched', CASE WHEN node IS NULL THEN $4 ELSE $5 END) FROM changed`,
			run, codec.EncodeOutcome(o), cancel, newOutcomes, newCancels) == nil {
			return
		}
	}
}
