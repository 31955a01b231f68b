package daemon

import (
	"context"
	"log/slog"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/logging"
	"github.com/wasched/wasched/internal/project"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// executor runs one version of one job in the sandbox.
type executor struct {
	daemon *Daemon
	job    *config.Job
}

func (e executor) Execute(ctx context.Context, run *scheduler.Run) scheduler.Result {
	d := e.daemon
	output := logging.NewCapture(func(stream string, level slog.Level, text string) {
		line := journal.Line{Time: d.scheduler.Now(), Stream: stream, Level: level, Text: text}
		run.Log(line)
		logging.Output(d.log, run, line)
	})
	defer output.Close()
	return d.sandbox.Run(ctx, project.Launch{
		Job: e.job, Run: run, Output: output,
		World: project.World{File: d.file.Load(), Now: d.scheduler.Now, PlanningTime: scheduler.Operate(d.scheduler).PlanningTime, Status: d.scheduler.Job},
	})
}
