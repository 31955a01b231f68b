//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/cluster"
	"github.com/wasched/wasched/internal/postgres"
	"github.com/wasched/wasched/internal/postgres/pgtest"
	"github.com/wasched/wasched/scheduler/journal"
)

// TestCluster runs real nodes against a real PostgreSQL. On a machine that stalls, any
// node may lose its lease, its runs or the lead at any moment, and any command may fail.
// So a scenario asserts only what holds even then, and repeats what needs some luck.
func TestCluster(t *testing.T) {
	if os.Getenv("WASCHED_TEST_ALL") != "1" {
		t.Skip("it takes a minute and needs PostgreSQL: set WASCHED_TEST_ALL=1, as make test-all does")
	}
	server := pgtest.Start(t, "max_connections=600")
	var all sync.WaitGroup // they mostly sleep, and t.Parallel would run only one for each core
	for name, scenario := range map[string]func(*testing.T, *pgtest.Server){
		"kills": clusterKills, "freeze": clusterFreeze, "cuts": clusterCuts, "restart": clusterRestart, "late": clusterLateResults,
		"policies": clusterPolicies, "handover": clusterHandover, "files": clusterFiles, "anywhere": clusterFromAnywhere,
		"memory": clusterMemory, "room": clusterRoom, "recall": clusterRecall, "edits": clusterEdits, "health": clusterHealth,
		"scripts": clusterScripts, "pipeline": clusterPipeline,
	} {
		all.Go(func() { t.Run(name, func(t *testing.T) { scenario(t, server) }) })
	}
	all.Wait()
}

// A fleet is a cluster under test. As a rig it is a machine with no files, for commands.
type fleet struct {
	*rig
	url, server string
	view        cluster.View
	nodes       []*member
}

// A member is a node, with a folder and a network path of its own. It takes the default
// queue, and the one that has its name.
type member struct {
	*rig
	name, verb string
	flags      []string
	path       *proxy
}

func newFleet(t *testing.T, server *pgtest.Server) *fleet {
	f := &fleet{rig: &rig{T: t, dir: t.TempDir()}, server: server.Addr()}
	f.eventually("a database", func() (err error) {
		f.url, err = server.CreateDatabase(t.Context())
		return err
	})
	f.eventually("a connection", func() (err error) {
		f.view.DB, err = postgres.Open(t.Context(), f.url)
		return err
	})
	f.env, f.view.Path = []string{"WASCHED_DATABASE=" + f.url}, filepath.Join(f.dir, "schedules.toml")
	t.Cleanup(func() {
		f.view.Close()
		for _, m := range f.nodes {
			var told []string
			for _, e := range m.log() {
				if strings.Contains(e.Msg+e.Error, f.password()) {
					t.Errorf("the log of %s has the password: %+v", m.name, e)
				}
				if e.Event != "output" && e.Event != "run" {
					told = append(told, fmt.Sprint(e.Time.Format("15:04:05.000 "), e.Msg, " ", e.Error))
				}
			}
			if t.Failed() || testing.Verbose() {
				t.Logf("%s:\n%s\n%s", m.name, strings.Join(told, "\n"), &m.stderr)
			}
			if crash.Match(m.stderr.Bytes()) {
				t.Errorf("%s crashed:\n%s", m.name, &m.stderr)
			}
		}
	})
	return f
}

var (
	crash = regexp.MustCompile(`panic|fatal error|DATA RACE`)
	// What a node may say when it gives up, at its start or its stop, on a machine that stalls.
	stall = regexp.MustCompile(`timeout|deadline|closed|terminating connection|broken pipe|reset by peer|EOF|did not take the outcome`)
)

func (f *fleet) password() string {
	u, err := url.Parse(f.url)
	f.must(err)
	password, _ := u.User.Password()
	return password
}

// add adds a node that is yet to be started. Without schedules it is a worker.
func (f *fleet) add(name, schedules string, plugins ...string) *member {
	m := &member{name: name, verb: "worker", path: newProxy(f.T, f.server)}
	if m.rig = (&rig{T: f.T, dir: f.TempDir()}); schedules != "" {
		m.rig, m.verb = newRig(f.T, schedules, plugins...), "run"
	}
	f.must(os.Mkdir(filepath.Join(m.dir, "gate"), 0o777))
	m.flags = []string{"--node", name, "--queue", name, "--queue", "default", "--database", strings.Replace(f.url, f.server, m.path.address, 1)}
	f.nodes = append(f.nodes, m)
	return m
}

// boot starts nodes all at once, and waits until they are ready.
func (f *fleet) boot(members ...*member) {
	f.Helper()
	for _, m := range members {
		m.launch(m.verb, m.flags...)
	}
	for _, m := range members {
		f.awaitStart(m, "ready: ")
	}
}

// awaitStart waits for a line of a node that was launched, and launches it again if it gives up.
func (f *fleet) awaitStart(m *member, text string) {
	f.Helper()
	f.until(m.name+" says "+text, func() bool {
		select {
		case <-m.exited:
			m.excuse()
			m.launch(m.verb, m.flags...)
		default:
		}
		return m.said(text) > 0
	})
}

// excuse fails the test if a node that has ended complained of anything but a stall.
func (m *member) excuse() {
	m.Helper()
	if text := m.stderr.Bytes(); len(text) > 0 && !stall.Match(text) || crash.Match(text) {
		m.Fatalf("%s failed:\n%s", m.name, text)
	}
}

func (m *member) halt(signal syscall.Signal) {
	m.Helper()
	err := m.daemon.Signal(signal)
	select {
	case <-m.exited:
	case <-time.After(patience):
		m.Fatalf("%s outlives the signal %q", m.name, signal)
	}
	m.excuse()
	m.must(err)
}

// freeze returns once the node stands still.
func (m *member) freeze() {
	m.must(m.daemon.Signal(syscall.SIGSTOP))
	for state := syscall.WaitStatus(0); !state.Stopped(); {
		if _, err := syscall.Wait4(m.daemon.Pid, &state, syscall.WUNTRACED, nil); err != syscall.EINTR {
			m.must(err)
		}
	}
}

func (m *member) thaw() { m.must(m.daemon.Signal(syscall.SIGCONT)) }

// said counts the lines with that text since the node last started.
func (m *member) said(text string) (n int) {
	for _, e := range m.log()[m.latest:] {
		if strings.Contains(e.Msg, text) {
			n++
		}
	}
	return n
}

func (m *member) printed(run int64, text string) bool {
	return slices.ContainsFunc(m.log(), func(e logEvent) bool { return e.Run == run && e.Event == "output" && strings.Contains(e.Msg, text) })
}

// write replaces a file in one step.
func (m *member) write(name string, data []byte) {
	m.must(os.WriteFile(filepath.Join(m.dir, "new"), data, 0o666))
	m.must(os.Rename(filepath.Join(m.dir, "new"), filepath.Join(m.dir, name)))
}

const memberToken = "0123456789abcdef0123456789abcdef"

// listen gives a node that is yet to be started a port.
func (m *member) listen() {
	m.write("token", []byte(memberToken))
	m.flags = append(m.flags, "--listen", "127.0.0.1:0", "--token-file", "token")
}

// serves repeats a request until a node answers with that status and text.
func (f *fleet) serves(m *member, method, path string, status int, text string) {
	f.Helper()
	f.eventually(path, func() error {
		address := m.await("the address", func(e logEvent) bool { return e.Event == "listen" }).Address
		request, err := http.NewRequestWithContext(f.Context(), method, "http://"+address+path, nil)
		f.must(err)
		request.Header.Set("Authorization", "Bearer "+memberToken)
		response, err := (&http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}).Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if body, _ := io.ReadAll(response.Body); response.StatusCode != status || !strings.Contains(string(body), text) {
			return fmt.Errorf("%s, want %d and %q:\n%s", response.Status, status, text, body)
		}
		return nil
	})
}

// eventually repeats try until it succeeds. One slow try does not use up its patience.
func (f *fleet) eventually(what string, try func() error) {
	f.Helper()
	for tries, deadline := 1, time.Now().Add(2*patience); ; tries++ {
		late, err := time.Now().After(deadline), try()
		if err == nil {
			return
		}
		if late && tries > 2 {
			f.Fatalf("still waiting for %s: %v", what, err)
		}
		time.Sleep(150 * time.Millisecond)
	}
}

func (f *fleet) until(what string, holds func() bool) {
	f.Helper()
	f.eventually("the time when "+what, func() error {
		if holds() {
			return nil
		}
		return context.DeadlineExceeded
	})
}

// insist repeats a command until it succeeds and prints all of texts.
func (f *fleet) insist(command string, texts ...string) {
	f.Helper()
	f.eventually(command, func() error {
		out, err := f.command(strings.Fields(command)...).CombinedOutput()
		if crash.Match(out) || strings.Contains(string(out), f.password()) {
			f.Fatalf("%s:\n%s", command, out)
		}
		if err != nil || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(string(out), text) }) {
			return fmt.Errorf("%v, want %q in:\n%s", err, texts, out) //nolint:errorlint // it may be nil
		}
		return nil
	})
}

func ask[T any](f *fleet, question func(context.Context) (T, error)) (answer T) {
	f.Helper()
	f.eventually("an answer", func() (err error) {
		answer, err = question(f.Context())
		return err
	})
	return answer
}

func (f *fleet) records(q journal.Query) []journal.Record {
	return ask(f, func(ctx context.Context) ([]journal.Record, error) { return f.view.History(ctx, q) })
}

func (f *fleet) state(job string) journal.Values {
	return ask(f, func(ctx context.Context) (journal.Values, error) { return f.view.Values(ctx, job) })
}

func (f *fleet) status(job string) api.Job {
	return ask(f, func(ctx context.Context) ([]api.Job, error) {
		return f.view.Client().Jobs(ctx, api.Selection{Names: []string{job}})
	})[0]
}

// record is the zero record while there is none.
func (f *fleet) record(run int64) (r journal.Record) {
	for _, r = range f.records(journal.ForRun(run)) {
		break
	}
	return r
}

func ended(r journal.Record) bool { return r.Status != "" && r.Status != journal.Running }

func (f *fleet) outcome(run int64) (r journal.Record) {
	f.Helper()
	f.until(fmt.Sprint("run ", run, " has ended"), func() bool { r = f.record(run); return ended(r) })
	return r
}

func (f *fleet) awaitRecord(job, what string, match func(journal.Record) bool) {
	f.Helper()
	f.until(job+" "+what, func() bool { return slices.ContainsFunc(f.records(journal.Query{Job: job, Limit: 50}), match) })
}

func (f *fleet) trigger(job string) int64 {
	return ask(f, func(ctx context.Context) (int64, error) { return f.view.Client().Trigger(ctx, job, api.Ask{}) })
}

// achieve triggers a job until a run ends with that status.
func (f *fleet) achieve(job string, want journal.Status) (r journal.Record) {
	f.Helper()
	f.eventually(fmt.Sprint(job, " to be ", want), func() error {
		if r = f.outcome(f.trigger(job)); r.Status != want {
			return fmt.Errorf("the last record is %+v", r)
		}
		return nil
	})
	return r
}

// begin triggers a job until a run of it is asleep on m.
func (f *fleet) begin(job string, m *member) (run int64) {
	f.Helper()
	f.until(job+" sleeps on "+m.name, func() bool {
		run = f.trigger(job)
		f.until(job+" has begun", func() bool { return m.printed(run, "asleep") || ended(f.record(run)) })
		if m.printed(run, "asleep") {
			return true
		}
		f.insist("cancel " + job) // a trigger that seemed to fail may be in the way
		return false
	})
	return run
}

// leader waits for a leader other than not.
func (f *fleet) leader(not *member) (leader *member) {
	f.Helper()
	f.until("there is a new leader", func() bool {
		for _, n := range ask(f, f.view.Nodes) {
			if n.Role == "leader" {
				leader = f.nodes[slices.IndexFunc(f.nodes, func(m *member) bool { return m.name == n.Name })]
			}
		}
		return leader != nil && leader != not
	})
	return leader
}

func (f *fleet) wantLost(run int64) {
	f.Helper()
	if r := f.outcome(run); r.Status != journal.Lost || r.Node == "" {
		f.Fatalf("want a lost run with its node, got %+v", r)
	}
}

// pinned returns a manual job, named after its plugin and its queue.
func pinned(plugin, queue, more string) string {
	return fmt.Sprintf("[jobs.%s-%s]\nschedule = 'manual'\nplugin = %[1]q\nqueue = %[2]q\n%s\n", plugin, queue, more)
}
