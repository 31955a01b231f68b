package postgres

import (
	"errors"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/wasched/wasched/internal/postgres/pgtest"
	"github.com/wasched/wasched/scheduler/journal"
)

func claim(run int64) journal.Batch {
	return journal.Batch{
		LastRun: run,
		Jobs:    []journal.JobState{{Job: "a", Keep: 9}},
		Records: []journal.Record{{Run: run, Job: "a", Status: journal.Running}},
	}
}

func wantRuns(t *testing.T, db *DB, want string) {
	t.Helper()
	if got := get[string](t, db, `SELECT ARRAY(SELECT run FROM runs ORDER BY run)::text`); got != want {
		t.Errorf("the runs are %s, want %s", got, want)
	}
}

func wantDeposed(t *testing.T, w *Writer, err error) {
	t.Helper()
	select {
	case <-w.Deposed():
	default:
		t.Error("it still leads")
	}
	for _, err := range []error{err, w.Commit(t.Context(), claim(99))} {
		if !errors.Is(err, ErrDeposed) {
			t.Errorf("got %v, want %v", err, ErrDeposed)
		}
	}
}

func TestOnlyTheLeaderWrites(t *testing.T) {
	db := migrated(t)
	first := lead(t, db)
	must(t, first.Commit(t.Context(), claim(1)))
	conn, err := db.Connect(t.Context(), "standby")
	must(t, err)
	if w, err := db.Lead(t.Context(), conn); w != nil || err != nil {
		t.Fatalf("a second Lead gave %v, %v", w, err)
	}
	must(t, conn.Close(t.Context()))
	if err := db.Commit(t.Context(), claim(98)); !errors.Is(err, ErrReadOnly) {
		t.Errorf("got %v", err)
	}

	exec(t, db, `SELECT pg_terminate_backend($1)`, first.conn.PgConn().PID())
	second := lead(t, db)
	wantDeposed(t, first, first.Commit(t.Context(), claim(97)))
	must(t, second.Commit(t.Context(), claim(2)))

	exec(t, db, `UPDATE meta SET revision = revision - 1`)
	wantDeposed(t, second, second.Commit(t.Context(), claim(96)))

	third := lead(t, db) // so the second has let go, unasked
	exec(t, db, `UPDATE meta SET revision = revision + 1`)
	_, err = third.Load(t.Context())
	wantDeposed(t, third, err)
	wantRuns(t, db, "{1,2}")
}

func TestCommitWithIsOneTransaction(t *testing.T) {
	db := migrated(t)
	w := lead(t, db)
	exec(t, db, `CREATE TABLE seen (run bigint)`)
	for _, failure := range []error{errTest, nil} {
		err := w.CommitWith(t.Context(), claim(1), func(tx pgx.Tx) error {
			_, err := tx.Exec(t.Context(), `INSERT INTO seen SELECT run FROM runs`)
			wantRuns(t, db, "{}")
			return errors.Join(err, failure)
		})
		if !errors.Is(err, failure) {
			t.Fatalf("got %v, want %v", err, failure)
		}
	}
	wantRuns(t, db, "{1}")
	if n := get[int](t, db, `SELECT count(*) FROM seen`); n != 1 {
		t.Errorf("%d rows were seen, want 1", n)
	}

	// Close must not wait for a statement that is stuck.
	entered, result := make(chan struct{}), make(chan error)
	go func() {
		result <- w.CommitWith(t.Context(), claim(2), func(tx pgx.Tx) error {
			close(entered)
			_, err := tx.Exec(t.Context(), `SET statement_timeout = 0; SELECT pg_sleep(3600)`)
			return err
		})
	}()
	<-entered
	w.Close()
	wantDeposed(t, w, <-result)
	wantRuns(t, db, "{1}")
}

func TestRestartDeposes(t *testing.T) {
	server := pgtest.Start(t)
	db := open(t, server.URL()+patient)
	must(t, db.Migrate(t.Context(), Upgrade{}))
	for i, mode := range []pgtest.Mode{pgtest.Fast, pgtest.Immediate} {
		w := lead(t, db)
		must(t, w.Commit(t.Context(), claim(int64(i+1))))
		server.Restart(t, mode)
		wantDeposed(t, w, w.Use(t.Context(), func(conn *pgx.Conn) error { return conn.Ping(t.Context()) }))
	}
	db.Pool.Reset()
	wantRuns(t, db, "{1,2}")
}

func TestLeaderStalledInAPipelineIsEvicted(t *testing.T) {
	db := migrated(t)
	stalled := lead(t, db)
	wire := stalled.conn.PgConn().Frontend()
	wire.SendParse(&pgproto3.Parse{Query: `UPDATE meta SET revision = revision + 1`})
	wire.SendBind(&pgproto3.Bind{})
	wire.SendExecute(&pgproto3.Execute{}) // and no Sync
	must(t, wire.Flush())

	conn, err := db.Connect(t.Context(), "standby")
	must(t, err)
	var w *Writer
	for limit := time.Now().Add(time.Minute); w == nil && time.Now().Before(limit); time.Sleep(5 * time.Millisecond) {
		// Within a transaction, so short a limit cannot end the standby itself.
		_, err = conn.Exec(t.Context(), `BEGIN; SET LOCAL idle_session_timeout = '20ms'`)
		must(t, err)
		w, err = db.Lead(t.Context(), conn)
		must(t, err)
		_, err = conn.Exec(t.Context(), `COMMIT`)
		must(t, err)
	}
	if w == nil {
		t.Fatal("the lock never came free")
	}
	defer w.Close()
	must(t, w.Commit(t.Context(), claim(1)))
	wantDeposed(t, stalled, stalled.Commit(t.Context(), claim(2)))
	wantRuns(t, db, "{1}")
}
