package journaltest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

const modelJobs = 5

// agreesWithMemory gives the same seeded batches to the journal and to
// [journal.Memory], and asks both the same questions after each.
func agreesWithMemory(s subject) {
	model := subject{s.T, journal.NewMemory()}
	g := generator{Rand: rand.New(rand.NewPCG(1, 2)), model: model, runs: []int64{0}}
	for range 250 {
		b := g.batch()
		model.commit(b)
		s.commit(b)
		if g.IntN(8) == 0 {
			s.commit(b) // as after a failure that was none
		}
		s.wantSnapshot(model.load())
		for _, q := range []journal.Query{{}, g.query(), g.query(), journal.ForRun(g.recentRun())} {
			s.wantRecords(q, model.history(q))
		}
		for range 3 {
			run, skip := g.recentRun(), g.IntN(3)
			s.wantLog(run, skip, model.log(run, skip))
		}
	}
	for _, run := range g.runs {
		s.wantLog(run, 0, model.log(run, 0))
	}
}

// generator makes batches that could follow what its model holds.
type generator struct {
	*rand.Rand
	model subject
	runs  []int64 // 0, then every id given out
}

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func (g *generator) job() string { return jobName(g.IntN(modelJobs)) }

func (g *generator) recentRun() int64 { return pick(g, g.runs[max(0, len(g.runs)-60):]...) }

func (g *generator) time() time.Time { return time.Unix(g.Int64N(253e9), g.Int64N(1e9)).UTC() }

func (g *generator) status() journal.Status {
	return pick(g, journal.OK, journal.Running, pick(g, journal.Statuses()...))
}

func (g *generator) batch() journal.Batch {
	var b journal.Batch
	if g.IntN(20) == 0 {
		b.Forget = []string{g.job()}
	}
	for _, r := range g.model.history(journal.Query{}) {
		if slices.Contains(b.Forget, r.Job) {
			continue
		}
		if r.Status == journal.Running {
			b.Logs = g.log(b.Logs, r.Run)
		}
		if r.Status == journal.Running && g.IntN(2) == 0 || g.IntN(50) == 0 {
			r.Status, r.Count = g.status(), r.Count+1
			b.Records = append(b.Records, r)
		}
	}
	for range g.IntN(8) {
		run := g.runs[len(g.runs)-1] + 1 + g.Int64N(pick[int64](g, 1, 1, 1, 20, 5000))
		g.runs = append(g.runs, run)
		r := record(run, g.job(), g.status())
		r.Started = g.time()
		b.Records, b.Logs = append(b.Records, r), g.log(b.Logs, run)
	}
	b.LastRun = g.runs[len(g.runs)-1]
	for n := range modelJobs {
		job := jobName(n)
		if g.IntN(4) == 0 || slices.ContainsFunc(b.Records, func(r journal.Record) bool { return r.Job == job }) {
			b.Jobs = append(b.Jobs, g.state(job, 1+4*n))
			for range g.IntN(3) {
				b.Queued = append(b.Queued, journal.Queued{Job: job, Seq: g.Int64N(4), Waiting: journal.Waiting{Due: g.time()}, Gone: g.IntN(3) == 0})
			}
		}
	}
	return b
}

func (g *generator) state(job string, keep int) journal.JobState {
	s := journal.JobState{Job: job, Keep: keep, Cursor: g.time(), Paused: g.IntN(2) == 0}
	if g.IntN(15) == 0 {
		s.Keep = 1 + g.IntN(keep)
	}
	for range g.IntN(3) {
		s.Waiting = append(s.Waiting, journal.Waiting{Due: g.time(), Count: g.Int64N(9), Cause: journal.CatchUp})
	}
	return s
}

func (g *generator) log(logs []journal.Output, run int64) []journal.Output {
	out := journal.Output{Run: run, Skip: len(g.model.log(run, 0))}
	for range g.IntN(3) {
		out.Lines = append(out.Lines, lines(fmt.Sprint(g.Int(), strings.Repeat(".", pick(g, 0, 0, 300, 3000))))...)
	}
	if len(out.Lines) == 0 {
		return logs
	}
	return append(logs, out)
}

func (g *generator) query() journal.Query {
	return journal.Query{
		Job:    pick(g, "", g.job()),
		Status: pick(g, "", g.status()),
		Before: pick(g, 0, g.recentRun()),
		After:  pick(g, 0, 0, g.recentRun()),
		Limit:  pick(g, 0, 1, 5),
	}
}
