package simulate

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/release"
	"github.com/wasched/wasched/internal/runner"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// Plugins is what it takes to really run a file's jobs, one after another.
type Plugins struct {
	Release *release.Release
	Runner  *runner.Runner
	// Say takes a line of a guest's output, which is safe to show, and the virtual
	// start of its run.
	Say func(job string, started time.Time, line string)

	sim                *scheduler.Simulation
	started, stopwatch time.Time // of the run in progress, by the virtual clock and the real one
}

// join puts the runner on the simulation's clock.
func (p *Plugins) join(sim *scheduler.Simulation) {
	p.sim = sim
	// The guest's clock flows on from the virtual start, or a loop that waits for
	// a deadline would never end.
	p.Runner.Now = func() time.Time { return p.started.Add(time.Since(p.stopwatch)) }
	p.Runner.PlanningTime = func() time.Time { return p.started }
	p.Runner.Status = func(_ context.Context, job string) (scheduler.JobStatus, error) { return sim.Job(job) }
	p.Runner.Hear = func(run *scheduler.Run, line journal.Line) {
		if line.Level != slog.LevelInfo {
			line.Text = strings.ToLower(line.Level.String()) + ": " + line.Text
		}
		p.Say(run.Job, p.started, spell.Printable(line.Text))
	}
}

// Execute implements [scheduler.Executor].
func (p *Plugins) Execute(ctx context.Context, run *scheduler.Run) scheduler.Result {
	p.started, p.stopwatch = p.sim.Now(), time.Now()
	return p.Runner.Executor(p.Release).Execute(ctx, run)
}
