package postgres

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	process "os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/internal/postgres/pgtest"
)

func parse(t *testing.T, text string) (u *url.URL, password string) {
	u, err := url.Parse(text)
	must(t, err)
	password, _ = u.User.Password()
	return u, password
}

func TestFindsThePrimary(t *testing.T) {
	secondURL := newURL(t)
	second, password := parse(t, secondURL)
	first := pgtest.Start(t)
	admin := open(t, first.URL())
	exec(t, admin, `CREATE DATABASE `+second.Path[1:])
	folder := get[string](t, admin, `SHOW data_directory`)
	exec(t, admin, `ALTER ROLE wasched PASSWORD '`+password+`'`)

	db := open(t, strings.Replace(secondURL, second.Host, first.Addr()+","+second.Host, 1)+patient)
	const host = `SELECT host(inet_server_addr()) || ':' || inet_server_port()`
	if got := get[string](t, db, host); got != first.Addr() {
		t.Fatalf("it took %s while the first host was a primary", got)
	}
	must(t, os.WriteFile(filepath.Join(folder, "standby.signal"), nil, 0o644))
	first.Restart(t, pgtest.Fast)
	db.Pool.Reset() // as a node does when its heartbeat fails
	must(t, db.Migrate(t.Context(), Upgrade{}))
	must(t, lead(t, db).Commit(t.Context(), claim(1)))
	if got := get[string](t, db, host); got != second.Host {
		t.Errorf("it took %s, and not %s", got, second.Host)
	}

	standby := strings.Replace(secondURL, second.Host, first.Addr(), 1) + patient
	if _, err := Open(t.Context(), standby); !errors.Is(err, errNoPrimary) {
		t.Errorf("with only a standby: %v", err)
	}
	if !get[bool](t, open(t, standby+"&target_session_attrs=standby"), `SELECT pg_is_in_recovery()`) {
		t.Error("the URL's own choice was not taken")
	}
}

// bouncer starts a PgBouncer, with no settings but the mode, and returns the URL through it.
func bouncer(t *testing.T, direct, mode string) string {
	program, err := process.LookPath("pgbouncer")
	if err != nil {
		program, err = process.LookPath("/usr/sbin/pgbouncer")
	}
	if err != nil && os.Getenv("WASCHED_TEST_ALL") != "1" {
		t.Skip("PgBouncer is not installed; make test-all installs it")
	}
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address := listener.Addr().(*net.TCPAddr)
	must(t, listener.Close())

	u, password := parse(t, direct)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "users"), fmt.Appendf(nil, `"wasched" %q`, password), 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "settings"), fmt.Appendf(nil,
		"[databases]\n* = host=127.0.0.1 port=%s\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\nunix_socket_dir =\nauth_file = users\npool_mode = %s\n",
		u.Port(), address.Port, mode), 0o644))
	cmd := process.CommandContext(t.Context(), program, "settings")
	if cmd.Dir = dir; os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--user", "nobody")
	}
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	for limit := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		conn, err := net.Dial("tcp", address.String())
		if err == nil {
			must(t, conn.Close())
			return strings.Replace(direct, u.Host, address.String(), 1)
		}
		if time.Now().After(limit) {
			t.Fatal(err)
		}
	}
}

func TestPgBouncerInSessionMode(t *testing.T) {
	db := open(t, bouncer(t, newURL(t), "session")+patient+"&statement_timeout=90s")
	must(t, db.Migrate(t.Context(), Upgrade{}))
	if n := get[int](t, db, `SELECT count(*) FROM pg_tables WHERE schemaname = 'public'`); n != 0 {
		t.Errorf("%d tables are outside the schema", n)
	}
	for run := range int64(3) { // each leader and pool gets a session that another has used
		db.Pool.Reset()
		w := lead(t, db)
		must(t, w.Commit(t.Context(), claim(run+1)))
		rival, err := db.Connect(t.Context(), "rival")
		must(t, err)
		if second, err := db.Lead(t.Context(), rival); second != nil || err != nil {
			t.Fatalf("a second leader: %v, %v", second, err)
		}
		const seen = `SELECT concat_ws(' ', current_setting('statement_timeout'), application_name, (SELECT max(run) FROM runs)) FROM leader JOIN pg_stat_activity USING (pid)`
		if got, want := get[string](t, db, seen), fmt.Sprint("90s test ", run+1); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		must(t, rival.Close(t.Context()))
		w.Close()
	}
}

func TestPgBouncerInTransactionModeIsRefused(t *testing.T) {
	direct := newURL(t)
	err := open(t, bouncer(t, direct, "transaction")+patient).Migrate(t.Context(), Upgrade{})
	if !errors.Is(err, errSharedSession) {
		t.Errorf("got %v", err)
	}
	if n := get[int](t, open(t, direct), `SELECT count(*) FROM pg_tables WHERE schemaname IN ('public', 'wasched')`); n != 0 {
		t.Errorf("%d tables were made", n)
	}
}
