package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// jobLabel is not "job", which Prometheus sets to the name of the scrape.
const jobLabel = "job_name"

var (
	healthy     = describe("healthy", "1 unless the scheduler or the store is stuck.")
	configOK    = describe("config_ok", "1 if the file of schedules on disk is the one in force.")
	running     = describe("runs_in_progress", "Runs that have started and not ended.")
	queueDepth  = describe("queue_depth", "Slots, triggers and retries that wait to start.")
	jobsByState = describe("jobs", "Jobs in the file in force.", "state")
	jobsFailing = describe("jobs_failing", "Active jobs whose last run failed, with no retry waiting.")
	jobsOmitted = describe("jobs_without_series", "Jobs past the limit on those with series of their own.")

	jobRuns        = describe("job_runs_total", "The job's runs that ended, and slots that were skipped or missed.", jobLabel, "status")
	jobDuration    = describe("job_duration_seconds", "How long the job's runs took.", jobLabel)
	jobFailing     = describe("job_failing", "1 if the job is active and its last run failed, with no retry waiting.", jobLabel)
	jobLastSuccess = describe("job_last_success_timestamp_seconds", "When the job's last ok run ended; 0 if none has.", jobLabel)
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("wasched_"+name, help, labels, nil)
}

// collector reads the scheduler at each scrape.
type collector struct {
	metrics   *Metrics
	scheduler *scheduler.Scheduler
	problem   func() error
}

func (collector) Describe(ch chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		healthy, configOK, running, queueDepth, jobsByState, jobsFailing, jobsOmitted, jobRuns, jobDuration, jobFailing, jobLastSuccess,
	} {
		ch <- desc
	}
}

func (c collector) Collect(ch chan<- prometheus.Metric) {
	operator := scheduler.Operate(c.scheduler)
	ch <- gauge(healthy, oneIf(operator.Health() == nil))
	ch <- gauge(configOK, oneIf(c.problem() == nil))
	ch <- gauge(running, float64(operator.Running()))

	jobs := c.metrics.file().Jobs
	var active, paused, disabled, failures, waiting float64
	// Asking for one job at a time never keeps the scheduler from its lock for long.
	for i, job := range jobs {
		status, err := c.scheduler.Job(job.Name)
		switch {
		case err != nil:
			continue // a reload is adding or removing it just now
		case status.Disabled:
			disabled++
		case status.Paused:
			paused++
		default:
			active++
		}
		waiting += float64(status.Waiting)
		failures += oneIf(failing(status))
		if i < MaxJobs {
			c.collectJob(ch, status)
		}
	}
	ch <- gauge(jobsByState, active, "active")
	ch <- gauge(jobsByState, paused, "paused")
	ch <- gauge(jobsByState, disabled, "disabled")
	ch <- gauge(queueDepth, waiting)
	ch <- gauge(jobsFailing, failures)
	ch <- gauge(jobsOmitted, float64(max(len(jobs)-MaxJobs, 0)))
}

func (c collector) collectJob(ch chan<- prometheus.Metric, job scheduler.JobStatus) {
	t, ok := c.tally(job)
	if !ok {
		return
	}
	for i, status := range endings {
		ch <- prometheus.MustNewConstMetric(jobRuns, prometheus.CounterValue, float64(t.runs[i]), job.Name, string(status))
	}
	ch <- prometheus.MustNewConstSummary(jobDuration, t.timed, t.seconds, nil, job.Name)
	ch <- gauge(jobFailing, oneIf(failing(job)), job.Name)
	if !t.lastSuccess.IsZero() {
		ch <- gauge(jobLastSuccess, float64(t.lastSuccess.UnixMilli())/1000, job.Name)
	} else if t.knowsPast {
		ch <- gauge(jobLastSuccess, 0, job.Name)
	}
}

// tally returns a job's tally, after one look into its past. If the journal cannot
// be read, the next scrape looks again.
func (c collector) tally(job scheduler.JobStatus) (tally, bool) {
	t, ok := c.metrics.update(job.Name, func(*tally) {})
	if !ok || t.knowsPast {
		return t, ok
	}
	last, err := c.lastSuccess(job)
	return c.metrics.update(job.Name, func(t *tally) {
		if err == nil && !t.knowsPast { // a run may have ended meanwhile
			t.lastSuccess, t.knowsPast = last, true
		}
	})
}

// lastSuccess reads records only for a job whose last run was not ok. Failures
// never push the ok ones out: they are kept by a count of their own.
func (c collector) lastSuccess(job scheduler.JobStatus) (time.Time, error) {
	if job.LastStatus == journal.OK || job.LastStatus == "" {
		return job.LastEnded, nil
	}
	records, err := c.scheduler.History(context.Background(), journal.Query{Job: job.Name, Status: journal.OK, Limit: 1})
	if err != nil || len(records) == 0 {
		return time.Time{}, err
	}
	return records[0].Started.Add(records[0].Duration), nil
}

func failing(job scheduler.JobStatus) bool {
	return job.LastStatus.Failure() && job.Retry.IsZero() && !job.Paused && !job.Disabled
}

func gauge(desc *prometheus.Desc, value float64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
