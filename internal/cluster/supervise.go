package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"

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
)

// supervisor is the leader's watch over the other nodes, for one term.
type supervisor struct {
	*dispatcher
	db       *postgres.DB
	log      *slog.Logger
	trouble  *trouble
	operator scheduler.Operator
	vacant   map[string]*vacancy // the queues that are in use and have no workers
}

type vacancy struct {
	since time.Time
	told  bool
}

// machines has the limits of the nodes that take each queue's runs. A queue whose nodes are all
// starting or stopping has an empty list, and one with no node has none.
type machines map[string][]scheduler.Limits

func (s *supervisor) run(ctx context.Context, news signal) {
	began, tidied := time.Now(), time.Now()
	for news.wait(ctx, superviseEvery) {
		queues, err := s.countMachines(ctx)
		if err == nil {
			err = s.declareStranded(ctx, s.checkQueues(queues))
		}
		if runs := awaited(s.dispatcher, runID); len(runs) > 0 && time.Since(began) > graceFor {
			err = errors.Join(err, s.declareLost(ctx, runs), s.requeue(ctx, runs))
		}
		if time.Since(tidied) > tidyEvery {
			tidied, err = time.Now(), errors.Join(err, s.tidy(ctx))
		}
		if !errors.Is(err, postgres.ErrDeposed) { // which has its own line
			s.trouble.report("cannot supervise the nodes", err)
		}
	}
}

// countMachines tells the scheduler what each queue has room for, so that it claims no more.
func (s *supervisor) countMachines(ctx context.Context) (machines, error) {
	queues := machines{}
	err := s.conn.use(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		var (
			queue string
			node  scheduler.Limits
		)
		rows, _ := conn.Query(ctx, `SELECT queue, workers, memory FROM working_nodes, unnest(queues) AS queue`)
		_, err := pgx.ForEachRow(rows, []any{&queue, &node.Workers, &node.Memory}, func() error {
			list := queues[queue]
			if node.Workers > 0 {
				list = append(list, node)
			}
			queues[queue] = list
			return nil
		})
		return err
	})
	if err == nil {
		s.operator.SetMachines(queues)
	}
	return queues, err
}

// checkQueues tells once of a queue that no node serves, and returns the runs that have long
// waited in one that has no workers.
func (s *supervisor) checkQueues(queues machines) (stranded []int64) {
	firstJob, claimed := map[string]string{}, map[string][]int64{}
	for _, need := range *s.needed.Load() {
		firstJob[need.Queue], claimed[need.Queue] = need.Job, nil
	}
	for _, t := range awaited(s.dispatcher, func(t *journal.Ticket) *journal.Ticket { return t }) {
		claimed[t.Queue] = append(claimed[t.Queue], t.ID)
	}
	maps.DeleteFunc(claimed, func(queue string, _ []int64) bool { return len(queues[queue]) > 0 })
	maps.DeleteFunc(s.vacant, func(queue string, _ *vacancy) bool { _, still := claimed[queue]; return !still })

	for queue, runs := range claimed {
		v := cmp.Or(s.vacant[queue], &vacancy{since: time.Now()})
		s.vacant[queue] = v
		if _, hasNode := queues[queue]; !hasNode && !v.told && firstJob[queue] != "" && time.Since(v.since) > graceFor {
			v.told = true
			s.log.Warn(fmt.Sprintf(`no node takes the queue %s, so its jobs wait, such as %s: start one with "wasched worker --queue %[1]s"`, queue, firstJob[queue]), "queue", queue)
		}
		if time.Since(v.since) > deadAfter {
			stranded = append(stranded, runs...)
		}
	}
	return stranded
}

func lost(why string) []byte {
	return codec.EncodeOutcome(journal.Outcome{Status: journal.Lost, Err: errors.New(why)})
}

// declareStranded ends the runs that were claimed for a node which then went away, or they
// would keep their locks for ever.
func (s *supervisor) declareStranded(ctx context.Context, runs []int64) error {
	if len(runs) == 0 {
		return nil
	}
	return s.conn.exec(ctx, `UPDATE claims SET outcome = $2 WHERE run = ANY($1) AND outcome IS NULL AND node IS NULL`,
		runs, lost("the last node of its queue went away before it could start"))
}

// declareLost goes by heartbeats, and not by locks: a node whose connection broke
// loses its lock at once, but may run on until its lease ends.
func (s *supervisor) declareLost(ctx context.Context, runs []int64) error {
	return s.conn.exec(ctx, `WITH lost AS (
			UPDATE claims SET outcome = $2 WHERE run = ANY($1) AND outcome IS NULL AND node IS NOT NULL
			AND node NOT IN (SELECT session FROM nodes WHERE seen > clock_timestamp() - $3::interval) RETURNING run)
		SELECT pg_notify('wasched', $4) FROM lost`, runs, lost("its node died, or lost contact with the database"), deadAfter, newOutcomes)
}

// requeue hands out again the tickets that River gave to a node which did not start them:
// it has died, never got River's answer, waits for memory, or handed them back by a clock that is ahead.
func (s *supervisor) requeue(ctx context.Context, runs []int64) error {
	return s.conn.use(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
			rows, _ := tx.Query(ctx, `
				UPDATE claims SET enqueued = clock_timestamp()
				WHERE run = ANY($1) AND node IS NULL AND outcome IS NULL AND enqueued < clock_timestamp() - interval '2 s'
				AND run NOT IN (
					SELECT (args->>'run')::bigint FROM river_job
					WHERE state = 'available' AND scheduled_at < clock_timestamp()
					OR state = 'running' AND attempted_at > clock_timestamp() - interval '5 s'
					AND split_part(attempted_by[cardinality(attempted_by)], '-', 1) IN (SELECT session::text FROM working_nodes))
				RETURNING ticket`, runs)
			tickets, err := pgx.CollectRows(rows, scanTicket)
			if err != nil {
				return err
			}
			return s.enqueue(ctx, tx, tickets, "again")
		})
	})
}

// unblock ends the connections that hold the leader up. A node that falls silent halfway
// through a report keeps its rows locked, and the server has no timeout for that.
func (s *supervisor) unblock(ctx context.Context) {
	for sleep(ctx, beatEvery) {
		ask, cancel := context.WithTimeout(ctx, askWithin)
		_, _ = s.db.Pool.Exec(ask, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
			WHERE datname = current_database() AND usename = current_user AND state = 'active' AND wait_event IN ('ClientRead', 'ClientWrite')
			AND state_change < clock_timestamp() - $1::interval AND pid IN (SELECT unnest(pg_blocking_pids(pid)) FROM leader)`, graceFor) // or next time
		cancel()
	}
}

// tidy deletes what nobody will ask for again.
func (s *supervisor) tidy(ctx context.Context) error {
	inUse := append([]int64{}, awaited(s.dispatcher, func(t *journal.Ticket) int64 { return t.Release })...) // nil would be NULL
	return errors.Join(s.conn.exec(ctx, `DELETE FROM releases WHERE id <> ALL($1)
		AND id < (SELECT max(id) FROM releases WHERE published < clock_timestamp() - interval '10 minutes')`, inUse), s.conn.exec(ctx, `
		DELETE FROM files WHERE NOT EXISTS (SELECT FROM releases, jsonb_each(releases.files) WHERE value->>'hash' = files.hash);
		DELETE FROM nodes WHERE seen < clock_timestamp() - interval '1 hour';
		DELETE FROM requests WHERE asked < clock_timestamp() - interval '5 minutes';
		DELETE FROM river_job WHERE state IN ('available', 'running') AND created_at < clock_timestamp() - interval '10 minutes'
			AND (args->>'run')::bigint NOT IN (SELECT run FROM claims)`))
}
