package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/wasched/wasched/internal/bell"
	"github.com/wasched/wasched/internal/codec"
	"github.com/wasched/wasched/internal/postgres"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

const (
	superviseEvery = 500 * time.Millisecond
	tidyEvery      = time.Minute
	// graceFor gives the nodes time to be heard from, when the database has been away.
	graceFor = 2 * time.Second
	// startWithin is how long a ticket may be on its way. River may have lost it after that.
	startWithin = 5 * time.Second
)

// supervisor is the leader's watch over the other nodes, for one term.
type supervisor struct {
	conn     leaderConn
	claims   *dispatcher
	log      *slog.Logger
	failures *failures
	operator scheduler.Operator
	vacant   map[string]*vacancy // the queues that jobs need and no node takes
}

type vacancy struct {
	since time.Time
	told  bool
}

func (s *supervisor) run(ctx context.Context, news bell.Bell) {
	began, tidied := time.Now(), time.Now()
	for news.Wait(ctx, superviseEvery) {
		machines, err := s.countMachines(ctx)
		if err == nil {
			s.checkQueues(machines)
			err = s.recall(ctx, machines)
		}
		if runs := awaited(s.claims, runID); len(runs) > 0 && time.Since(began) > graceFor {
			err = errors.Join(err, s.declareLost(ctx, runs))
		}
		if time.Since(tidied) > tidyEvery {
			tidied, err = time.Now(), errors.Join(err, s.tidy(ctx))
		}
		if !errors.Is(err, postgres.ErrDeposed) { // which has its own line
			s.failures.report("cannot supervise the nodes", err)
		}
	}
}

// countMachines tells the scheduler what each node has room for. One that is starting or
// stopping has no workers.
func (s *supervisor) countMachines(ctx context.Context) (machines []scheduler.Machine, err error) {
	err = s.conn.use(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, `SELECT session, (SELECT jsonb_object_agg(queue, workers) FROM unnest(queues) AS queue), memory
			FROM working_nodes ORDER BY session`)
		machines, err = pgx.CollectRows(rows, pgx.RowToStructByPos[scheduler.Machine]) // never nil, which would lift all limits
		return err
	})
	if err == nil {
		s.operator.SetMachines(machines)
	}
	return machines, err
}

// checkQueues tells once of a queue that no node takes.
func (s *supervisor) checkQueues(machines []scheduler.Machine) {
	vacant := map[string]*vacancy{}
	for _, need := range *s.claims.needed.Load() {
		if slices.ContainsFunc(machines, func(m scheduler.Machine) bool { _, takes := m.Workers[need.Queue]; return takes }) {
			continue
		}
		v := cmp.Or(s.vacant[need.Queue], &vacancy{since: time.Now()})
		vacant[need.Queue] = v
		if !v.told && time.Since(v.since) > graceFor {
			v.told = true
			s.log.Warn(fmt.Sprintf(`no node takes the queue %s, so its jobs wait, such as %s: start one with "wasched worker --queue %[1]s"`, need.Queue, need.Job), "queue", need.Queue)
		}
	}
	s.vacant = vacant
}

// recall takes back the runs that their nodes have not started: at once if the node no longer
// takes runs, and otherwise after startWithin.
func (s *supervisor) recall(ctx context.Context, machines []scheduler.Machine) error {
	var runs, orphans []int64
	for _, t := range awaited(s.claims, func(t *journal.Ticket) *journal.Ticket { return t }) {
		runs = append(runs, t.ID)
		if !slices.ContainsFunc(machines, func(m scheduler.Machine) bool { return m.ID == t.Machine && m.Workers[t.Queue] > 0 }) {
			orphans = append(orphans, t.ID)
		}
	}
	if len(runs) == 0 {
		return nil
	}
	return s.conn.exec(ctx, `WITH recalled AS (
			UPDATE claims SET outcome = $3 WHERE run = ANY($1) AND outcome IS NULL AND node IS NULL
			AND (run = ANY($2) OR enqueued < clock_timestamp() - $4::interval) RETURNING run)
		SELECT pg_notify('wasched', $5) FROM recalled`, runs, orphans, recalled, startWithin, newOutcomes)
}

var lost = codec.EncodeOutcome(journal.Outcome{Status: journal.Lost, Err: errors.New("its node died, or lost contact with the database")})

// declareLost goes by heartbeats, and not by locks: a node whose connection broke
// loses its lock at once, but may run on until its lease ends.
func (s *supervisor) declareLost(ctx context.Context, runs []int64) error {
	return s.conn.exec(ctx, `WITH lost AS (
			UPDATE claims SET outcome = $2 WHERE run = ANY($1) AND outcome IS NULL AND node IS NOT NULL
			AND node NOT IN (SELECT session FROM nodes WHERE seen > clock_timestamp() - $3::interval) RETURNING run)
		SELECT pg_notify('wasched', $4) FROM lost`, runs, lost, deadAfter, newOutcomes)
}

// tidy deletes what nobody will ask for again.
func (s *supervisor) tidy(ctx context.Context) error {
	inUse := append([]int64{}, awaited(s.claims, func(t *journal.Ticket) int64 { return t.Release })...) // nil would be NULL
	return errors.Join(s.conn.exec(ctx, `DELETE FROM releases WHERE id <> ALL($1)
		AND id < (SELECT max(id) FROM releases WHERE published < clock_timestamp() - interval '10 minutes')`, inUse), s.conn.exec(ctx, `
		DELETE FROM files WHERE NOT EXISTS (SELECT FROM releases, jsonb_each(releases.files) WHERE value->>'hash' = files.hash);
		DELETE FROM nodes WHERE seen < clock_timestamp() - interval '1 hour';
		DELETE FROM requests WHERE asked < clock_timestamp() - interval '5 minutes';
		DELETE FROM river_job WHERE state IN ('available', 'running') AND created_at < clock_timestamp() - interval '10 minutes'`))
}
