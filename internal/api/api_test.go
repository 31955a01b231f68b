package api_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/sqlite"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

const schedules = `
[defaults]
timeout = "1h"
[jobs."größe"]
schedule = "manual"
tags = ["db"]
[jobs.wait]
schedule = "manual"
tags = ["db"]
[jobs.off]
schedule = "manual"
enabled = false
`

var line = journal.Line{Time: time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC), Stream: "log", Level: slog.LevelWarn, Text: "<b>\x1b"}

// guest logs a line twice. As the job "wait" it then lasts until it is canceled.
type guest struct{}

func (guest) Execute(ctx context.Context, run *scheduler.Run) scheduler.Result {
	run.Log(line)
	run.Log(line)
	if run.Job == "wait" {
		<-ctx.Done()
	}
	return scheduler.Result{Err: ctx.Err()}
}

// A project has a scheduler on a real journal, behind a real socket.
type project struct {
	offline api.Offline
	handler http.Handler
	client  *api.Client
	ended   chan journal.Record
	stop    func()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, state string) *project {
	p := &project{offline: api.Offline{Config: filepath.Join(t.TempDir(), "schedules.toml"), Folder: state}, ended: make(chan journal.Record, 100)}
	must(t, os.WriteFile(p.offline.Config, []byte(schedules), 0o666))
	file, err := config.Load(p.offline.Config)
	must(t, err)
	db, err := sqlite.Open(state)
	must(t, err)
	s, err := scheduler.New(scheduler.Options{Journal: db, Listeners: []func(journal.Record){func(r journal.Record) { p.ended <- r }}})
	must(t, err)
	for _, job := range file.Jobs {
		must(t, s.Add(job.Plan(guest{})))
	}
	s.Start()
	p.handler = api.Handler(api.Local{File: func() *config.File { return file }, Scheduler: s}, scheduler.Operate(s).Health)
	server, err := api.ServeSocket(state, p.handler, slog.Default())
	must(t, err)
	p.client = api.NewClient(state, p.offline)
	p.stop = func() {
		p.stop = func() {}
		scheduler.Operate(s).Interrupt()
		must(t, s.Stop(context.Background()))
		server.Close()
		must(t, db.Close())
	}
	t.Cleanup(func() { p.stop() })
	return p
}

func TestEndpoints(t *testing.T) {
	p := start(t, t.TempDir())
	_, err := p.client.Trigger(t.Context(), "größe", api.Ask{})
	must(t, err)
	<-p.ended
	for _, c := range []struct {
		request, body string
		status        int
		want          string
	}{
		{"GET board?tag=db&skip=1", "", 200, `"matched":2,"rows":[{"job":"wait"`},
		{"GET board?show=good", "", 400, `show is \"good\"`},
		{"GET jobs?tag=db", "", 200, `"job":"wait"`},
		{"GET jobs?tag=dbb", "", 404, `did you mean \"db\"`},
		{"GET jobs/gr%C3%B6%C3%9Fe", "", 200, `"last_status":"ok"`},
		{"GET jobs/gr%C3%B6%C3%9Fe", "", 200, `"standing":"ok"`},
		{"GET jobs/gro%CC%88%C3%9Fe", "", 200, `"job":"größe"`},
		{"GET jobs/wai", "", 404, `did you mean \"wait\"`},
		{"GET runs?job=gro%CC%88%C3%9Fe&status=OK", "", 200, `[{"run":"1"`},
		{"GET runs?job=off", "", 200, `[]`},
		{"GET runs?job=nobody", "", 404, `no job`},
		{"GET runs?after=1", "", 200, `[]`},
		{"GET runs?before=1", "", 200, `[]`},
		{"GET runs?status=good", "", 400, `status is \"good\"`},
		{"GET runs?limit=-1", "", 400, `limit is \"-1\"`},
		{"GET runs/1", "", 200, `"cause":"manual"`},
		{"GET runs/0", "", 404, `no record`},
		{"GET runs/99999999999999999999", "", 400, `not a whole number`},
		{"GET runs/1/log", "", 200, `"stream":"log","level":"warn"`},
		{"GET runs/1/log?skip=2", "", 200, `[]`},
		{"GET runs/2/log", "", 404, `no record`},
		{"GET jobs/wait/trigger", "", 405, ``},
		{"POST jobs/off/trigger", "", 409, `disabled`},
		{"POST jobs/wait/trigger?due=", "", 400, `not a time`},
		{"POST jobs/wait/trigger?due=soon", "", 400, `due is \"soon\"`},
		{"POST jobs/wait/trigger?due=0000-01-01T00:00:00%2B05:00", "", 400, `9999`},
		{"POST jobs/wait/trigger?due=9999-12-31T23:59:59-05:00", "", 400, `9999`},
		{"POST jobs/wait/trigger?due=0001-01-01T00:00:00Z", "", 400, `not a time`},
		{"POST jobs/wait/trigger?due=2027-06-01T09:00:00Z;x", "", 400, `cannot be read`},
		{"POST jobs/wait/trigger", `{"argv":["--dry-run"]}`, 400, `unknown field \"argv\"`},
		{"POST clock/reset?value=1h", "", 400, `no value`},
		{"GET runs?job=off&job=wait", "", 400, `job only once`},
		{"GET jobs?job=off&job=wait", "{}", 200, `"standing":"disabled"`},
		{"GET health", "", 200, `{}`},
		{"POST jobs/wait/trigger?due=2027-06-01T09:00:00Z", "", 200, `{"run":"2"}`},
		{"POST runs/1/cancel", "", 404, `run 1`},
		{"POST runs/2/cancel", "", 200, `{"canceled":1}`},
		{"POST jobs/off/cancel", "", 200, `{"canceled":0}`},
		{"POST pause", ``, 400, `all`},
		{"POST pause", `{"job":"wait"}`, 400, `unknown field \"job\"`},
		{"POST pause", `{"all":true,"except":["wait"]}`, 400, `unknown field \"except\"`},
		{"POST pause", `{"all":true}{"all":false}`, 400, `goes on`},
		{"POST pause", `{"jobs":["wait"],"all":true}`, 400, `all`},
		{"POST pause", `{"jobs":["wait","nobody"]}`, 404, `nobody`},
		{"GET jobs/wait", "", 200, `"paused":false`},
		{"POST jobs/wait/pause", "", 200, `{"jobs":["wait"]}`},
		{"GET jobs/wait", "", 200, `"paused":true`},
		{"POST resume", `{"all":true}`, 200, `{"jobs":["größe","wait","off"]}`},
		{"GET jobs/wait", "", 200, `"paused":false`},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		w := httptest.NewRecorder()
		p.handler.ServeHTTP(w, httptest.NewRequest(method, api.Prefix+path, strings.NewReader(c.body)))
		if w.Code != c.status || !strings.Contains(w.Body.String(), c.want) {
			t.Errorf("%s %s: %d %s; want %d and %s", c.request, c.body, w.Code, w.Body, c.status, c.want)
		}
	}
}

func TestReadsAreAlikeWithAndWithoutADaemon(t *testing.T) {
	p, ctx, due := start(t, t.TempDir()), t.Context(), time.Date(2027, 6, 1, 9, 0, 0, 5, time.UTC)
	id, err := p.client.Trigger(ctx, "größe", api.Ask{Due: due})
	must(t, err)
	<-p.ended
	_, err = p.client.SetPaused(ctx, api.Selection{Tags: []string{"db"}}, true)
	must(t, err)

	for _, running := range []bool{true, false} {
		if p.client.Running(ctx) != running {
			t.Fatalf("Running is not %v", running)
		}
		jobs, err := p.client.Jobs(ctx, api.Selection{})
		if err != nil || len(jobs) != 3 || jobs[0].LastStatus != journal.OK || !jobs[1].Paused || jobs[2].Paused {
			t.Errorf("running %v: jobs %+v, %v", running, jobs, err)
		}
		record, err := api.Record(ctx, p.client, id)
		if err != nil || record == nil || !record.Due.Equal(due) || record.Status != journal.OK {
			t.Errorf("running %v: record %+v, %v", running, record, err)
		}
		lines, err := p.client.Log(ctx, id, 1)
		if err != nil || len(lines) != 1 || api.LineOf(lines[0]) != api.LineOf(line) {
			t.Errorf("running %v: log %+v, %v", running, lines, err)
		}
		if lines, err := p.client.Log(ctx, id+1, 0); err != nil || len(lines) > 0 {
			t.Errorf("running %v: an unknown run has the log %+v, %v", running, lines, err)
		}
		if _, err := p.client.History(ctx, journal.Query{Job: "nobody"}); api.Status(err) != http.StatusNotFound {
			t.Errorf("running %v: an unknown job gives %v", running, err)
		}
		p.stop()
	}
	if _, err := p.client.Trigger(ctx, "wait", api.Ask{}); !errors.Is(err, api.ErrNoDaemon) {
		t.Errorf("a trigger with no daemon gives %v", err)
	}
}

func TestOfflineShowsUnfinishedRunsAsLost(t *testing.T) {
	p, ctx := start(t, t.TempDir()), t.Context()
	id, err := p.client.Trigger(ctx, "wait", api.Ask{})
	must(t, err)
	// The journal is now as a crash would leave it.
	stopped := api.NewClient(t.TempDir(), p.offline)
	jobs, err := stopped.Jobs(ctx, api.Selection{Names: []string{"wait"}})
	if err != nil || jobs[0].Standing != journal.StandingFailing || jobs[0].Running > 0 || !jobs[0].LastEnded.IsZero() {
		t.Errorf("the job is %+v, %v", jobs, err)
	}
	for status, want := range map[journal.Status][]int64{"": {id}, journal.Lost: {id}, journal.Running: nil} {
		records, err := stopped.History(ctx, journal.Query{Status: status})
		must(t, err)
		var got []int64
		for _, record := range records {
			if got = append(got, record.Run); record.Status != journal.Lost {
				t.Errorf("not lost: %+v", record)
			}
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("status %q selects %v, want %v", status, got, want)
		}
	}
	if record, err := api.Record(ctx, p.client, id); err != nil || record == nil || record.Status != journal.Running {
		t.Errorf("reading changed the record to %+v, %v", record, err)
	}
}

func TestSocket(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("modes and links are Unix's")
	}
	for name, folder := range map[string]string{"shallow": "s", "deep": strings.Repeat("deep/", 60)} {
		t.Run(name, func(t *testing.T) {
			state := filepath.Join(t.TempDir(), folder)
			socket := filepath.Join(state, "wasched.sock")
			must(t, os.MkdirAll(state, 0o700))
			must(t, os.WriteFile(socket, nil, 0o666)) // in place of a dead daemon's
			p := start(t, state)
			if info, err := os.Stat(socket); err != nil || info.Mode() != os.ModeSocket|0o600 {
				t.Errorf("the socket is %v, %v", info, err)
			}
			_, err := p.client.Cancel(t.Context(), "wait")
			must(t, err)
			p.stop()
			if _, err := os.Stat(socket); !errors.Is(err, os.ErrNotExist) {
				t.Errorf("the socket stays: %v", err)
			}
		})
	}
}

func TestBoardCrossesTheSocket(t *testing.T) {
	p := start(t, t.TempDir())
	for range 2 {
		_, err := p.client.Trigger(t.Context(), "größe", api.Ask{})
		must(t, err)
		<-p.ended
	}
	b, err := p.client.Board(t.Context(), api.Filter{Search: "GRÖ", Tag: "db", Recent: 1})
	must(t, err)
	if b.Total != 3 || b.Matched != 1 || len(b.Rows) != 1 || len(b.Rows[0].Recent) != 1 || b.Rows[0].Recent[0].Run != 2 || !b.Rows[0].More {
		t.Errorf("the board is %+v", b)
	}
}
