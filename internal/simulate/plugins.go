package simulate

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/logging"
	"github.com/wasched/wasched/internal/project"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler"
)

// Plugins is what it takes to really run a file's jobs.
type Plugins struct {
	File    *config.File
	Sandbox *project.Sandbox
	// Say takes a line of a guest's output, which is safe to show, and the virtual
	// start of its run.
	Say func(job string, started time.Time, line string)
}

// sandbox runs one job's plugin.
type sandbox struct {
	*Plugins
	job *config.Job
	sim *scheduler.Simulation
}

func (s sandbox) Execute(ctx context.Context, run *scheduler.Run) scheduler.Result {
	started, stopwatch := s.sim.Now(), time.Now()
	output := logging.NewCapture(func(_ string, level slog.Level, text string) {
		if level != slog.LevelInfo {
			text = strings.ToLower(level.String()) + ": " + text
		}
		s.Say(run.Job, started, spell.Printable(text))
	})
	defer output.Close()
	// The guest's clock flows on from the virtual start, or a loop that waits for
	// a deadline would never end.
	now := func() time.Time { return started.Add(time.Since(stopwatch)) }
	return s.Sandbox.Run(ctx, project.Launch{
		Job: s.job, Run: run, Output: output,
		World: project.World{File: s.File, Now: now, PlanningTime: func() time.Time { return started }, Status: s.sim.Job},
	})
}
