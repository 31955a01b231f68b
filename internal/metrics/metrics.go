// Package metrics tells Prometheus what a scheduler does.
//
// The number of series has a bound that no file can raise: totals and histograms
// cover every job, and only the first [MaxJobs] have series of their own.
package metrics

import (
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// MaxJobs is how many jobs, from the top of the file, have series of their own.
const MaxJobs = 1000

// endings are the statuses of a final record. Each has its series from the start,
// since increase() cannot see the step from no series to 1.
var endings = [...]journal.Status{
	journal.OK, journal.Failed, journal.Timeout, journal.OutOfMemory, journal.Canceled, journal.Skipped, journal.Missed, journal.Lost,
}

// Metrics counts records and reloads. All else is read when it is asked for.
type Metrics struct {
	file               func() *config.File
	runs, reloads      *prometheus.CounterVec
	duration, lateness prometheus.Histogram
	lastMissed         prometheus.Gauge

	jobRuns     *prometheus.CounterVec
	jobDuration *prometheus.SummaryVec

	mu       sync.Mutex
	followed *config.File    // the one that counted is for
	counted  map[string]bool // the jobs that have series of their own
}

// New returns metrics for the jobs of the file in force.
func New(file func() *config.File) *Metrics {
	m := &Metrics{
		file: file,
		runs: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "wasched_runs_total", Help: "Runs that ended, and slots that were skipped or missed.",
		}, []string{"status"}),
		reloads: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "wasched_reloads_total", Help: "Reloads of the file of schedules or of a plugin.",
		}, []string{"result"}),
		jobRuns: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "wasched_job_runs_total", Help: "The job's runs that ended, and slots that were skipped or missed.",
		}, []string{jobLabel, "status"}),
		jobDuration: prometheus.NewSummaryVec(prometheus.SummaryOpts{
			Name: "wasched_job_duration_seconds", Help: "How long the job's runs took.",
		}, []string{jobLabel}),
		// After an outage, the counter has its missed slots by the first scrape, so increase() sees none.
		lastMissed: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "wasched_last_missed_timestamp_seconds", Help: "When this process last counted a missed slot; 0 if it has not.",
		}),
		duration: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "wasched_run_duration_seconds", Help: "How long runs took.",
			Buckets: []float64{.0001, .001, .005, .025, .1, .5, 1, 5, 15, 60, 300, 900, 3600},
		}),
		lateness: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "wasched_start_lateness_seconds", Help: "How long after its slot and its jitter a scheduled first attempt started.",
			Buckets: []float64{.001, .0025, .005, .01, .025, .1, .25, 1, 5, 15, 60, 300},
		}),
	}
	for _, status := range endings {
		m.runs.WithLabelValues(string(status))
	}
	for _, result := range reloadResults {
		m.reloads.WithLabelValues(result)
	}
	return m
}

// Observe counts a final record. It is one of [scheduler.Options.Listeners].
func (m *Metrics) Observe(r journal.Record) {
	m.runs.WithLabelValues(string(r.Status)).Add(float64(max(r.Count, 1)))
	if r.Status == journal.Missed {
		m.lastMissed.SetToCurrentTime()
	}
	if timed(r) {
		m.duration.Observe(r.Duration.Seconds())
		// Any other run is late on purpose, or by the time that the daemon was down.
		if job := m.file().Find(r.Job); job != nil && r.Cause == journal.Schedule && r.Attempt == 1 {
			plan := job.Plan(nil)
			m.lateness.Observe(max(r.Started.Sub(r.Due)-plan.Delay(), 0).Seconds())
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.follow(); m.counted[r.Job] {
		m.jobRuns.WithLabelValues(r.Job, string(r.Status)).Add(float64(max(r.Count, 1)))
		if timed(r) {
			m.jobDuration.WithLabelValues(r.Job).Observe(r.Duration.Seconds())
		}
	}
}

// follow gives series to the first jobs of the file in force, and to no others. The caller holds mu.
func (m *Metrics) follow() {
	file := m.file()
	if file == m.followed || file == nil {
		return
	}
	counted := map[string]bool{}
	for _, job := range file.Jobs[:min(len(file.Jobs), MaxJobs)] {
		counted[job.Name] = true
		delete(m.counted, job.Name)
		m.jobDuration.WithLabelValues(job.Name)
		for _, status := range endings {
			m.jobRuns.WithLabelValues(job.Name, string(status))
		}
	}
	for gone := range m.counted {
		m.jobDuration.DeleteLabelValues(gone)
		for _, status := range endings {
			m.jobRuns.DeleteLabelValues(gone, string(status))
		}
	}
	m.followed, m.counted = file, counted
}

// timed reports whether a record is of a run whose end was seen.
func timed(r journal.Record) bool { return !r.Started.IsZero() && r.Status != journal.Lost }

var reloadResults = map[bool]string{true: "ok", false: "error"}

// Reloaded counts a reload. On a nil Metrics it does nothing.
func (m *Metrics) Reloaded(ok bool) {
	if m != nil {
		m.reloads.WithLabelValues(reloadResults[ok]).Inc()
	}
}

// Handler serves the metrics. The function problem says why the file on disk is
// not in force, or returns nil.
func (m *Metrics) Handler(s *scheduler.Scheduler, problem func() error) http.Handler {
	return handler(m.runs, m.reloads, m.duration, m.lateness, m.lastMissed, collector{m, s, problem})
}

// ProcessHandler serves the metrics of a process that has no scheduler.
func ProcessHandler() http.Handler { return handler() }

func handler(own ...prometheus.Collector) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(append(own, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))...)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8, Timeout: time.Minute})
}
