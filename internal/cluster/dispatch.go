package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/wasched/wasched/internal/postgres"
	"github.com/wasched/wasched/internal/project"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// dispatcher is the leader's side of the table claims, for one term. It implements
// [scheduler.Remote].
type dispatcher struct {
	*Node
	term     context.Context
	writer   *postgres.Writer
	river    *river.Client[pgx.Tx]
	adoptees map[int64]ticket
	needed   atomic.Pointer[map[string]string] // the queues of enabled jobs, each with the first of them
	left     chan struct{}                     // closed once the scheduler has let go of its runs

	mu   sync.Mutex
	open map[int64]*openRun // from the claim until the outcome is taken
}

type openRun struct {
	queue    string
	deadline time.Time
	result   chan scheduler.Result // with room for the one
	claimed  bool                  // and has no outcome yet
}

func newDispatcher(term context.Context, n *Node, writer *postgres.Writer) (d *dispatcher, err error) {
	d = &dispatcher{Node: n, term: term, writer: writer, adoptees: map[int64]ticket{}, open: map[int64]*openRun{}, left: make(chan struct{})}
	if d.river, err = newRiver(n.db, river.Config{FetchCooldown: river.FetchCooldownMin}); err != nil {
		return nil, err
	}
	err = d.use(term, func(ctx context.Context, conn *pgx.Conn) error {
		tickets, err := queryTickets(ctx, conn, `SELECT ticket FROM claims`)
		for _, t := range tickets {
			d.adoptees[t.Run] = t
		}
		return err
	})
	return d, err
}

type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

func queryTickets(ctx context.Context, q querier, sql string, args ...any) ([]ticket, error) {
	rows, _ := q.Query(ctx, sql, args...) // its error comes with the rows
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (t ticket, err error) {
		var data []byte
		if err = row.Scan(&data); err == nil {
			err = json.Unmarshal(data, &t)
		}
		return t, err
	})
}

// use lends the leader's connection. A statement that is cut short would close it, so
// ctx ends only the wait: the statement has until the end of the term.
func (d *dispatcher) use(ctx context.Context, f func(context.Context, *pgx.Conn) error) error {
	return d.writer.Use(ctx, func(conn *pgx.Conn) error {
		ctx, cancel := context.WithTimeout(d.term, writeLimit)
		defer cancel()
		return f(ctx, conn)
	})
}

func (d *dispatcher) exec(ctx context.Context, sql string, args ...any) error {
	return d.use(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sql, args...)
		return err
	})
}

// Adopt implements [scheduler.Remote].
func (d *dispatcher) Adopt(r journal.Record) (scheduler.Start, bool) {
	t, ok := d.adoptees[r.Run]
	if ok {
		d.expect([]ticket{t})
	}
	return scheduler.Start{Run: t.run(), Job: &scheduler.Job{
		Name: t.Job, Executor: remoteRun{d, t.Release}, Policy: scheduler.Policy{Queue: t.Queue, Lock: string(t.Lock), MinWake: t.MinWake},
	}}, ok
}

// Dispatch implements [scheduler.Remote].
func (d *dispatcher) Dispatch(_ context.Context, b journal.Batch, starts []scheduler.Start) error {
	ctx, cancel := context.WithTimeout(d.term, writeLimit)
	defer cancel()
	var (
		tickets     []ticket
		ended, runs []int64
		encoded     [][]byte
	)
	for _, r := range b.Records {
		if r.Status != journal.Running {
			ended = append(ended, r.Run)
		}
	}
	for _, s := range starts {
		t := ticket{
			Run: s.Run.ID, Job: s.Run.Job, Due: s.Run.Due.UTC(), Attempt: s.Run.Attempt, Cause: s.Run.Cause, Version: s.Run.Version,
			Deadline: s.Deadline.UTC(), Release: s.Job.Executor.(remoteRun).release, Queue: s.Job.Queue, MinWake: s.Job.MinWake,
		}
		t.Lock = append(t.Lock, s.Job.Lock...)
		data, err := json.Marshal(t)
		if err != nil {
			return err
		}
		tickets, runs, encoded = append(tickets, t), append(runs, t.Run), append(encoded, data)
	}
	d.expect(tickets)
	return d.writer.CommitWith(ctx, b, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `WITH ended AS (DELETE FROM claims WHERE run = ANY($1))
			INSERT INTO claims (run, ticket) SELECT * FROM unnest($2::bigint[], $3::bytea[])`, ended, runs, encoded)
		if err != nil {
			return err
		}
		return d.enqueue(ctx, tx, tickets)
	})
}

func (d *dispatcher) enqueue(ctx context.Context, tx pgx.Tx, tickets []ticket) error {
	if len(tickets) == 0 {
		return nil
	}
	params := make([]river.InsertManyParams, len(tickets))
	for i, t := range tickets {
		params[i] = river.InsertManyParams{Args: t, InsertOpts: &river.InsertOpts{Queue: t.Queue}}
	}
	_, err := d.river.InsertManyFastTx(ctx, tx, params)
	return err
}

func (d *dispatcher) expect(tickets []ticket) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, t := range tickets {
		d.open[t.Run] = &openRun{queue: t.Queue, deadline: t.Deadline, result: make(chan scheduler.Result, 1), claimed: true}
	}
}

// awaited lists the runs that have no outcome yet. Statements name them, so that they
// go by the index, and never through the dead rows of a busy table.
func (d *dispatcher) awaited() []int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(d.open)), func(run int64) bool { return !d.open[run].claimed })
}

// collect passes outcomes on to the runs that wait for them.
func (d *dispatcher) collect(ctx context.Context) {
	for ok := true; ok; ok = d.signals[newOutcomes].wait(ctx, retryEvery) {
		d.gather(ctx)
	}
}

func (d *dispatcher) gather(ctx context.Context) {
	runs := d.awaited()
	if len(runs) == 0 {
		return
	}
	_ = d.use(ctx, func(ctx context.Context, conn *pgx.Conn) error { // what fails is asked again
		var (
			run  int64
			node string
			data []byte
		)
		rows, _ := conn.Query(ctx, `SELECT run, node_name, outcome FROM claims WHERE run = ANY($1) AND outcome IS NOT NULL`, runs)
		_, err := pgx.ForEachRow(rows, []any{&run, &node, &data}, func() error {
			d.mu.Lock()
			defer d.mu.Unlock()
			if open := d.open[run]; open != nil && open.claimed { // else another call was first
				open.claimed = false
				open.result <- decodeOutcome(data, node)
			}
			return nil
		})
		return err
	})
}

// remoteRun is the executor of a job in one release: it only waits.
type remoteRun struct {
	*dispatcher
	release int64
}

func (d *dispatcher) Execute(ctx context.Context, run *scheduler.Run) scheduler.Result {
	d.mu.Lock()
	open := d.open[run.ID]
	d.mu.Unlock()
	var late <-chan time.Time
	if !open.deadline.IsZero() {
		late = time.After(open.deadline.Sub(d.session.now()))
	}
	for canceled := ctx.Done(); ; {
		select {
		case result := <-open.result:
			d.mu.Lock()
			defer d.mu.Unlock()
			delete(d.open, run.ID)
			return result
		case <-late:
			d.withdraw(run.ID, missedOutcome, false)
		case <-canceled:
			if canceled = nil; !errors.Is(context.Cause(ctx), scheduler.ErrStopped) {
				d.withdraw(run.ID, outcome{Status: journal.Canceled, ExitCode: project.ExitCanceled, Error: "canceled"}, true)
			}
		case <-d.left:
			return scheduler.Result{} // which the scheduler no longer hears
		}
	}
}

// withdraw ends a run that no node has started. With cancel, one that has is asked to end.
func (d *dispatcher) withdraw(run int64, o outcome, cancel bool) {
	for ok := true; ok; ok = sleep(d.term, retryEvery) {
		if d.exec(d.term, `WITH changed AS (
				UPDATE claims SET canceled = canceled OR $3, outcome = CASE WHEN node IS NULL THEN $2::bytea END
				WHERE run = $1 AND outcome IS NULL AND (node IS NULL OR $3) RETURNING node)
			SELECT pg_notify('wasched', CASE WHEN node IS NULL THEN $4 ELSE $5 END) FROM changed`,
			run, o.encode(), cancel, newOutcomes, newCancels) == nil {
			return
		}
	}
}
