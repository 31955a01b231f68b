package scheduler

import (
	"time"

	"github.com/wasched/wasched/scheduler/internal/planner"
	"github.com/wasched/wasched/scheduler/journal"
)

// Inspect answers [Scheduler.Job] for a journal that no scheduler is using: as one would that
// started now with these jobs, before it has started any run. The jobs need no executors, and
// keep the Fault that was last known. If runsGoOn, as those of a [Remote] do, the snapshot's
// runs are in progress, and not lost. The func is for one goroutine at a time.
func Inspect(from journal.Snapshot, jobs []Job, runsGoOn bool, now time.Time) func(name string) (JobStatus, error) {
	config, faults := planner.Config{Linger: linger, Takeover: true, Unjournaled: true}, map[string]string{}
	for _, r := range from.Running {
		if runsGoOn {
			ticket := journal.Ticket{ID: r.Run, Job: r.Job, Due: r.Due, Attempt: r.Attempt, Cause: r.Cause, Origin: r.Origin}
			config.Adopted = append(config.Adopted, planner.Adopt(ticket, r.Started, nil))
		}
	}
	for _, state := range from.Jobs {
		if state.Fault != "" {
			faults[state.Job] = state.Fault
		}
	}
	p := planner.New(from, config, now)
	for _, job := range jobs {
		job.Fault = faults[job.Name]
		p.Set(&job)
	}
	return p.Status
}
