package postgres

import (
	"errors"
	"strings"
	"sync"
	"testing"
)

func TestErrorsHideThePassword(t *testing.T) {
	url := newURL(t)
	for _, password := range []string{"hunter2", "hunter2%zz", "hunter2 hunter2"} {
		_, rest, _ := strings.Cut(url, "@")
		for _, tail := range []string{"", "&connect_timeout=soon", "&pool_max_conns=0"} {
			_, err := Open(t.Context(), "postgres://wasched:"+password+"@"+rest+tail)
			if err == nil || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%q, %q: %v", password, tail, err)
			}
		}
	}
	// These are only parsed. What is not refused must keep the password out of all that errors name.
	for _, password := range []string{"a@hunter2", "12/hunter2", "a/hunter2", "a#hunter2", "a?hunter2", "a:hunter2"} {
		config, err := configure("postgres://me:" + password + "@127.0.0.1/db")
		if err == nil {
			if c := config.ConnConfig; c.Password != password {
				t.Errorf("%q is read as user %q at %q, database %q", password, c.User, c.Host, c.Database)
			}
		} else if strings.Contains(err.Error(), "hunter2") {
			t.Error(err)
		}
	}
}

func TestSettings(t *testing.T) {
	const show = `SELECT concat_ws(' ', VARIADIC array_agg(setting ORDER BY name)) FROM pg_settings WHERE name IN
		('application_name', 'idle_in_transaction_session_timeout', 'idle_session_timeout', 'jit', 'search_path', 'statement_timeout')`
	url := newURL(t) + "&connect_timeout=60"
	for _, c := range []struct {
		query, pool, own string
		size             int32
	}{
		{"", "wasched 10000 0 off wasched 60000", "mine 10000 10000 off wasched 60000", 8},
		{
			"&pool_max_conns=3&statement_timeout=90s&idle_session_timeout=70s&search_path=public",
			"wasched 10000 0 off wasched 90000", "mine 10000 70000 off wasched 90000", 3,
		},
	} {
		db := open(t, url+c.query)
		conn, err := db.Connect(t.Context(), "mine")
		must(t, err)
		var own string
		must(t, errors.Join(conn.QueryRow(t.Context(), show).Scan(&own), conn.Close(t.Context())))
		if pool, size := get[string](t, db, show), db.Pool.Config().MaxConns; pool != c.pool || own != c.own || size != c.size {
			t.Errorf("got %q, %q, %d; want %+v", pool, own, size, c)
		}
	}
}

func TestMigrate(t *testing.T) {
	url := newURL(t) + patient
	db := open(t, url)
	want := func(err, want error) {
		t.Helper()
		if !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
	}
	want(db.Check(t.Context()), ErrNoSchema)

	var nodes sync.WaitGroup
	for range 4 {
		node := open(t, url)
		nodes.Go(func() {
			if err := errors.Join(node.Migrate(t.Context(), Upgrade{}), node.Check(t.Context())); err != nil {
				t.Error(err)
			}
		})
	}
	nodes.Wait()
	if n := get[int](t, db, `SELECT count(*) FROM pg_tables WHERE schemaname = 'public'`); n != 0 {
		t.Errorf("%d tables are outside the schema", n)
	}
	exec(t, db, `SELECT FROM wasched.river_job, wasched.runs`)

	exec(t, db, `INSERT INTO migrations (version) SELECT max(version) + 1 FROM migrations`)
	want(db.Check(t.Context()), ErrNewer)
	want(db.Migrate(t.Context(), Upgrade{}), ErrNewer)
}
