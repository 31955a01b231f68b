//go:build unix

package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

func TestABrokenPluginShowsEverywhere(t *testing.T) {
	t.Parallel()
	events := make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var body struct{ Event string }
		if json.NewDecoder(r.Body).Decode(&body) == nil {
			events <- body.Event
		}
	}))
	defer server.Close()
	r := newRig(t, listenSchedules+"notify = '"+server.URL+"'", "one")
	v := visitRig(r)
	token := v.tokenIn(".wasched")
	wasm, err := os.ReadFile("testdata/plugins/one.wasm")
	r.must(err)

	for _, step := range []struct {
		plugin                []byte
		standing              journal.Standing
		event, headline, list string
	}{
		{wasm[:len(wasm)/2], journal.StandingCannotLoad, "cannot_load", "1 job cannot load", "cannot load (plugins/one.wasm"},
		{wasm, journal.StandingOK, "recovered", "All is well", "idle"},
	} {
		saveInRig(r, "plugins/one.wasm", string(step.plugin))
		select {
		case got := <-events:
			if got != step.event {
				t.Fatalf("the notification is %q, want %q", got, step.event)
			}
		case <-time.After(patience):
			t.Fatalf("still waiting for %q", step.event)
		}
		if job, list := r.job("hello"), string(r.do("list")); job.Standing != step.standing || !strings.Contains(list, step.list) {
			t.Errorf("the job is %+v, and the list:\n%s", job, list)
		}
		v.expect("GET /", token, 200, step.headline)
		v.expect("GET /metrics", token, 200, `wasched_job_standing{job_name="hello",standing="`+string(step.standing)+`"} 1`)
		v.expect("GET /healthz", "", 200)
	}
	r.end(syscall.SIGTERM)
}

func TestADaemonThatWaitsForItsLastRunIsNotHealthy(t *testing.T) {
	t.Parallel()
	r := newRig(t, "[jobs.sleep]\nschedule = '@start'\ntimeout = '3h'\n", "sleep")
	v := visitRig(r)
	token := v.tokenIn(".wasched")
	r.awaitMessage("asleep")
	r.must(r.daemon.Signal(syscall.SIGTERM))
	r.awaitMessage("stopping")

	const why = "nothing starts, and it waits for 1 run"
	v.expect("GET /healthz", "", 503)
	v.expect("GET /api/v1/health", token, 503, why)
	v.expect("GET /", token, 200, "Jobs may not be running", why, "The daemon needs attention")
	v.expect("GET /metrics", token, 200, "wasched_healthy 0")
	if output, err := r.command("list").CombinedOutput(); err != nil || !strings.Contains(string(output), why) {
		t.Errorf("list says %s, %v", output, err)
	}
	r.end(syscall.SIGTERM)
}
