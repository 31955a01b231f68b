package planner

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/calendar"
	"github.com/wasched/wasched/scheduler/journal"
)

var seeds = flag.Uint64("seeds", 90, "how many simulations to run")

// TestSimulation throws random lives at the planner, while an audit that keeps
// its own books checks the promise about runs after every commit.
func TestSimulation(t *testing.T) {
	var rules []*calendar.Rule
	for _, text := range []string{"every 1s", "every 3s", "every 700ms", "*/7 * * * * *", "every 20s; @start", "manual"} {
		rules = append(rules, must(calendar.Parse(text, time.UTC)))
	}
	seen, passed := map[string]bool{}, 0
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := &world{
				audit: audit{t: t, now: epoch, books: map[string]*book{}, records: map[int64]journal.Record{}},
				rand:  rand.New(rand.NewPCG(seed, 0)), rules: rules, journal: journal.NewMemory(),
			}
			w.calm = []int{20, 100, 1000}[seed%3]
			for i := range w.file {
				w.edit(i)
			}
			w.boot()
			for range 600 {
				w.step()
			}
			for _, r := range w.records {
				seen[string(r.Status)], seen[string(r.Cause)] = true, true
			}
			passed++
		})
	}
	const causes = 6
	if passed >= 40 && len(seen) != len(journal.Statuses())+causes {
		t.Errorf("of all statuses and causes the simulations reached only %v", seen)
	}
}

type world struct {
	audit
	rand    *rand.Rand
	calm    int // the higher, the rarer are events
	rules   []*calendar.Rule
	file    [7]*Job // nil where a job is removed
	journal *journal.Memory
	planner *planner
	ends    map[*claim]time.Duration // what is left of each run
}

func pick[T any](w *world, options ...T) T { return options[w.rand.IntN(len(options))] }

func (w *world) edit(i int) {
	const s = time.Second
	job := &Job{
		Name: fmt.Sprint("job", i), Rule: pick(w, w.rules...), Memory: pick[int64](w, 0, 30, 60, 150), Disabled: w.rand.IntN(10) == 0,
		Policy: Policy{
			Overlap: Overlap(w.rand.IntN(4)), CatchUp: CatchUp(w.rand.IntN(3)), Lock: pick(w, "", "", "x", "y"),
			MaxLate: pick(w, 0, 0, 2*s, 30*s), Jitter: pick(w, 0, 0, 4*s), Retries: pick(w, 0, 0, 2), RetryDelay: pick(w, s, 0), Keep: 3,
		},
	}
	switch old := w.file[i]; {
	case old != nil && w.rand.IntN(2) == 0:
		job.Rule, job.After = old.Rule, old.After
	case i > 3 && w.rand.IntN(2) == 0:
		job.Rule, job.After = nil, []string{fmt.Sprint("job", w.rand.IntN(i)), fmt.Sprint("job", w.rand.IntN(i))}
	}
	w.file[i] = job
}

// load gives the file to the planner, and returns the audit's side of that.
func (w *world) load() func() {
	jobs := slices.DeleteFunc(slices.Clone(w.file[:]), func(j *Job) bool { return j == nil })
	w.planner.limits = Limits{Workers: pick(w, 1, 2, 3, 8), Memory: pick[int64](w, 0, 100)}
	w.planner.sync(jobs)
	return func() { w.loaded(jobs, w.planner.limits) }
}

func (w *world) boot() {
	for {
		w.now = w.now.Add(pick(w, 0, time.Second, time.Minute))
		if w.rand.IntN(3) == 0 {
			w.edit(w.rand.IntN(len(w.file)))
		}
		w.planner, w.ends = newPlanner(must(w.journal.Load(w.t.Context())), Limits{}, linger, w.now), map[*claim]time.Duration{}
		loaded := w.load()
		w.planner.begin()
		if w.rand.IntN(5) > 0 { // or it dies before its first commit
			w.crashed()
			loaded()
			w.commit()
			return
		}
	}
}

func (w *world) step() {
	passed := time.Duration(w.rand.IntN(1000)) * time.Millisecond
	if at := w.planner.wakeAt(); !at.IsZero() {
		if !at.After(w.now) {
			w.t.Fatalf("at %v the planner asks to be woken at %v", w.now, at)
		}
		passed = min(passed, at.Sub(w.now))
	}
	w.now = w.now.Add(passed)
	event := w.rand.IntN(w.calm)
	switch event {
	case 0:
		w.now = w.now.Add(pick(w, 3*time.Second, 10*time.Second, 2*time.Minute))
	case 1:
		w.stepBack(pick(w, time.Second, 20*time.Second, 10*time.Minute))
	}
	w.planner.advance(w.now)
	for _, c := range w.planner.claims() {
		if w.ends[c] -= passed; w.ends[c] <= 0 {
			delete(w.ends, c)
			result := Result{Status: pick(w, journal.OK, journal.OK, journal.OK, journal.OK, journal.Failed, journal.Timeout, journal.OutOfMemory)}
			if w.rand.IntN(10) == 0 {
				result.Wake = w.now
			}
			w.planner.end(c, result, span{started: c.started, ended: w.now})
		}
	}
	note := w.act(event)

	crash := w.rand.IntN(3 * w.calm)
	if crash != 0 { // or it dies before the commit
		w.ticked()
		note()
		w.commit()
	}
	if crash <= 1 {
		w.boot()
	}
}

// act does what a person might, and returns the audit's side of that.
func (w *world) act(event int) (note func()) {
	i := w.rand.IntN(len(w.file))
	name := fmt.Sprint("job", i)
	switch e, _ := w.planner.find(name); {
	case event == 2 || event == 3:
		w.edit(i)
		return w.load()
	case event == 4:
		w.file[i] = nil
		return w.load()
	case e == nil:
	case event == 5:
		w.planner.pause(e)
		return func() { w.books[name].paused = true }
	case event == 6 || event == 7:
		w.planner.resume(e)
		return func() { w.resumed(name) }
	case event == 8 && !e.job.Disabled:
		id := w.planner.trigger(e, w.now)
		return func() { w.promised = append(w.promised, id) }
	case event == 9:
		w.planner.cancel(e)
	case event == 10:
		w.planner.cancelRun(w.planner.lastRun - int64(i))
	}
	return func() {}
}

func (w *world) commit() {
	plan := w.planner.plan()
	for range pick(w, 1, 1, 2) { // a commit whose answer was lost comes again
		if err := w.journal.Commit(w.t.Context(), plan.batch); err != nil {
			w.t.Fatal(err)
		}
	}
	for _, c := range plan.starts {
		w.ends[c] = pick(w, 0, 300*time.Millisecond, 2*time.Second, 6*time.Second)
	}
	for _, c := range plan.cancels {
		w.ends[c] = min(w.ends[c], time.Second)
	}
	w.committed(plan, must(w.journal.Load(w.t.Context())))
}
