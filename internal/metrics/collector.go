package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// jobLabel is not "job", which Prometheus sets to the name of the scrape.
const jobLabel = "job_name"

var (
	healthy        = describe("healthy", "1 unless the scheduler is stopping, or it or the store is stuck.")
	configOK       = describe("config_ok", "1 if the file of schedules on disk is the one in force.")
	running        = describe("runs_in_progress", "Runs that have started and not ended.")
	queueDepth     = describe("queue_depth", "Slots, triggers and retries that wait to start.")
	jobsByState    = describe("jobs", "Jobs in the file in force.", "state")
	jobsFailing    = describe("jobs_failing", "Jobs that are failing or cannot load.")
	jobsByStanding = describe("jobs_by_standing", "Jobs in the file in force, by their standing.", "standing")
	jobsOmitted    = describe("jobs_without_series", "Jobs past the limit on those with series of their own.")

	jobFailing     = describe("job_failing", "1 if the job is failing or cannot load.", jobLabel)
	jobStanding    = describe("job_standing", "1, with the job's standing as a label.", jobLabel, "standing")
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

// Describe names nothing, which a registry allows.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(ch chan<- prometheus.Metric) {
	operator := scheduler.Operate(c.scheduler)
	ch <- gauge(healthy, oneIf(operator.Health() == nil))
	ch <- gauge(configOK, oneIf(c.problem() == nil))
	ch <- gauge(running, float64(operator.Running()))

	c.metrics.mu.Lock()
	c.metrics.follow()
	c.metrics.mu.Unlock()
	c.metrics.jobRuns.Collect(ch)
	c.metrics.jobDuration.Collect(ch)

	jobs := c.metrics.file().Jobs
	standings, waiting := map[journal.Standing]float64{}, int64(0)
	var found, failing float64
	// Asking for one job at a time never keeps the scheduler from its lock for long.
	for i, job := range jobs {
		status, err := c.scheduler.Job(job.Name)
		if err != nil {
			continue // a reload is adding or removing it just now
		}
		found++
		standings[status.Standing]++
		failing += oneIf(api.Failing(status.Standing))
		waiting += status.Waiting
		if i < MaxJobs {
			ch <- gauge(jobStanding, 1, job.Name, string(status.Standing))
			ch <- gauge(jobFailing, oneIf(api.Failing(status.Standing)), job.Name)
			ch <- gauge(jobLastSuccess, float64(max(status.LastOK.UnixMilli(), 0))/1000, job.Name)
		}
	}
	for _, standing := range journal.Standings() {
		ch <- gauge(jobsByStanding, standings[standing], string(standing))
	}
	paused, disabled := standings[journal.StandingPaused], standings[journal.StandingDisabled]
	ch <- gauge(jobsByState, found-paused-disabled, "active")
	ch <- gauge(jobsByState, paused, "paused")
	ch <- gauge(jobsByState, disabled, "disabled")
	ch <- gauge(queueDepth, float64(waiting))
	ch <- gauge(jobsFailing, failing)
	ch <- gauge(jobsOmitted, float64(max(len(jobs)-MaxJobs, 0)))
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
