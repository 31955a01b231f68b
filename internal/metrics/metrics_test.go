package metrics

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// disk is a journal that can be made to fail.
type disk struct {
	journal.Journal
	broken atomic.Bool
}

func (d *disk) Commit(ctx context.Context, b journal.Batch) error {
	if d.broken.Load() {
		return errors.New("the disk is full")
	}
	return d.Journal.Commit(ctx, b)
}

// rig is a scheduler whose runs take two seconds, and fail while fail is set.
type rig struct {
	*testing.T
	disk      *disk
	file      atomic.Pointer[config.File]
	fail      atomic.Bool
	faults    map[string]string // by job, from the next load on
	problem   error
	metrics   *Metrics
	scheduler *scheduler.Scheduler
	handler   http.Handler
}

func withRig(t *testing.T, schedules string, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, disk: &disk{Journal: journal.NewMemory()}}
		r.start(schedules)
		defer r.stop()
		test(r)
	})
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) start(schedules string) {
	r.metrics = New(r.file.Load)
	s, err := scheduler.New(scheduler.Options{Journal: r.disk, Listeners: []func(journal.Record){r.metrics.Observe}, Logger: slog.New(slog.DiscardHandler)})
	r.must(err)
	r.scheduler, r.handler = s, r.metrics.Handler(s, func() error { return r.problem })
	r.load(schedules)
	s.Start()
}

func (r *rig) stop() {
	r.disk.broken.Store(false)
	r.must(r.scheduler.Stop(context.Background()))
}

func (r *rig) load(schedules string) {
	file, err := config.Parse("schedules.toml", []byte(schedules))
	r.must(err)
	var jobs []scheduler.Job
	for _, job := range file.Jobs {
		jobs = append(jobs, job.Plan(scheduler.Func(func(context.Context) error {
			if time.Sleep(2 * time.Second); r.fail.Load() {
				return errors.New("as told")
			}
			return nil
		})))
		jobs[len(jobs)-1].Fault = r.faults[job.Name]
	}
	r.file.Store(file)
	r.must(r.scheduler.Sync(jobs, file.Limits()))
}

func (r *rig) run(job string) {
	_, err := r.scheduler.Trigger(r.Context(), job, time.Time{})
	r.must(err)
	time.Sleep(3 * time.Second)
}

type series map[string]float64

// scrape returns wasched's own series, without their prefix.
func (r *rig) scrape() series {
	synctest.Wait()
	w := httptest.NewRecorder()
	r.handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if w.Code != http.StatusOK || !strings.Contains(w.Body.String(), "\ngo_goroutines ") {
		r.Fatalf("status %d: %s", w.Code, w.Body)
	}
	all := series{}
	for line := range strings.Lines(w.Body.String()) {
		if line, ours := strings.CutPrefix(line, "wasched_"); ours {
			fields := strings.Fields(line)
			value, err := strconv.ParseFloat(fields[1], 64)
			r.must(err)
			all[fields[0]] = value
		}
	}
	return all
}

func (r *rig) expect(want series) {
	r.Helper()
	all := r.scrape()
	for name, value := range want {
		if got, ok := all[name]; !ok || math.Abs(got-value) > 1e-6 {
			r.Errorf("%s is %v (present: %t), want %v", name, got, ok, value)
		}
	}
}

func manual(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		fmt.Fprintf(&text, "[jobs.%q]\nschedule = \"manual\"\n", name)
	}
	return text.String()
}

func TestEveryFinalStatusHasItsSeries(t *testing.T) {
	for _, status := range journal.Statuses() {
		if slices.Contains(endings[:], status) == (status == journal.Running) {
			t.Errorf("the endings are wrong about %s", status)
		}
	}
}

func TestRunsAndTheQueue(t *testing.T) {
	const schedules = "workers = 1\n[jobs.a]\nschedule = \"every 1m\"\n[jobs.b]\nschedule = \"every 1m\"\n[jobs.off]\nschedule = \"every 1m\"\nenabled = false\n"
	withRig(t, schedules, func(r *rig) {
		r.expect(series{`runs_total{status="failed"}`: 0, `job_runs_total{job_name="a",status="failed"}`: 0, "healthy": 1, "config_ok": 1})
		time.Sleep(61 * time.Second)
		r.expect(series{"runs_in_progress": 1, "queue_depth": 1})
		time.Sleep(9 * time.Second)
		r.must(r.scheduler.Pause(r.Context(), "b"))
		r.expect(series{
			`runs_total{status="ok"}`: 2, `job_runs_total{job_name="a",status="ok"}`: 1, "runs_in_progress": 0, "queue_depth": 0,
			"run_duration_seconds_sum": 4, `job_duration_seconds_sum{job_name="b"}`: 2, `job_duration_seconds_count{job_name="b"}`: 1,
			"start_lateness_seconds_sum": 2, "start_lateness_seconds_count": 2, // one waited for the worker
			`jobs{state="active"}`: 1, `jobs{state="paused"}`: 1, `jobs{state="disabled"}`: 1,
		})
	})
}

func TestRowsCountTheirSlotsAndHaveNoDuration(t *testing.T) {
	withRig(t, manual("a"), func(r *rig) {
		r.metrics.Observe(journal.Record{Job: "a", Status: journal.Missed, Cause: journal.Schedule, Attempt: 1, Count: 7})
		r.metrics.Observe(journal.Record{Job: "a", Status: journal.Lost, Cause: journal.Schedule, Attempt: 1, Started: time.Now()})
		r.expect(series{
			`runs_total{status="missed"}`: 7, `job_runs_total{job_name="a",status="missed"}`: 7, `runs_total{status="lost"}`: 1,
			"run_duration_seconds_count": 0, `job_duration_seconds_count{job_name="a"}`: 0, "start_lateness_seconds_count": 0,
		})
	})
}

func TestJitterAndRetriesAreNeitherLateNorFailing(t *testing.T) {
	withRig(t, "[jobs.a]\nschedule = \"every 1h\"\njitter = \"1m\"\nretries = 1\nretry_delay = \"10m\"\n", func(r *rig) {
		r.fail.Store(true)
		time.Sleep(65 * time.Minute)
		r.expect(series{`runs_total{status="failed"}`: 1, "jobs_failing": 0, "queue_depth": 1})
		time.Sleep(10 * time.Minute)
		r.expect(series{
			`runs_total{status="failed"}`: 2, "jobs_failing": 1, `job_failing{job_name="a"}`: 1,
			"start_lateness_seconds_count": 1, "start_lateness_seconds_sum": 0,
		})
		r.must(r.scheduler.Pause(r.Context(), "a"))
		r.expect(series{"jobs_failing": 0})
	})
}

func TestAJobHasOneStanding(t *testing.T) {
	withRig(t, manual("a", "b"), func(r *rig) {
		r.fail.Store(true)
		r.run("a")
		_, err := r.scheduler.Trigger(r.Context(), "a", time.Time{})
		r.must(err)
		_, err = r.scheduler.Cancel(r.Context(), "a")
		r.must(err)
		time.Sleep(time.Minute)
		r.expect(series{
			`job_runs_total{job_name="a",status="canceled"}`: 1, `job_standing{job_name="a",standing="failing"}`: 1, `job_failing{job_name="a"}`: 1,
			`job_standing{job_name="b",standing="ok"}`: 1, `jobs_by_standing{standing="failing"}`: 1, `jobs_by_standing{standing="missed"}`: 0,
		})

		r.faults = map[string]string{"a": "a.wasm is missing"}
		r.load(manual("a", "b"))
		r.expect(series{`job_standing{job_name="a",standing="cannot_load"}`: 1, `job_failing{job_name="a"}`: 1, "jobs_failing": 1, `jobs{state="active"}`: 2})
		if _, stays := r.scrape()[`job_standing{job_name="a",standing="failing"}`]; stays {
			r.Error("the job has two standings")
		}
	})
}

func TestTheLastSuccessSurvivesARestart(t *testing.T) {
	schedules := manual("well", "größe", "never", "new")
	withRig(t, schedules, func(r *rig) {
		began := float64(time.Now().Unix())
		r.run("well")
		r.run("größe")
		r.fail.Store(true)
		r.run("größe")
		r.run("never")
		const last = "job_last_success_timestamp_seconds"
		want := series{
			last + `{job_name="well"}`: began + 2, last + `{job_name="größe"}`: began + 5, last + `{job_name="never"}`: 0, last + `{job_name="new"}`: 0,
			"jobs_failing": 2,
		}
		r.expect(want)

		r.stop()
		r.start(schedules)
		r.expect(want)
	})
}

func TestSeriesFollowTheFile(t *testing.T) {
	withRig(t, manual("stays", "goes"), func(r *rig) {
		r.run("stays")
		_, err := r.scheduler.Trigger(r.Context(), "goes", time.Time{})
		r.must(err)
		synctest.Wait()
		r.load(manual("comes", "stays"))
		time.Sleep(time.Minute) // the removed job's run ends
		r.expect(series{`job_runs_total{job_name="stays",status="ok"}`: 1, `job_runs_total{job_name="comes",status="ok"}`: 0, `runs_total{status="ok"}`: 2})
		for name := range r.scrape() {
			if strings.Contains(name, "goes") {
				r.Errorf("%s is still there", name)
			}
		}
	})
}

func TestTheNumberOfSeriesIsBounded(t *testing.T) {
	names := make([]string, 2*MaxJobs)
	for i := range names {
		names[i] = "job" + strconv.Itoa(i)
	}
	withRig(t, manual(names[:MaxJobs]...), func(r *rig) {
		most := len(r.scrape())
		r.load(manual(names...))
		r.fail.Store(true)
		r.run(names[MaxJobs])
		if all := r.scrape(); len(all) != most || all["jobs_failing"] != 1 || all[`runs_total{status="failed"}`] != 1 || all["jobs_without_series"] != MaxJobs {
			r.Errorf("%d series, want %d; %v jobs fail, and %v have no series", len(all), most, all["jobs_failing"], all["jobs_without_series"])
		}
	})
}

func TestAFailingStoreIsUnhealthy(t *testing.T) {
	withRig(t, "[jobs.a]\nschedule = \"every 10s\"\n", func(r *rig) {
		synctest.Wait()
		r.disk.broken.Store(true)
		time.Sleep(2 * time.Minute)
		r.expect(series{"healthy": 0})
		r.disk.broken.Store(false)
		time.Sleep(2 * time.Minute)
		r.expect(series{"healthy": 1})
	})
}

func TestTheManualNamesEveryMetricAndNoOther(t *testing.T) {
	manualText, err := os.ReadFile("../../docs/monitoring.md")
	withRig(t, manual("a"), func(r *rig) {
		r.must(err)
		families := func(text string) (names []string) {
			for _, match := range regexp.MustCompile(`wasched_([a-z_]+?)(_sum|_count|_bucket)?\b`).FindAllStringSubmatch(text, -1) {
				names = append(names, match[1])
			}
			slices.Sort(names)
			return slices.Compact(names)
		}
		var served string
		for name := range r.scrape() {
			served += " wasched_" + name
		}
		if got, want := families(string(manualText)), families(served); !slices.Equal(got, want) {
			r.Errorf("the manual has\n%s, and a scrape\n%s", got, want)
		}
	})
}

// A scheduler keeps its idle jobs small, and a reader must leave them so.
func TestReadingEveryJobLeavesNothingBehind(t *testing.T) {
	names := make([]string, 20_000)
	for i := range names {
		names[i] = "job" + strconv.Itoa(i)
	}
	live := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC() // which empties the pools
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	withRig(t, manual(names...), func(r *rig) {
		time.Sleep(time.Minute)
		synctest.Wait()
		r.run(names[0]) // which makes the series of the first jobs
		synctest.Wait()
		before := live()
		service := api.Local{File: r.file.Load, Scheduler: r.scheduler}
		r.scrape()
		_, err := service.Jobs(r.Context(), api.Selection{})
		r.must(err)
		_, err = service.Board(r.Context(), api.Filter{Recent: 20})
		r.must(err)
		if each := (live() - before) / int64(len(names)); each > 50 {
			r.Errorf("each job takes %d bytes more", each)
		}
	})
}
