package console_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler"
)

func failAtOnce(context.Context, *scheduler.Run) scheduler.Result {
	return scheduler.Result{Err: errors.New("no luck")}
}

func TestOnlyAnOKRunMendsAFailure(t *testing.T) {
	g := guests{"a": failAtOnce}
	visit(t, "[jobs.a]\nschedule = 'manual'\nretries = 1\nretry_delay = '1m'\ntimeout = '1h'", g, func(s *site) {
		failing := func() {
			s.Helper()
			s.get("/").reads("1 job is failing", "failing a", "Run 2", "no luck")
			s.get("/jobs/a").reads("a failing", "no luck", "Read the log of run 2")
		}
		s.post("/jobs/a/trigger", nil)
		s.get("/").reads("All is well", "retrying a", "Run 1", "no luck")
		time.Sleep(2 * time.Minute)
		failing()

		g["a"] = endless
		for range 66 { // all but the first are skipped, and push the failure out of the recent records
			s.post("/jobs/a/trigger", nil)
		}
		failing()
		s.post("/jobs/a/cancel", nil)
		failing()

		delete(g, "a")
		s.post("/jobs/a/trigger", nil)
		s.get("/").reads("All is well", "ok a").lacks("no luck")
	})
}

func TestTheHeadlineCountsEveryStandingOnEveryPage(t *testing.T) {
	var file strings.Builder
	for i := range 40 {
		fmt.Fprintf(&file, "jobs.j%d.schedule = 'manual'\n", i)
	}
	file.WriteString(`jobs.hog = { schedule = "@start", lock = "db", timeout = "1h" }
jobs.starved = { schedule = "every 1m", lock = "db" }
jobs.queued = { schedule = "manual", lock = "db" }
jobs.broken.schedule = "manual"
jobs.bad.schedule = "@start"`)
	visit(t, file.String(), guests{"hog": endless, "bad": failAtOnce}, func(s *site) {
		broken := s.service.File().Find("broken").Plan(guests{})
		broken.Fault = "broken.wasm is cut short"
		s.must(s.service.Scheduler.Add(broken))
		time.Sleep(150 * time.Second)

		const headline, lock = "1 job is failing, 1 job cannot load, 1 job missed a slot", `the lock "db", held by hog`
		s.get("/").reads(headline, "Failing 2 Missed 1", "cannot load broken", "is cut short", "failing bad", "missed starved", "still waiting for "+lock, "j0")
		s.get("/?page=2").reads(headline, "j39")
		s.get("/?show=missed").has(`id="job-`, 1)
		s.get("/timeline").has(`title="cannot load, `, 1)
		s.get("/jobs/broken").reads("broken cannot load", "is cut short")
		s.get("/jobs/starved").reads("starved missed", "1 waiting for "+lock)
		s.get(s.post("/jobs/queued/trigger", nil)).reads("It waits for " + lock)
		s.get("/?q=queued").reads("waiting queued", "Waits for "+lock)
	})
}
