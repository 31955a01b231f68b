package format1_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/wasched/wasched/internal/codec"
	"github.com/wasched/wasched/internal/postgres"
	"github.com/wasched/wasched/internal/postgres/pgtest"
	"github.com/wasched/wasched/internal/sqlite"
	"github.com/wasched/wasched/scheduler/journal"
)

// oldCluster is the fixture in a database of its own.
type oldCluster struct {
	*testing.T
	url string
	db  *postgres.DB
}

func restore(t *testing.T, server *pgtest.Server) oldCluster {
	c := oldCluster{T: t, url: server.NewDatabase(t) + "&connect_timeout=60"}
	dump, err := os.ReadFile("testdata/cluster/dump.sql")
	must(t, err)
	c.exec(c.oldConn(), string(dump)+`UPDATE wasched.nodes SET seen = now() - interval '9 s'`)
	c.db = c.open()
	return c
}

func (c oldCluster) open() *postgres.DB {
	db, err := postgres.Open(c.Context(), c.url)
	must(c.T, err)
	c.Cleanup(db.Close)
	return db
}

// oldConn is a connection as the older version made them.
func (c oldCluster) oldConn() *pgx.Conn {
	conn, err := pgx.Connect(c.Context(), c.url+"&search_path=wasched")
	must(c.T, err)
	c.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func (c oldCluster) exec(conn *pgx.Conn, sql string) {
	c.Helper()
	_, err := conn.Exec(c.Context(), sql)
	must(c.T, err)
}

// content is all that an upgrade changes.
func (c oldCluster) content() (text string) {
	c.Helper()
	for _, table := range []string{"migrations", "jobs", "runs", "logs", "job_values", "claims", "river_job", "nodes"} {
		var rows string
		must(c.T, c.db.Pool.QueryRow(c.Context(), `SELECT coalesce(string_agg(r::text, ' ' ORDER BY r::text), '') FROM `+table+` r`).Scan(&rows))
		text += rows
	}
	return text
}

func TestCluster(t *testing.T) {
	server := pgtest.Start(t)
	for name, test := range map[string]func(oldCluster){
		"claims": convertsClaims, "refused file": stopsAtARefusedFile, "living nodes": waitsAndFences, "cut off": survivesBeingCutOff,
	} {
		t.Run(name, func(t *testing.T) { test(restore(t, server)) })
	}
	t.Run("from a folder", func(t *testing.T) {
		db := oldCluster{T: t, url: server.NewDatabase(t)}.open()
		must(t, db.Migrate(t.Context(), postgres.Upgrade{}))
		from, err := sqlite.OpenStill(folder(t))
		must(t, err)
		defer from.Close()
		_, err = db.Import(t.Context(), from)
		must(t, err)
		wantFixture(t, "folder", db)
	})
}

func convertsClaims(c oldCluster) {
	var nodes sync.WaitGroup
	for range 3 {
		node := c.open()
		nodes.Go(func() {
			if err := node.Migrate(c.Context(), postgres.Upgrade{}); err != nil {
				c.Error(err)
			}
		})
	}
	nodes.Wait()
	wantFixture(c.T, "cluster", c.db)

	var ticketBlob, outcomeBlob []byte
	must(c.T, c.db.Pool.QueryRow(c.Context(), `SELECT ticket, (SELECT outcome FROM claims WHERE run = 15) FROM claims WHERE run = 16`).Scan(&ticketBlob, &outcomeBlob))
	ticket, err := codec.DecodeTicket(ticketBlob)
	must(c.T, err)
	due := printed[journal.Record](c.T, "cluster", "history.jsonl")[0].Due
	same(c.T, "the ticket", journal.Ticket{
		ID: 16, Job: "unstarted", Due: due, Attempt: 1, Cause: journal.Manual, Release: max(ticket.Release, 1), Queue: "far", Lock: "é", MinWake: 10 * time.Second,
	}, ticket)
	o, err := codec.DecodeOutcome(outcomeBlob)
	must(c.T, err)
	if o.Status != journal.OK || string(o.Changes["1"]) != "1" || o.PeakMemory != 1<<16 || o.Elsewhere.Took <= 0 || o.Wake.Sub(o.Elsewhere.Started) < time.Hour {
		c.Errorf("the outcome is %+v, %+v", o, o.Elsewhere)
	}

	var tickets, measured int
	must(c.T, c.db.Pool.QueryRow(c.Context(), `SELECT (SELECT count(*) FROM river_job), (SELECT max(run) FROM runs WHERE log_bytes > 0)`).Scan(&tickets, &measured))
	same(c.T, "River's tickets", 0, tickets)
	same(c.T, "the run with a long log", 2, measured)
}

func stopsAtARefusedFile(c oldCluster) {
	before, refusal := c.content(), errors.New("line 3 is no longer understood")
	file, err := os.ReadFile("testdata/cluster/schedules.toml")
	must(c.T, err)
	err = c.db.Migrate(c.Context(), postgres.Upgrade{Check: func(source []byte, zone string) error {
		same(c.T, "the file", string(file)+"UTC", string(source)+zone)
		return refusal
	}})
	if !errors.Is(err, refusal) || c.content() != before {
		c.Errorf("got %v, or the database has changed", err)
	}
}

func waitsAndFences(c oldCluster) {
	const heartbeat = `UPDATE nodes SET seen = clock_timestamp() WHERE name <> 'far'`
	living, frozen := c.oldConn(), c.oldConn()
	c.exec(frozen, `BEGIN; UPDATE claims SET canceled = true`)
	c.exec(living, heartbeat)
	var told []string
	must(c.T, c.db.Migrate(c.Context(), postgres.Upgrade{Waiting: func(nodes []string) {
		if err := c.db.Check(c.Context()); !errors.Is(err, postgres.ErrOlder) {
			c.Errorf("while %v live: %v", nodes, err)
		}
		told = append(told, strings.Join(nodes, " "))
		c.exec(living, heartbeat+` AND seen > now() - interval '8 s'`)
		c.exec(living, `DELETE FROM nodes WHERE name = '`+nodes[0]+`'`)
	}}))
	same(c.T, "the nodes that it waited for", []string{"leader near", "near"}, told)
	wantFixture(c.T, "cluster", c.db)

	if _, err := frozen.Exec(c.Context(), `COMMIT`); err == nil {
		c.Error("a transaction from before the upgrade was committed after it")
	}
	for _, conn := range []*pgx.Conn{living, c.oldConn()} {
		for _, write := range []string{
			heartbeat, `UPDATE meta SET revision = revision + 1`, `UPDATE claims SET outcome = '{}'`, `INSERT INTO logs VALUES (13, 1, '')`,
			`UPDATE river_job SET state = 'running'`, `DELETE FROM releases`, `INSERT INTO requests (method, url) VALUES ('POST', '/')`,
		} {
			if _, err := conn.Exec(c.Context(), write); err == nil || !strings.Contains(err.Error(), "upgraded by a newer wasched") {
				c.Errorf("%s: %v", write, err)
			}
		}
	}
	_, err := c.db.Pool.Exec(c.Context(), `UPDATE meta SET revision = revision + 1`)
	must(c.T, err)
}

// cutter closes the socket of a transaction when it comes to one of its round trips. To the
// server that is the death of the process.
type cutter struct{ left int }

func (k *cutter) count(ctx context.Context, conn *pgx.Conn) context.Context {
	if conn.PgConn().TxStatus() == 'T' && conn.Config().RuntimeParams["application_name"] == "wasched schema" {
		if k.left--; k.left == 0 {
			_ = conn.PgConn().Conn().Close()
		}
	}
	return ctx
}

func (k *cutter) TraceQueryStart(ctx context.Context, conn *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return k.count(ctx, conn)
}

func (k *cutter) TraceBatchStart(ctx context.Context, conn *pgx.Conn, _ pgx.TraceBatchStartData) context.Context {
	return k.count(ctx, conn)
}

func (*cutter) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData)     {}
func (*cutter) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {}
func (*cutter) TraceBatchEnd(context.Context, *pgx.Conn, pgx.TraceBatchEndData)     {}

func survivesBeingCutOff(c oldCluster) {
	node, cut := c.open(), &cutter{}
	config := node.Pool.Config()
	config.ConnConfig.Tracer = cut
	node.Close()
	var err error
	node.Pool, err = pgxpool.NewWithConfig(c.Context(), config)
	must(c.T, err)

	before, points := c.content(), 0
	for {
		points++
		cut.left = points
		if err = node.Migrate(c.Context(), postgres.Upgrade{}); cut.left > 0 {
			break
		}
		if err == nil || c.content() != before {
			c.Fatalf("cut off at round trip %d: %v, or the database has changed", points, err)
		}
	}
	must(c.T, err)
	if points < 20 {
		c.Errorf("it was cut off at only %d points", points)
	}
	wantFixture(c.T, "cluster", c.db)
}
