package runner_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/release"
	"github.com/wasched/wasched/internal/runner"
	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/work"
)

const schedules = `[jobs]
env = { schedule = "manual", secrets.TOKEN.env = "RUNNER_TOKEN" }
grumble = { schedule = "manual" }
absent = { schedule = "manual" }
homeless = { schedule = "manual", plugin = "env", dirs = ["nowhere:/data"] }
`

func TestEachWayToEnd(t *testing.T) {
	t.Setenv("RUNNER_TOKEN", "swordfish-5f1c9a")
	dir := t.TempDir()
	p := release.Project{Config: filepath.Join(dir, "schedules.toml"), Plugins: "../../cmd/wasched/testdata/plugins", State: filepath.Join(dir, "state")}
	file, err := config.Parse(p.Config, []byte(schedules))
	if err != nil {
		t.Fatal(err)
	}
	cache := release.NewCache(p)
	defer cache.Close()
	in := release.Compile(t.Context(), p, cache, file, file.Jobs)

	for name, c := range map[string]struct {
		ticket journal.Ticket
		panics bool
		status journal.Status
		says   string // in its output or its error
	}{
		"ok, with its secret masked": {ticket: journal.Ticket{ID: 7, Job: "env"}, status: journal.OK, says: "TOKEN=***"},
		"by its own exit":            {ticket: journal.Ticket{Job: "grumble"}, status: journal.Failed, says: "exit"},
		"past its deadline":          {ticket: journal.Ticket{Job: "env", Deadline: time.Now()}, status: journal.Missed, says: journal.WhyLate},
		"with no such job":           {ticket: journal.Ticket{Job: "nobody"}, status: journal.Failed, says: "has no job"},
		"with no plugin":             {ticket: journal.Ticket{Job: "absent"}, status: journal.Failed, says: "absent.wasm: no such file"},
		"with no folder":             {ticket: journal.Ticket{Job: "homeless"}, status: journal.Failed, says: "the folder for /data: there is no folder"},
		"in a panic of the host's":   {ticket: journal.Ticket{Job: "env"}, panics: true, says: "no ink"},
	} {
		r, said := runner.New(p), ""
		r.Now = func() time.Time { return time.Now().Add(time.Second) }
		r.Hear = func(_ *work.Run, line journal.Line) {
			if said += line.Text + "\n"; c.panics {
				panic("no ink")
			}
		}
		outcome := r.Run(t.Context(), in, &work.Run{Ticket: c.ticket})
		r.Close()
		if outcome.Err != nil {
			said += outcome.Err.Error()
		}
		if !c.panics && outcome.Status != c.status || !strings.Contains(said, c.says) || strings.Contains(said, "swordfish") {
			t.Errorf("%s: it ended as %+v, and said:\n%s", name, outcome, said)
		}
	}
}
