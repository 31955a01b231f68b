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
	"github.com/wasched/wasched/scheduler/work"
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
			w.data = dataAudit{map[int64]*journal.Input{}, map[int64]string{}, map[string]int64{}, map[journal.Origin]map[int64]int{}}
			w.calm = []int{20, 100, 1000}[seed%3]
			if seed%2 == 0 {
				w.chains = &chainAudit{seen: map[originAt]journal.Record{}}
			}
			for i := range w.file {
				w.edit(i)
			}
			w.boot()
			for range 600 {
				w.step()
			}
			w.finish()
			for _, r := range w.records {
				seen[string(r.Status)], seen[string(r.Cause)] = true, true
			}
			passed++
		})
	}
	const causes = 9 // and no record is left running
	if passed >= 40 && len(seen) != len(journal.Statuses())-1+causes {
		t.Errorf("of all statuses and causes the simulations reached only %v", seen)
	}
}

type world struct {
	audit
	rand    *rand.Rand
	calm    int // the higher, the rarer are events; with 0 there are none
	rules   []*calendar.Rule
	file    [7]*work.Job // nil where a job is removed
	journal *journal.Memory
	planner *Planner
	ends    map[*Claim]time.Duration // what is left of each run
}

func pick[T any](w *world, options ...T) T { return options[w.rand.IntN(len(options))] }

func (w *world) edit(i int) {
	const s = time.Second
	job := &work.Job{
		Name: fmt.Sprint("job", i), Rule: pick(w, w.rules...), Memory: pick[int64](w, 0, 30, 60, 150), Disabled: w.rand.IntN(10) == 0,
		Policy: work.Policy{
			Overlap: work.Overlap(w.rand.IntN(4)), CatchUp: work.CatchUp(w.rand.IntN(3)), Lock: pick(w, "", "", "x", "y"),
			MaxLate: pick(w, 0, 0, 2*s, 30*s), Jitter: pick(w, 0, 0, 4*s), Retries: pick(w, 0, 0, 2), RetryDelay: pick(w, s, 0), Keep: 3,
		},
		Timeout: pick(w, 0, 0, 7*s, time.Minute),
	}
	switch old := w.file[i]; {
	case old != nil && w.rand.IntN(2) == 0:
		job.Rule, job.After = old.Rule, old.After
	case i > 2 && w.rand.IntN(3) > 0:
		job.Rule, job.After = nil, []string{fmt.Sprint("job", w.rand.IntN(i)), fmt.Sprint("job", w.rand.IntN(i))}
	}
	if i > 4 { // the first three follow nothing, so no failure comes back to them
		job.AfterFailure = []string{fmt.Sprint("job", w.rand.IntN(3))}
	}
	if old := w.file[i]; w.chains != nil { // whose books need the chains to stay as they are
		if job.Disabled = false; old != nil {
			job.After, job.AfterFailure, job.CatchUp = old.After, old.AfterFailure, old.CatchUp
		}
		if job.After != nil {
			job.Rule, job.CatchUp = nil, work.CatchUpOnce
		} else if job.Rule == nil {
			job.Rule = pick(w, w.rules...)
		}
	}
	w.file[i] = job
}

// finish takes the schedules away, and lets time pass. Then nothing may be left waiting.
func (w *world) finish() {
	for i, old := range w.file {
		if old == nil {
			w.edit(i)
		}
		job := *w.file[i]
		job.Rule, w.file[i] = nil, &job
	}
	w.load()()
	for _, job := range w.file {
		must(0, w.planner.Resume(job.Name))
		w.resumed(job.Name)
	}
	w.commit()
	for w.calm = 0; w.planner.Running() > 0 || !w.planner.WakeAt().IsZero(); {
		w.step()
	}
	left := must(w.journal.Load(w.t.Context()))
	for _, state := range left.Jobs {
		if len(state.Waiting) > 0 || !state.Joining.IsZero() {
			w.t.Fatalf("%+v waits for ever", state)
		}
	}
	w.checkAllDone(left.Queued)
}

// load gives the file to the planner, and returns the audit's side of that.
func (w *world) load() func() {
	jobs := slices.DeleteFunc(slices.Clone(w.file[:]), func(j *work.Job) bool { return j == nil })
	limits := work.Limits{Workers: pick(w, 1, 2, 3, 8), Memory: pick[int64](w, 0, 100)}
	w.planner.SetLimits(limits)
	w.planner.Sync(jobs)
	return func() { w.loaded(jobs, limits) }
}

func (w *world) boot() {
	for {
		w.now = w.now.Add(pick(w, 0, time.Second, time.Minute))
		if w.rand.IntN(3) == 0 {
			w.edit(w.rand.IntN(len(w.file)))
		}
		w.planner, w.ends = New(must(w.journal.Load(w.t.Context())), Config{Linger: linger}, w.now), map[*Claim]time.Duration{}
		loaded := w.load()
		w.planner.Begin()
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
	if at := w.planner.WakeAt(); !at.IsZero() {
		if !at.After(w.now) {
			w.t.Fatalf("at %v the planner asks to be woken at %v", w.now, at)
		}
		passed = min(passed, at.Sub(w.now))
	}
	w.now = w.now.Add(passed)
	event, crash := -1, 2
	if w.calm > 0 {
		event, crash = w.rand.IntN(w.calm), w.rand.IntN(3*w.calm)
	}
	switch {
	case event == 0 || event == 14:
		w.now = w.now.Add(pick(w, 1500*time.Millisecond, 3*time.Second, 10*time.Second, 2*time.Minute))
	case event == 1 && w.chains == nil:
		w.stepBack(pick(w, time.Second, 20*time.Second, 10*time.Minute))
	}
	w.planner.Advance(w.now)
	for _, c := range w.planner.claims() {
		if w.ends[c] -= passed; w.ends[c] <= 0 {
			delete(w.ends, c)
			result := journal.Outcome{Status: pick(w, journal.OK, journal.OK, journal.OK, journal.OK, journal.Failed, journal.Timeout, journal.OutOfMemory)}
			if result.Output = outputOf(c.ID); w.rand.IntN(10) == 0 && w.calm > 0 {
				result.Wake = w.now
			}
			if w.calm > 0 && w.rand.IntN(10) == 0 {
				result = journal.Outcome{Recalled: true}
			}
			w.planner.End(c, result, Span{Started: c.Started, Ended: w.now})
		}
	}
	note := w.act(event)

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
	case event == 4 && w.chains == nil:
		w.file[i] = nil
		return w.load()
	case e == nil:
	case event == 5:
		must(0, w.planner.Pause(name))
		return func() {
			w.books[name].owe(w.now)
			w.books[name].paused = true
		}
	case event == 6 || event == 7:
		must(0, w.planner.Resume(name))
		return func() { w.resumed(name) }
	case (event == 8 || event > 10 && event < 14) && !e.job.Disabled:
		id := must(w.planner.Trigger(name, work.Ask{}))
		return func() { w.promised = append(w.promised, id) }
	case event == 15 && !e.job.Disabled:
		text := fmt.Sprint(w.rand.Int())
		id := must(w.planner.Trigger(name, work.Ask{Input: &journal.Input{Stdin: []byte(text)}}))
		return func() { w.promised, w.data.asked[id] = append(w.promised, id), text }
	case (event == 16 || event == 17) && !e.job.Disabled:
		key := fmt.Sprint(name, " ", w.rand.IntN(10))
		id := must(w.planner.Hook(name, &journal.Input{Stdin: []byte(key)}, []string{key}))
		return func() {
			if first, again := w.data.keys[key]; !again {
				w.promised, w.data.asked[id], w.data.keys[key] = append(w.promised, id), key, id
			} else if id != first {
				w.t.Fatalf("the delivery %q is run %d, and again run %d", key, first, id)
			}
		}
	case event == 18:
		from, rule := w.now.Add(-10*time.Second), e.job.Rule
		if progress, err := w.planner.Backfill(name, work.Backfill{From: from, To: w.now, Parallel: pick(w, 1, 1, 3)}); err == nil {
			return func() { w.backfilled(progress.Origin, rule, from, w.now) }
		}
	case event == 9:
		must(w.planner.Cancel(name))
	case event == 10:
		_ = w.planner.CancelRun(w.planner.lastRun - int64(i))
	}
	return func() {}
}

func (w *world) commit() {
	plan := w.planner.Plan()
	for range pick(w, 1, 1, 2) { // a commit whose answer was lost comes again
		if err := w.journal.Commit(w.t.Context(), plan.Batch); err != nil {
			w.t.Fatal(err)
		}
	}
	for _, c := range plan.Starts {
		w.ends[c] = pick(w, 0, 300*time.Millisecond, 2*time.Second, 6*time.Second)
	}
	for _, c := range plan.Cancels {
		w.ends[c] = min(w.ends[c], time.Second)
	}
	w.committed(plan, must(w.journal.Load(w.t.Context())))
}
