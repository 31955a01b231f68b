package postgres

import (
	"log"
	"sync"
	"testing"
	"time"

	"github.com/wasched/wasched/internal/postgres/pgtest"
)

// The tests share a server, which the first that needs it starts.
var (
	shared      *pgtest.Server
	startShared = sync.OnceValue(func() (err error) {
		shared, err = pgtest.New()
		return err
	})
)

func TestMain(m *testing.M) {
	m.Run()
	if shared != nil {
		if err := shared.Close(); err != nil {
			log.Fatal(err)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// patient keeps a slow machine from costing a test its connection.
const patient = "&idle_session_timeout=0&idle_in_transaction_session_timeout=0&connect_timeout=60"

func newURL(t testing.TB) string {
	t.Helper()
	pgtest.Require(t, startShared())
	return shared.NewDatabase(t)
}

func open(t testing.TB, url string) *DB {
	t.Helper()
	db, err := Open(t.Context(), url)
	must(t, err)
	t.Cleanup(db.Close)
	return db
}

func migrated(t testing.TB) *DB {
	t.Helper()
	db := open(t, newURL(t)+patient)
	must(t, db.Migrate(t.Context(), Upgrade{}))
	return db
}

// lead waits for the lock, which the server frees a moment after its holder has gone.
func lead(t testing.TB, db *DB) *Writer {
	t.Helper()
	conn, err := db.Connect(t.Context(), "test")
	must(t, err)
	for limit := time.Now().Add(time.Minute); time.Now().Before(limit); time.Sleep(5 * time.Millisecond) {
		w, err := db.Lead(t.Context(), conn)
		must(t, err)
		if w != nil {
			t.Cleanup(w.Close)
			return w
		}
	}
	t.Fatal("the lock never came free")
	return nil
}

func exec(t testing.TB, db *DB, sql string, args ...any) {
	t.Helper()
	_, err := db.Pool.Exec(t.Context(), sql, args...)
	must(t, err)
}

func get[T any](t testing.TB, db *DB, sql string) (value T) {
	t.Helper()
	must(t, db.Pool.QueryRow(t.Context(), sql).Scan(&value))
	return value
}
