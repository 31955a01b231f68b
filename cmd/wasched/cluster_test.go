//go:build unix

package main

import (
	"context"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/wasched/wasched/internal/postgres/pgtest"
	"github.com/wasched/wasched/scheduler/journal"
)

func clusterPolicies(t *testing.T, server *pgtest.Server) {
	f := newFleet(t, server)
	a := f.add("a", stampDefaults+pinned("one", "b", "")+pinned("one", "gpu", "")+pinned("soon", "c", "min_wake = '1s'")+
		pinned("grumble", "c", "retries = 2\nretry_delay = '100ms'")+pinned("sleep", "b", "lock = 'bed'")+pinned("nap", "c", "lock = 'bed'")+
		"[jobs.child]\nafter = ['one-b']\nqueue = 'c'\n", "one", "soon", "grumble", "sleep", "nap", "stamp")
	b, _ := f.add("b", ""), f.add("c", "")
	f.boot(f.nodes...)

	parent := f.achieve("one-b", journal.OK)
	f.awaitRecord("child", "follows", func(r journal.Record) bool { return r.Cause == journal.After && !r.Due.Before(parent.Due) && ended(r) })

	f.trigger("grumble-c")
	f.awaitRecord("grumble-c", "is tried thrice", func(r journal.Record) bool { return r.Attempt == 3 && r.Status.Failure() })

	f.achieve("soon-c", journal.OK)
	f.awaitRecord("soon-c", "wakes", func(r journal.Record) bool { return r.Cause == journal.Wake })
	f.insist("pause soon-c")

	f.until("a run that held its lock is canceled", func() bool {
		sleeper := f.begin("sleep-b", b)
		second, waiter := f.trigger("sleep-b"), f.trigger("nap-c")
		overlapped, unlocked := started(f.record(second)), started(f.record(waiter))
		if (overlapped || unlocked) && !ended(f.record(sleeper)) {
			t.Fatalf("beside run %d there are %+v and %+v", sleeper, f.record(second), f.record(waiter))
		}
		f.insist("cancel sleep-b")
		return f.outcome(sleeper).Status == journal.Canceled && f.outcome(second).Status == journal.Skipped && f.outcome(waiter).Status == journal.OK
	})

	const warning = "no node takes the queue gpu"
	waiting := f.trigger("one-gpu")
	f.until("the leader warns", func() bool { return a.said(warning) > 0 })
	if r := f.record(waiting); started(r) {
		t.Fatalf("it has no node, but its record is %+v", r)
	}
	if warnings := a.said(warning); warnings > a.said("leading the cluster") {
		t.Errorf("%d warnings: want one from each leader", warnings)
	}
	f.insist("nodes", warning)
	f.boot(f.add("gpu", ""))
	f.outcome(waiting)
	if r := f.achieve("one-gpu", journal.OK); r.Node != "gpu" {
		t.Errorf("not on the node of its queue: %+v", r)
	}
	if r := f.records(journal.Query{Job: "grumble-c"}); slices.ContainsFunc(r, func(r journal.Record) bool { return r.Attempt > 3 }) {
		t.Errorf("too many attempts: %+v", r)
	}
}

// Runs, wakes and notifications outlive the leader that began them.
func clusterHandover(t *testing.T, server *pgtest.Server) {
	var up, notified atomic.Bool
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if up.Load() {
			notified.Store(true)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(hook.Close)
	f := newFleet(t, server)
	schedules := stampDefaults + pinned("late", "w", "dirs = ['gate:/gate']\noverlap = 'allow'") +
		pinned("grumble", "w", "notify = '"+hook.URL+"'") + pinned("nap", "a", "")
	a, b, w := f.add("a", schedules, "late", "grumble", "nap"), f.add("b", schedules, "late", "grumble", "nap"), f.add("w", "")
	f.boot(f.nodes...)
	f.achieve("grumble-w", journal.Failed)

	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		f.until("a run survives its leader", func() bool {
			f.must(os.RemoveAll(filepath.Join(w.dir, "gate/1")))
			run, old := f.begin("late-w", w), f.leader(nil)
			old.halt(signal)
			up.Store(true)
			f.leader(old)
			w.write("gate/1", nil)
			f.boot(old)
			return f.outcome(run).Status == journal.OK
		})
	}
	if len(f.state("late-w")) != 1 || f.status("late-w").Wake.IsZero() {
		t.Errorf("the state is %q, and the job %+v", f.state("late-w"), f.status("late-w"))
	}
	f.until("the failure is told", notified.Load)

	b.halt(syscall.SIGTERM)
	f.until("the last node records its last run", func() bool {
		run := f.begin("nap-a", a)
		if a.halt(syscall.SIGTERM); f.record(run).Status == journal.OK {
			return true
		}
		f.boot(a)
		return false
	})
}

// Only one node with files is up at a time, so it is known whose files count.
func clusterFiles(t *testing.T, server *pgtest.Server) {
	f := newFleet(t, server)
	version := func(n int) string {
		return fmt.Sprint("workers = ", n+1, "\n", stampDefaults, pinned("one", "w", ""), pinned("env", "w", fmt.Sprintf("env = { VERSION = 'v%d' }", n)))
	}
	first := version(1) + pinned("late", "w", "dirs = ['gate:/gate']")
	a, b, w := f.add("a", first, "one", "env", "late"), f.add("b", first, "one", "env", "late"), f.add("w", "")
	prints := func(job, text string) bool {
		run := f.achieve(job, journal.OK).Run
		return slices.ContainsFunc(ask(f, func(ctx context.Context) ([]journal.Line, error) { return f.view.Log(ctx, run, 0) }),
			func(line journal.Line) bool { return strings.Contains(line.Text, text) })
	}
	f.boot(a, w)
	removed := f.begin("late-w", w)

	two, err := os.ReadFile("testdata/plugins/two.wasm")
	f.must(err)
	a.write("plugins/one.wasm", two)
	a.write("schedules.toml", []byte(version(2)))
	f.until("the edits reach the worker", func() bool { return prints("env-w", "VERSION=v2") && prints("one-w", "two") })
	f.insist("nodes --json", `"queues":["w","default"],"workers":3`)

	a.halt(syscall.SIGTERM)
	f.boot(b)
	f.until("both files are held back", func() bool { return b.said("schedules.toml, so the") > 0 && b.said("one.wasm, so the") > 0 })
	if !prints("env-w", "VERSION=v2") || !prints("one-w", "two") {
		t.Fatal("the standby has rolled the cluster back")
	}
	w.write("gate/1", nil) // its job has left the file, and its leader has gone
	f.outcome(removed)
	warnings := b.said("schedules.toml, so the")
	f.until("SIGHUP only warns again", func() bool {
		f.must(b.daemon.Signal(syscall.SIGHUP))
		return b.said("schedules.toml, so the") > warnings
	})
	if !prints("env-w", "VERSION=v2") || !prints("one-w", "two") {
		t.Fatal("SIGHUP has rolled the cluster back")
	}
	f.insist("publish --json", `{"published":[`)
	if !prints("env-w", "VERSION=v1") || !prints("one-w", "one") {
		t.Fatal("publish has not rolled the cluster back")
	}
	f.insist("publish", "nothing was held back")

	// Now a has the plugin that the cluster had before, and no job needs it when a takes over.
	b.write("schedules.toml", []byte(fmt.Sprint(stampDefaults, pinned("env", "w", "env = { VERSION = 'alone' }"))))
	f.until("the job is gone", func() bool { return prints("env-w", "VERSION=alone") })
	b.halt(syscall.SIGTERM)
	f.boot(a)
	a.write("schedules.toml", []byte(version(5)))
	f.until("the job is back", func() bool { return prints("env-w", "VERSION=v5") })
	if r := f.achieve("one-w", journal.Failed); !strings.Contains(r.Error, "held back") {
		t.Errorf("the plugin should be held back, but the record is %+v", r)
	}
	a.halt(syscall.SIGTERM)

	stranger := f.add("x", pinned("stamp", "x", ""), "stamp")
	f.boot(stranger)
	f.until("another project's file is held back", func() bool { return stranger.said("schedules.toml, so the") > 0 })
	stranger.halt(syscall.SIGTERM)

	b.write("schedules.toml", []byte(version(3)))
	f.boot(b)
	f.until("an edit while it was down is published", func() bool { return prints("env-w", "VERSION=v3") })

	b.halt(syscall.SIGTERM)
	f.eventually("a release as if from a later wasched", func() error {
		_, err := f.view.Pool.Exec(t.Context(), `
			INSERT INTO files VALUES ('new', 'novelty = 1') ON CONFLICT DO NOTHING;
			INSERT INTO releases (zone, files) VALUES ('UTC', '{"schedules.toml": {"hash": "new"}}');
			INSERT INTO versions SELECT file, 'new', origin, now() FROM versions
				WHERE file = 'schedules.toml' ORDER BY published DESC LIMIT 1 ON CONFLICT DO NOTHING`)
		return err
	})
	f.until("the worker stands aside", func() bool { return w.said("this node takes no runs") > 0 })
	b.write("schedules.toml", []byte(version(4)))
	f.boot(b)
	f.until("an edit mends the cluster", func() bool { return prints("env-w", "VERSION=v4") })
}

// The commands run on a machine with no files, and the console on a worker in another zone.
func clusterFromAnywhere(t *testing.T, server *pgtest.Server) {
	const (
		secret, plain = "swordfish-5f1c9a", "herring-77b2e0"
		keys          = "secrets = { TOKEN = { env = 'API_TOKEN' } }\nenv = { PLAIN = '" + plain + "' }"
	)
	f := newFleet(t, server)
	a, w := f.add("a", stampDefaults+pinned("env", "w", keys)+pinned("env", "a", keys)+pinned("count", "w", "memory = '2MiB'")+
		pinned("one", "w", "dirs = ['gate:/gate']")+pinned("one", "a", "secrets.KEY.file = 'gate/key'")+
		"[jobs.daily]\nschedule = '0 9 * * *'\nplugin = 'one'\n", "env", "count", "one"), f.add("w", "")
	a.env, w.env = []string{"TZ=Asia/Tokyo"}, []string{"TZ=America/New_York", "API_TOKEN=" + secret}
	w.listen()
	serves := func(method, path string, status int, text string) { f.serves(w, method, path, status, text) }
	w.launch(w.verb, w.flags...)
	f.awaitStart(w, "waiting for schedules")
	serves("GET", "/healthz", http.StatusServiceUnavailable, "")
	f.boot(a)
	f.awaitStart(w, "ready: ")

	if r := f.achieve("one-w", journal.Failed); !strings.Contains(r.Error, "keep it outside every folder") {
		t.Errorf("its folder holds the file of a secret, but the record is %+v", r)
	}
	f.insist("trigger env-w --wait", "TOKEN=", "WASCHED_TIMEZONE=Asia/Tokyo")
	if r := f.achieve("env-a", journal.Failed); !strings.Contains(r.Error, "API_TOKEN") {
		t.Errorf("a has no such secret, but the record is %+v", r)
	}
	run := f.achieve("env-w", journal.OK).Run
	f.achieve("count-w", journal.OK)
	f.insist("nodes", "leader", "worker")
	f.insist("history env-w --json", `"node":"w"`)
	f.insist(fmt.Sprint("logs ", run), plain)
	f.insist("state count-w", "x")
	f.insist("state count-w --clear")
	f.insist("pause daily")
	f.insist("list daily --json", `"paused":true`, "Asia/Tokyo")
	f.insist("resume daily")
	f.insist("cancel daily")
	f.insist("next daily --json", "09:00:00+09:00")
	f.insist("simulate --for 2d", "daily")
	f.insist("exec daily", "one")
	f.insist("worker --help", "--database")

	serves("GET", "/healthz", http.StatusOK, "")
	serves("GET", "/metrics", http.StatusOK, "go_goroutines")
	serves("GET", "/", http.StatusOK, "daily")
	serves("GET", "/timeline", http.StatusOK, "env-w")
	serves("GET", fmt.Sprint("/runs/", run), http.StatusOK, plain)
	serves("GET", fmt.Sprint("/runs/", run), http.StatusOK, "<dt>Node</dt><dd>w</dd>")
	f.until("the console pauses a job", func() bool {
		serves("POST", "/jobs/daily/pause", http.StatusOK, "")
		return f.status("daily").Paused
	})

	a.halt(syscall.SIGTERM)
	serves("GET", "/healthz", http.StatusServiceUnavailable, "")
	serves("GET", "/", http.StatusOK, "daily")
	serves("GET", "/jobs/daily", http.StatusOK, "daily")
	f.insist("list", "daily", "no leader")

	dump := strings.Join(ask(f, func(ctx context.Context) ([]string, error) {
		rows, _ := f.view.Pool.Query(ctx, `SELECT query_to_xml(format('SELECT t::text FROM %I t', tablename), true, false, '')::text
			FROM pg_tables WHERE schemaname = 'wasched'`)
		return pgx.CollectRows(rows, pgx.RowTo[string])
	}), "\n")
	has := func(text string) bool {
		return strings.Contains(dump, text) || strings.Contains(dump, hex.EncodeToString([]byte(text)))
	}
	if !has("PLAIN="+plain) || has(secret) || has(f.password()) {
		t.Errorf("the database should have the guest's output, and no secret:\n%s", dump)
	}
}
