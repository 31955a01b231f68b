// Package simulate takes a file of schedules through virtual time, and shows
// people what came of it.
package simulate

import (
	"context"
	"errors"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/runner"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// Scenario is a file, a span, and what to suppose about it.
type Scenario struct {
	File     *config.File
	From, To time.Time
	Took     map[string]time.Duration // by job
	Fail     map[string]bool          // the jobs whose every run fails
	Down     []scheduler.Downtime
	Plugins  *Plugins // nil unless they are to run
}

// Simulation returns the scenario ready to run, with listener to hear its records.
func (s *Scenario) Simulation(listener func(*journal.Record)) *scheduler.Simulation {
	sim := &scheduler.Simulation{Limits: s.File.Limits(), From: s.From, To: s.To, Down: s.Down}
	if s.Plugins != nil {
		s.Plugins.join(sim)
	}
	for _, job := range s.File.Jobs {
		var executor scheduler.Executor
		switch {
		case s.Fail[job.Name]:
			executor = failure{}
		case s.Plugins != nil:
			executor = s.Plugins
		}
		planned := job.Plan(executor)
		sim.Jobs = append(sim.Jobs, planned)
	}
	if len(s.Took) > 0 {
		sim.Took = func(run *scheduler.Run) time.Duration { return s.Took[run.Job] }
	}
	var record journal.Record // one for all, or each would be allocated
	sim.Listener = func(r journal.Record) {
		// The exit codes that the sandbox gives to the runs that it cuts short.
		switch record = r; r.Status {
		case journal.Timeout:
			record.ExitCode = runner.ExitTimeout
		case journal.Canceled:
			record.ExitCode = runner.ExitCanceled
		}
		listener(&record)
	}
	return sim
}

// failure stands in for the plugin of a job that is supposed to fail.
type failure struct{}

var errFail = errors.New("failed as --fail asks")

func (failure) Execute(context.Context, *scheduler.Run) scheduler.Result {
	return scheduler.Result{Err: errFail, ExitCode: 1}
}
