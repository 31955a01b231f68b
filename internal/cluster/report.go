package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/wasched/wasched/internal/codec"
	"github.com/wasched/wasched/internal/postgres"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// logDelay is how long a line of a run in progress may wait for the database.
const logDelay = 200 * time.Millisecond

var errCanceled = errors.New(journal.WhyCanceled)

// reporter is a node's side of the table claims. All that is ready together, starts,
// lines and outcomes alike, shares one transaction.
type reporter struct {
	db      *postgres.DB
	log     *slog.Logger
	session *session
	trouble *trouble
	work    signal

	mu   sync.Mutex
	runs map[int64]*localRun // from the ticket until the outcome is written
	next report
}

// localRun is a run that this node has a ticket for. The reporter's mutex guards all but its Run.
type localRun struct {
	scheduler.Run
	cancel  context.CancelCauseFunc // ends its wait or, once it has asked to start, the run
	granted chan bool               // whether this node may start it
	running bool
	outcome []byte
}

// report is one transaction. Sent twice, it does no more than sent once.
type report struct {
	starts, ends []*localRun
	logRuns      []int64
	logSkips     []int
	logLines     [][]byte
}

// take returns nil if the node has the run already: River may give a ticket twice.
func (r *reporter) take(ticket journal.Ticket, stopWaiting context.CancelCauseFunc) *localRun {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.runs[ticket.ID] != nil {
		return nil
	}
	r.runs[ticket.ID] = &localRun{Run: scheduler.Run{Ticket: ticket}, cancel: stopWaiting, granted: make(chan bool, 1)}
	return r.runs[ticket.ID]
}

// release forgets a run, unless its outcome is still to be written.
func (r *reporter) release(run *localRun) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if run.outcome == nil {
		delete(r.runs, run.ID)
	}
}

// start reports whether the run is this node's, and nobody else's.
func (r *reporter) start(alive context.Context, run *localRun, cancel context.CancelCauseFunc) bool {
	r.mu.Lock()
	run.cancel, r.next.starts = cancel, append(r.next.starts, run)
	r.mu.Unlock()
	r.work.raise()
	select {
	case ok := <-run.granted:
		return ok
	case <-alive.Done():
		return false
	}
}

func (r *reporter) finish(run *localRun, o journal.Outcome) {
	data := codec.EncodeOutcome(o)
	r.mu.Lock()
	run.outcome, run.running, r.next.ends = data, false, append(r.next.ends, run)
	r.mu.Unlock()
	r.work.raise()
}

// count returns how many runs go on, and how many are not yet done with.
func (r *reporter) count() (running, unsettled int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, run := range r.runs {
		if run.running {
			running++
		}
	}
	return running, len(r.runs)
}

// settle waits for the runs while it is worth it. Once they have ended, the database has
// a little while to take their outcomes.
func (r *reporter) settle(worthIt func() bool) {
	for lastRun := time.Now(); time.Since(lastRun) < askWithin && worthIt(); time.Sleep(settleEvery) {
		running, unsettled := r.count()
		if unsettled == 0 {
			return
		}
		if running > 0 {
			lastRun = time.Now()
		}
	}
}

// run writes reports, each until the database takes it.
func (r *reporter) run(ctx context.Context) {
	for r.work.wait(ctx, logDelay) {
		report := r.cut()
		if len(report.starts)+len(report.ends)+len(report.logRuns) == 0 {
			continue
		}
		for limit, ok := askWithin, true; ok; ok = sleep(ctx, retryEvery) {
			err := r.write(ctx, report, limit)
			if err == nil {
				break
			}
			r.trouble.report("cannot start runs or report their outcomes", err)
			if pgconn.Timeout(err) { // the report is large, or the pool's connections were silently dropped
				limit = min(2*limit, writeLimit)
				r.db.Pool.Reset()
			}
		}
	}
}

// cut takes all that is ready.
func (r *reporter) cut() (report report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	report, r.next = r.next, report
	for _, run := range r.runs {
		if piece, some := run.TakeLog(); some {
			report.logRuns, report.logSkips = append(report.logRuns, run.ID), append(report.logSkips, piece.Skip)
			report.logLines = append(report.logLines, codec.EncodeLines(piece.Lines))
		}
	}
	return report
}

func (r *reporter) write(ctx context.Context, report report, limit time.Duration) error {
	s := r.session
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer context.AfterFunc(s.lease(), cancel)() // a connection that hangs ends with the lease
	var (
		b                 pgx.Batch
		granted, accepted []int64
	)
	collect := func(to *[]int64) func(pgx.Rows) error {
		return func(rows pgx.Rows) (err error) {
			*to, err = pgx.CollectRows(rows, pgx.RowTo[int64])
			return err
		}
	}
	if len(report.starts) > 0 {
		b.Queue(`UPDATE claims SET node = $2, node_name = $3
			WHERE run = ANY($1) AND coalesce(node, $2) = $2 AND outcome IS NULL RETURNING run`, ids(report.starts), s.id, s.name).Query(collect(&granted))
	}
	if len(report.logRuns) > 0 {
		b.Queue(`INSERT INTO logs SELECT l.* FROM unnest($1::bigint[], $2::int[], $3::bytea[]) AS l (run, skip, lines)
			WHERE (SELECT node = $4 AND outcome IS NULL FROM claims WHERE run = l.run) ON CONFLICT DO NOTHING`,
			report.logRuns, report.logSkips, report.logLines, s.id)
	}
	if len(report.ends) > 0 {
		outcomes := make([][]byte, len(report.ends))
		for i, run := range report.ends {
			outcomes[i] = run.outcome
		}
		b.Queue(`UPDATE claims SET outcome = e.data FROM unnest($1::bigint[], $2::bytea[]) AS e (id, data)
			WHERE run = ANY($1) AND run = e.id AND node = $3 AND outcome IS NULL RETURNING run`, ids(report.ends), outcomes, s.id).Query(collect(&accepted))
		b.Queue(notifySQL, newOutcomes)
	}
	if err := r.db.Pool.SendBatch(ctx, &b).Close(); err != nil {
		return err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, run := range report.starts {
		run.running = slices.Contains(granted, run.ID)
		run.granted <- run.running
	}
	for _, run := range report.ends {
		delete(r.runs, run.ID)
		if !slices.Contains(accepted, run.ID) {
			r.log.Warn(fmt.Sprintf("run %d had its record already, so this node's result and state changes are not taken", run.ID), "run", fmt.Sprint(run.ID))
		}
	}
	return nil
}

func ids(runs []*localRun) []int64 {
	list := make([]int64, len(runs))
	for i, run := range runs {
		list[i] = run.ID
	}
	return list
}

// watchCancels ends the runs, and the waits, that are no longer this node's to go on with:
// they were canceled, given up for lost, or started elsewhere.
func (r *reporter) watchCancels(ctx context.Context, news signal) {
	for news.wait(ctx, beatEvery) {
		cancels := map[int64]context.CancelCauseFunc{}
		r.mu.Lock()
		for id, run := range r.runs {
			cancels[id] = run.cancel
		}
		r.mu.Unlock()
		if len(cancels) == 0 {
			continue
		}
		ask, cancel := context.WithTimeout(ctx, askWithin)
		rows, _ := r.db.Pool.Query(ask, `SELECT run FROM claims WHERE run = ANY($1) AND NOT canceled AND outcome IS NULL AND coalesce(node, $2) = $2`,
			slices.Collect(maps.Keys(cancels)), r.session.id)
		wanted, err := pgx.CollectRows(rows, pgx.RowTo[int64])
		cancel()
		if err != nil {
			continue
		}
		for _, id := range wanted {
			delete(cancels, id)
		}
		for _, cancel := range cancels {
			cancel(errCanceled)
		}
	}
}
