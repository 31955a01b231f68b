//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wasched/wasched/internal/cluster"
	"github.com/wasched/wasched/internal/postgres/pgtest"
	"github.com/wasched/wasched/scheduler/journal"
)

// Three nodes have memory for two runs each, and seven are due at once.
func clusterMemory(t *testing.T, server *pgtest.Server) {
	f := newFleet(t, server)
	schedules := "total_memory = '128MiB'\n[defaults]\ntimeout = '1h'\nmemory = '64MiB'\nplugin = 'sleep'\nretries = 100\nretry_delay = '100ms'\n" +
		"[jobs.go]\nschedule = 'manual'\nplugin = 'one'\n"
	for i := range 7 {
		schedules += fmt.Sprintf("[jobs.j%d]\nafter = ['go']\n", i)
	}
	f.add("a", schedules, "sleep", "one")
	f.add("b", "")
	f.add("c", "")
	f.boot(f.nodes...)
	f.achieve("go", journal.OK)
	f.until("each node runs two, and the seventh waits for memory", func() bool {
		nodes := ask(f, f.view.Nodes)
		if slices.ContainsFunc(nodes, func(n cluster.NodeStatus) bool { return n.Running > 2 && n.Alive }) {
			t.Fatalf("a node has more than it has memory for: %+v", nodes)
		}
		running := f.records(journal.Query{Status: journal.Running})
		if len(running) > 6 {
			t.Fatalf("more are shown as running than can be: %+v", running)
		}
		waiting := 0
		for i := range 7 {
			if strings.HasPrefix(f.status(fmt.Sprint("j", i)).WaitsFor, "memory") {
				waiting++
			}
		}
		return waiting == 1 && len(running) == 6 && !slices.ContainsFunc(running, func(r journal.Record) bool { return r.Node == "" })
	})
}

// What goes wrong with the leader's files goes as it does on one machine.
func clusterEdits(t *testing.T, server *pgtest.Server) {
	f := newFleet(t, server)
	schedules := stampDefaults + pinned("one", "w", "") + pinned("nap", "w", "dirs = ['nowhere:/data']")
	a, w := f.add("a", schedules, "one", "nap"), f.add("w", "")
	f.boot(a, w)
	if r := f.achieve("nap-w", journal.Failed); !strings.Contains(r.Error, "there is no folder") {
		t.Errorf("its folder is missing, but the record is %+v", r)
	}

	// A save in place that pauses before its last line.
	file, err := os.OpenFile(filepath.Join(a.dir, "schedules.toml"), os.O_WRONLY|os.O_APPEND, 0)
	f.must(err)
	began := time.Now()
	for _, piece := range []string{"[jobs.half]\nschedule = 'every 10ms'\nplugin = 'one'\n", "enabled = false\n"} {
		_, err = file.WriteString(piece)
		f.must(err)
		time.Sleep(500 * time.Millisecond)
	}
	prompt := time.Since(began) < 2*time.Second
	f.must(file.Close())
	f.insist("list half", "disabled")
	if records := f.records(journal.Query{Job: "half"}); prompt && len(records) > 0 {
		t.Errorf("half a save has run: %+v", records)
	}

	good, err := os.ReadFile("testdata/plugins/one.wasm")
	f.must(err)
	a.write("plugins/one.wasm", good[:len(good)/2])
	a.write("schedules.toml", []byte(schedules+pinned("two", "w", "")))
	f.insist("list two-w --json", `"standing":"cannot_load"`, "no such file")
	f.insist("list one-w --json", `"standing":"cannot_load"`, "one.wasm")
	f.achieve("one-w", journal.OK)
	a.write("plugins/one.wasm", good)
	a.write("plugins/two.wasm", append(good, 0, 2, 1, '2')) // with a section that makes it new
	f.insist("list one-w --json", `"standing":"ok"`)
	f.achieve("two-w", journal.OK)

	// Without its database, the node must not run the jobs alone.
	a.halt(syscall.SIGTERM)
	a.refused("moved to a cluster", "run", "--for", "1ms")
	f.must(os.Remove(filepath.Join(a.dir, ".wasched/migrated")))
	a.start()
	a.awaitMessage("ready: ")
	a.refused("a daemon runs these jobs alone", append([]string{"run", "--for", "1ms"}, a.flags...)...)
}

func clusterHealth(t *testing.T, server *pgtest.Server) {
	f := newFleet(t, server)
	a, w := f.add("a", stampDefaults+pinned("sleep", "a", "")+pinned("sleep", "w", ""), "sleep"), f.add("w", "")
	a.listen()
	w.listen()
	f.boot(a, w)
	f.serves(a, "GET", "/healthz", http.StatusOK, "")

	// River can fetch nothing, though the heartbeats are answered.
	alter := func(sql string) {
		f.eventually(sql, func() error { _, err := f.view.Pool.Exec(t.Context(), sql); return err })
	}
	alter(`ALTER TABLE river_job RENAME attempted_by TO hidden`)
	f.serves(a, "GET", "/api/v1/health", http.StatusServiceUnavailable, "River")
	f.serves(a, "GET", "/healthz", http.StatusServiceUnavailable, "")
	a.awaitMessage("River")
	alter(`ALTER TABLE river_job RENAME hidden TO attempted_by`)
	f.serves(a, "GET", "/healthz", http.StatusOK, "")

	for _, m := range []*member{w, a} {
		run := f.begin("sleep-"+m.name, m)
		f.must(m.daemon.Signal(syscall.SIGTERM))
		f.serves(m, "GET", "/api/v1/health", http.StatusServiceUnavailable, "stopping")
		f.serves(m, "GET", "/healthz", http.StatusServiceUnavailable, "")
		f.serves(m, "GET", fmt.Sprint("/api/v1/runs/", run), http.StatusOK, "sleep-")
		m.halt(syscall.SIGTERM)
	}
}
