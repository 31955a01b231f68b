package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// This file is the leader's watch over the other nodes.

const (
	superviseEvery = 500 * time.Millisecond
	tidyEvery      = time.Minute
	// graceFor gives the nodes time to be heard from, when the database has been away.
	graceFor = 2 * time.Second
)

func (d *dispatcher) supervise(ctx context.Context, s *scheduler.Scheduler) {
	began, tidied := time.Now(), time.Now()
	vacant := vacancies{}
	for d.signals[newCapacity].wait(ctx, superviseEvery) {
		sizes, err := d.measure(ctx, s)
		if err == nil {
			err = d.mindQueues(ctx, sizes, vacant)
		}
		if runs := d.awaited(); len(runs) > 0 && time.Since(began) > graceFor {
			err = errors.Join(err, d.declareLost(ctx, runs), d.requeue(ctx, runs))
		}
		if time.Since(tidied) > tidyEvery {
			tidied, err = time.Now(), errors.Join(err, d.tidy(ctx))
		}
		if err != nil {
			d.log.Debug("cannot supervise the nodes just now", "error", err)
		}
	}
}

// measure tells the scheduler how many workers each queue has, and returns the same.
func (d *dispatcher) measure(ctx context.Context, s *scheduler.Scheduler) (map[string]int, error) {
	sizes := map[string]int{}
	return sizes, d.use(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		var (
			queue   string
			workers int
		)
		rows, _ := conn.Query(ctx, `SELECT queue, sum(workers) FROM working_nodes, unnest(queues) AS queue GROUP BY queue`)
		_, err := pgx.ForEachRow(rows, []any{&queue, &workers}, func() error {
			sizes[queue] = workers
			return nil
		})
		if err == nil {
			s.SetQueues(sizes)
		}
		return err
	})
}

// vacancies holds the queues that are in use and have no workers.
type vacancies map[string]*vacancy

type vacancy struct {
	since time.Time
	told  bool
}

// mindQueues tells once of a queue that no node serves. Its runs that were claimed for
// a node which then went away are lost, or they would keep their locks for ever.
func (d *dispatcher) mindQueues(ctx context.Context, sizes map[string]int, vacant vacancies) error {
	needed, claimed := *d.needed.Load(), map[string][]int64{}
	for queue := range needed {
		claimed[queue] = nil
	}
	d.mu.Lock()
	for run, open := range d.open {
		if sizes[open.queue] == 0 {
			claimed[open.queue] = append(claimed[open.queue], run)
		}
	}
	d.mu.Unlock()
	maps.DeleteFunc(claimed, func(queue string, _ []int64) bool { return sizes[queue] > 0 })
	maps.DeleteFunc(vacant, func(queue string, _ *vacancy) bool { _, still := claimed[queue]; return !still })

	var stranded []int64
	for queue, runs := range claimed {
		v := cmp.Or(vacant[queue], &vacancy{since: time.Now()})
		vacant[queue] = v
		if _, hasNode := sizes[queue]; !hasNode && !v.told && needed[queue] != "" && time.Since(v.since) > graceFor {
			v.told = true
			d.log.Warn(fmt.Sprintf(`no node takes the queue %s, so its jobs wait, such as %s: start one with "wasched worker --queue %[1]s"`, queue, needed[queue]), "queue", queue)
		}
		if time.Since(v.since) > deadAfter {
			stranded = append(stranded, runs...)
		}
	}
	if stranded == nil {
		return nil
	}
	lost := outcome{Status: journal.Lost, Error: "the last node of its queue went away before it could start"}
	return d.exec(ctx, `UPDATE claims SET outcome = $2 WHERE run = ANY($1) AND outcome IS NULL AND node IS NULL`, stranded, lost.encode())
}

// declareLost goes by heartbeats, and not by locks: a node whose connection broke
// loses its lock at once, but may run on until its lease ends.
func (d *dispatcher) declareLost(ctx context.Context, runs []int64) error {
	lost := outcome{Status: journal.Lost, Error: "its node died, or lost contact with the database"}
	return d.exec(ctx, `WITH lost AS (
			UPDATE claims SET outcome = $2 WHERE run = ANY($1) AND outcome IS NULL AND node IS NOT NULL
			AND node NOT IN (SELECT session FROM nodes WHERE seen > clock_timestamp() - $3::interval) RETURNING run)
		SELECT pg_notify('wasched', $4) FROM lost`, runs, lost.encode(), deadAfter, newOutcomes)
}

// requeue hands out again the tickets that River gave to a node which did not start them:
// it has died, never got River's answer, or is busy compiling or short of memory.
func (d *dispatcher) requeue(ctx context.Context, runs []int64) error {
	return d.use(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
			tickets, err := queryTickets(ctx, tx, `
				UPDATE claims SET enqueued = clock_timestamp()
				WHERE run = ANY($1) AND node IS NULL AND outcome IS NULL AND enqueued < clock_timestamp() - interval '2 s'
				AND run NOT IN (
					SELECT (args->>'run')::bigint FROM river_job
					WHERE state = 'available' OR state = 'running' AND attempted_at > clock_timestamp() - interval '5 s'
					AND split_part(attempted_by[cardinality(attempted_by)], '-', 1) IN (SELECT session::text FROM working_nodes))
				RETURNING ticket`, runs)
			if err != nil {
				return err
			}
			return d.enqueue(ctx, tx, tickets)
		})
	})
}

// unblock ends the connections that hold the leader up. A node that falls silent halfway
// through a report keeps its rows locked, and the server has no timeout for that.
func (d *dispatcher) unblock(ctx context.Context) {
	for sleep(ctx, beatEvery) {
		ask, cancel := context.WithTimeout(ctx, askWithin)
		_, _ = d.db.Pool.Exec(ask, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
			WHERE datname = current_database() AND usename = current_user AND state = 'active' AND wait_event IN ('ClientRead', 'ClientWrite')
			AND state_change < clock_timestamp() - $1::interval AND pid IN (SELECT unnest(pg_blocking_pids(pid)) FROM leader)`, graceFor) // or next time
		cancel()
	}
}

// tidy deletes what nobody will ask for again.
func (d *dispatcher) tidy(ctx context.Context) error {
	return d.exec(ctx, `
		DELETE FROM nodes WHERE seen < clock_timestamp() - interval '1 hour';
		DELETE FROM requests WHERE asked < clock_timestamp() - interval '5 minutes';
		DELETE FROM river_job WHERE state IN ('available', 'running') AND created_at < clock_timestamp() - interval '10 minutes'
			AND (args->>'run')::bigint NOT IN (SELECT run FROM claims);
		DELETE FROM releases WHERE id < (SELECT max(id) FROM releases WHERE published < clock_timestamp() - interval '10 minutes')
			AND id NOT IN (SELECT (convert_from(ticket, 'UTF8')::json->>'release')::bigint FROM claims);
		DELETE FROM plugins WHERE NOT EXISTS (SELECT FROM releases, jsonb_each(releases.plugins) WHERE value->>'hash' = plugins.hash)`)
}
