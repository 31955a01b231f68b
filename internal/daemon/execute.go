package daemon

import (
	"context"
	"log/slog"
	"strconv"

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
		run.Log(journal.Line{Time: d.scheduler.Now(), Stream: stream, Level: level, Text: text})
		d.emit(level, text, slog.String("event", "output"), slog.String("job", run.Job),
			slog.String("run", strconv.FormatInt(run.ID, 10)), slog.String("stream", stream))
	})
	defer output.Close()
	return d.sandbox.Run(ctx, project.Launch{
		Job: e.job, Run: run, Output: output,
		World: project.World{File: d.file.Load(), Now: d.scheduler.Now, PlanningTime: d.scheduler.PlanningTime, Status: d.scheduler.Job},
	})
}
