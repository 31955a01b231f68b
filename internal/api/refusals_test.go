package api_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

func ask(h http.Handler, request, body string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(request, " ")
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(method, api.Prefix+path, strings.NewReader(body)))
	return w
}

// unstarted returns the service of a scheduler that carries on from a batch, and runs nothing.
func unstarted(t *testing.T, text string, past journal.Batch) api.Local {
	file, err := config.Parse("schedules.toml", []byte(text))
	must(t, err)
	j := journal.NewMemory()
	must(t, j.Commit(t.Context(), past))
	s, err := scheduler.New(scheduler.Options{Journal: j})
	must(t, err)
	for _, job := range file.Jobs {
		must(t, s.Add(job.Plan(guest{})))
	}
	return api.Local{File: func() *config.File { return file }, Scheduler: s}
}

func TestNoEndpointIgnoresPartOfARequest(t *testing.T) {
	p := start(t, t.TempDir())
	for _, request := range []string{
		"GET health", "GET board", "GET jobs", "GET jobs/wait", "GET jobs/wait/state", "GET runs", "GET runs/1", "GET runs/1/log", "GET clock",
		"POST jobs/wait/trigger", "POST jobs/wait/cancel", "POST jobs/wait/pause", "POST jobs/wait/resume", "POST pause", "POST resume",
		"POST jobs/wait/state/clear", "POST jobs/wait/state/rename/off", "POST runs/1/cancel", "POST clock/advance",
	} {
		for query, body := range map[string]string{"?dry_run": "", "": `{"dry_run":true}`, "?": "dry_run=1", "?&": "[]"} {
			if w := ask(p.handler, request+query, body); w.Code != http.StatusBadRequest {
				t.Errorf("%s with the body %q: %d %s", request+query, body, w.Code, w.Body)
			}
		}
	}
	jobs, err := p.client.Jobs(t.Context(), api.Selection{Names: []string{"wait"}})
	if err != nil || jobs[0].Paused || jobs[0].Running > 0 {
		t.Errorf("a refused request was carried out: %+v, %v", jobs, err)
	}
}

func TestAFullQueueIsTooManyRequests(t *testing.T) {
	h := api.Handler(unstarted(t, `jobs.wait = { schedule = "manual", overlap = "allow" }`, journal.Batch{}))
	for range 10_000 {
		if w := ask(h, "POST jobs/wait/trigger?due=2027-06-01T09:00:00Z", ""); w.Code != http.StatusOK {
			t.Fatalf("%d %s", w.Code, w.Body)
		}
	}
	if w := ask(h, "POST jobs/wait/trigger?due=2027-06-01T09:00:00Z", ""); w.Code != http.StatusTooManyRequests {
		t.Errorf("%d %s", w.Code, w.Body)
	}
}

var year10000 = time.Date(9999, 12, 31, 23, 59, 59, 0, time.FixedZone("", -5*3600))

func TestAStoredTimeThatJSONCannotWriteDoesNoHarm(t *testing.T) {
	h := api.Handler(unstarted(t, schedules, journal.Batch{Jobs: []journal.JobState{{Job: "wait", Wake: year10000}}}))
	for _, request := range []string{"GET jobs", "GET board"} {
		if w := ask(h, request, ""); w.Code != http.StatusOK || !strings.Contains(w.Body.String(), `"wake":"9999-12-30T`) {
			t.Errorf("%s: %d %s", request, w.Code, w.Body)
		}
	}
}

// farClock gives an answer that JSON cannot write.
type farClock struct{ api.Service }

func (farClock) Clock(context.Context) (api.Clock, error) {
	return api.Clock{Time: year10000.UTC()}, nil
}

func TestAnAnswerThatCannotBeWrittenIsAServerError(t *testing.T) {
	var refusal api.Error
	w := ask(api.Handler(farClock{}), "GET clock", "")
	if err := json.Unmarshal(w.Body.Bytes(), &refusal); err != nil || w.Code != http.StatusInternalServerError || refusal.Message == "" {
		t.Errorf("%d %s", w.Code, w.Body)
	}
}

func TestStateIsShownOnlyWhereItsSecretsAreKnown(t *testing.T) {
	t.Setenv("API_TEST_KEY", "hunter2")
	t.Setenv("API_TEST_UNSET", "")
	var past journal.Batch
	for _, job := range []string{"known", "unset", "gone"} {
		past.Changes = append(past.Changes, journal.Change{Job: job, Set: journal.Values{"key hunter2": []byte("is hunter2")}})
	}
	h := api.Handler(unstarted(t, `jobs.known = { schedule = "manual", secrets.KEY.env = "API_TEST_KEY" }
jobs.unset = { schedule = "manual", secrets.KEY.env = "API_TEST_UNSET" }`, past))
	for job, want := range map[string]string{
		"known": `[{"key":"key ***","value":"is ***","size":10}]`,
		"unset": `[{"key":"***","value":"***","size":10,"hidden":"secret KEY: the variable API_TEST_UNSET is not set`,
		"gone":  `[{"key":"***","value":"***","size":10,"hidden":"the job is not in the file"}]`,
	} {
		if got := ask(h, "GET jobs/"+job+"/state", "").Body.String(); !strings.HasPrefix(got, want) {
			t.Errorf("%s: %s", job, got)
		}
	}
}
