package planner

import (
	"slices"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/work"
)

// audit works out from the calendar which slots are owed a record, and holds that
// against what is committed. It never looks inside the planner.
type audit struct {
	t        *testing.T
	now      time.Time
	limits   work.Limits
	latest   time.Time // before a small step back; until then, slots may wait that are not yet due
	books    map[string]*book
	records  map[int64]journal.Record // all, also those that Keep has deleted
	running  []*Claim
	promised []int64
	reloaded bool        // since the last commit, whose records may be of the policies before
	chains   *chainAudit // nil if they may be edited
	data     dataAudit
}

type book struct {
	job             *work.Job
	removed, paused bool
	cursor          time.Time
	owed            []time.Time    // slots that are due and in no record, ascending
	carried         []time.Time    // from before an edit, and still within their jitter
	dropped         []time.Time    // of owed, those that an edit has just taken away
	ready           time.Time      // since when it could have started
	overtaken       map[string]int // by younger slots since then
}

func (b *book) active() bool { return !b.removed && !b.paused && !b.job.Disabled }

func (b *book) owe(until time.Time) {
	if !b.active() || b.job.Rule == nil {
		return
	}
	for len(b.carried) > 0 && !b.carried[0].After(until) {
		b.owed, b.carried = append(b.owed, b.carried[0]), b.carried[1:]
	}
	for slot := b.job.Rule.Next(b.cursor); !slot.IsZero() && !slot.After(until); slot = b.job.Rule.Next(slot) {
		b.owed, b.cursor = append(b.owed, slot), slot
	}
}

// edit settles which of the slots so far stay owed under another rule. It goes slot by slot.
func (b *book) edit(job *work.Job, now time.Time) {
	taken := len(b.owed)
	paused := b.paused
	b.removed, b.paused = false, false // the slots of an absence count too, and those that a resume may find within their jitter
	b.owe(Later(now, b.cursor))
	b.paused = paused
	untaken := slices.Clone(b.owed[taken:])
	b.owed, b.carried, b.cursor = b.owed[:taken], nil, Later(b.cursor, now)
	stays := func(slot time.Time) bool {
		return !job.Disabled && job.Rule != nil && job.Rule.Next(slot.Add(-1)).Equal(slot)
	}
	for _, slot := range untaken {
		if stays(slot) {
			b.carried = append(b.carried, slot)
		} else if !paused {
			b.owed = append(b.owed, slot)
		}
	}
	b.dropped = slices.DeleteFunc(slices.Clone(b.owed), stays)
}

func (a *audit) ticked() {
	for _, b := range a.books {
		if !b.removed && !b.job.Disabled && b.job.Rule != nil {
			if ahead := b.cursor.Sub(a.now); ahead > 3*time.Hour || ahead > time.Minute && !b.job.Rule.Fixed() {
				b.cursor, b.carried = a.now, nil
			}
		}
		b.owe(a.now.Add(-b.job.Delay()))
	}
}

// stepBack moves the clock either far back, or so little that no cursor is far ahead.
func (a *audit) stepBack(d time.Duration) {
	for _, b := range a.books {
		if d < time.Minute && b.cursor.Sub(a.now.Add(-d)) > time.Minute {
			return
		}
	}
	for _, b := range a.books {
		b.ready = time.Time{}
	}
	a.latest, a.now = Later(a.latest, a.now), a.now.Add(-d)
	if d > time.Minute {
		a.latest = a.now
	}
}

func (a *audit) loaded(jobs []*work.Job, limits work.Limits) {
	a.limits, a.reloaded = limits, true
	for name, b := range a.books {
		b.ready = time.Time{}
		b.removed = b.removed || !slices.ContainsFunc(jobs, func(j *work.Job) bool { return j.Name == name })
	}
	for _, job := range jobs {
		b := a.books[job.Name]
		if b == nil {
			b = &book{cursor: a.now}
			a.books[job.Name] = b
		} else if ruleKey(b.job) != ruleKey(job) {
			b.edit(job, a.now)
		}
		b.job, b.removed = job, false
	}
	a.ticked()
}

func (a *audit) crashed() {
	a.running = nil
	for _, b := range a.books {
		b.removed = true
	}
}

func (a *audit) resumed(name string) {
	if b := a.books[name]; b.paused {
		until := a.now.Add(-b.job.Delay())
		b.paused, b.cursor = false, Later(b.cursor, until)
		b.carried = slices.DeleteFunc(b.carried, func(slot time.Time) bool { return !slot.After(until) })
	}
}

func (a *audit) committed(plan Plan, stored journal.Snapshot) {
	for _, id := range plan.Batch.Recalled {
		a.recall(a.records[id])
	}
	for _, r := range plan.Batch.Records {
		a.enter(r)
	}
	a.running = slices.DeleteFunc(a.running, func(c *Claim) bool { return a.records[c.ID].Status != journal.Running })
	for _, state := range stored.Jobs {
		if len(state.Waiting) == 0 {
			a.books[state.Job].ready = time.Time{}
		}
	}
	for _, c := range plan.Starts {
		a.start(c, stored)
	}
	if len(stored.Running) != len(a.running) {
		a.t.Fatalf("%d run, but the journal has %+v", len(a.running), stored.Running)
	}
	a.reloaded = false
	a.checkWaiting(stored)
	if a.chains != nil {
		a.checkChains(plan, stored)
	}
}

// recall owes again what a run was claimed for.
func (a *audit) recall(r journal.Record) {
	delete(a.records, r.Run)
	a.countSlots(r, -1)
	a.running = slices.DeleteFunc(a.running, func(c *Claim) bool { return c.ID == r.Run })
	for _, other := range a.books {
		delete(other.overtaken, r.Job)
	}
	switch b := a.books[r.Job]; {
	case r.Attempt > 1:
	case r.Cause == journal.Manual || r.Cause == journal.Hook:
		a.promised = append(a.promised, r.Run)
	case r.Cause == journal.Schedule || r.Cause == journal.CatchUp:
		b.owed = append(b.owed, r.Due)
		if b.job.Disabled || b.job.Rule == nil || !b.job.Rule.Next(r.Due.Add(-1)).Equal(r.Due) {
			b.dropped = append(b.dropped, r.Due)
		}
	}
	if a.chains != nil {
		delete(a.chains.seen, originAt{r.Job, r.Origin, r.Due.UnixNano()})
	}
}

// enter strikes the slots of a record off what is owed.
func (a *audit) enter(r journal.Record) {
	old, known := a.records[r.Run]
	if a.records[r.Run] = r; !known {
		a.countSlots(r, 1)
	}
	switch {
	case known && (old.Job != r.Job || !old.Due.Equal(r.Due) || old.Status != journal.Running && r.Count <= old.Count):
		a.t.Fatalf("%+v overwrites %+v", r, old)
	case r.Attempt > 1, r.Cause != journal.Schedule && r.Cause != journal.CatchUp, old.Status == journal.Running:
		return
	}
	b, first, last := a.books[r.Job], Later(r.Due, old.LastDue.Add(1)), Later(r.Due, r.LastDue)
	want := int(max(r.Count, 1) - old.Count)
	if r.Status == journal.Skipped && want > 1 && !a.reloaded && b.job.CatchUp == work.CatchUpAll && b.job.Overlap != work.OverlapReplace {
		a.t.Fatalf("%+v skips the slots of a stall", r)
	}
	edited := r.Error == journal.WhyChanged || r.Error == journal.WhyDisabled
	slices.SortStableFunc(b.owed, time.Time.Compare)
	b.owed = slices.DeleteFunc(b.owed, func(slot time.Time) bool {
		if want == 0 || slot.Before(first) || slot.After(last) || edited && !slices.ContainsFunc(b.dropped, slot.Equal) {
			return false
		}
		first, want = slot.Add(1), want-1
		return true
	})
	if want > 0 {
		a.t.Fatalf("%+v has %d slots that were never due, or are in another record", r, want)
	}
}

func (a *audit) start(c *Claim, stored journal.Snapshot) {
	b, r := a.books[c.Job], a.records[c.ID]
	slot := r.Attempt == 1 && (r.Cause == journal.Schedule || r.Cause == journal.CatchUp)
	switch job := b.job; {
	case r.Status != journal.Running:
		a.t.Fatalf("run %d starts unclaimed", c.ID)
	case b.removed, job.Disabled, b.paused && r.Cause != journal.Manual:
		a.t.Fatalf("%+v starts, though its job is removed, disabled or paused", r)
	case job.Overlap != work.OverlapAllow && !a.beside(c, stored) &&
		slices.ContainsFunc(a.running, func(other *Claim) bool { return other.Job == c.Job && !a.beside(other, stored) }):
		a.t.Fatalf("%+v overlaps", r)
	case a.locked(job), a.full(), a.lacksMemory(job):
		a.t.Fatalf("%+v breaks its lock or %+v", r, a.limits)
	case r.Attempt > job.Retries+1:
		a.t.Fatalf("%+v is one attempt too many", r)
	case slot && job.MaxLate > 0 && a.now.Sub(r.Due) > job.Delay()+job.MaxLate+time.Microsecond:
		a.t.Fatalf("%+v starts too late", r)
	}
	a.checkInput(c)
	b.ready = time.Time{}
	for name, other := range a.books {
		if !other.ready.IsZero() && r.Attempt == 1 && Earlier(r.Due, a.now).After(other.ready) && !a.locked(other.job) &&
			!waitsSince(stored, r.Job, other.ready) && (c.Timeout == 0 || a.limits.Memory == 0 || len(a.running) == 0) {
			// A younger slot may inherit a place in the queue, but not time after time.
			if other.overtaken[r.Job]++; other.overtaken[r.Job] > 2 {
				a.t.Fatalf("%s has waited since %v, and is again overtaken by %+v", name, other.ready, r)
			}
		}
	}
	a.running = append(a.running, c)
}

// beside reports whether a run is of a parallel backfill.
func (a *audit) beside(c *Claim, stored journal.Snapshot) bool {
	return c.Cause == journal.Backfill && slices.ContainsFunc(stored.Queued, func(q journal.Queued) bool { return q.Origin == c.Origin && q.Tally.Parallel > 1 })
}

// waitsSince reports whether a job has something that old waiting, and so has the earlier turn.
func waitsSince(stored journal.Snapshot, job string, since time.Time) bool {
	old := func(w journal.Waiting) bool { return !w.Due.After(since) }
	return slices.ContainsFunc(stored.Queued, func(q journal.Queued) bool { return q.Job == job && !q.Settled && q.Count > 0 && old(q.Waiting) }) ||
		slices.ContainsFunc(stored.Jobs, func(s journal.JobState) bool { return s.Job == job && slices.ContainsFunc(s.Waiting, old) })
}

func (a *audit) checkWaiting(stored journal.Snapshot) {
	var idle []string
	blocked := a.full()
	a.promised = slices.DeleteFunc(a.promised, func(id int64) bool { return a.records[id].Run == id })
	promises := 0
	queued := map[string]bool{}
	for _, q := range stored.Queued {
		if queued[q.Job] = queued[q.Job] || q.Count > 0; q.Run != 0 && (q.Cause == journal.Manual || q.Cause == journal.Hook) {
			promises++
		}
	}
	for _, state := range stored.Jobs {
		b, slots := a.books[state.Job], 0
		for _, w := range state.Waiting {
			if isSlot(w) {
				slots += int(w.Count)
			}
		}
		if slots != len(b.owed) || state.Paused != b.paused {
			a.t.Fatalf("at %v the journal has %+v; want paused %t, and waiting %v", a.now, state, b.paused, b.owed)
		}
		if slices.ContainsFunc(b.dropped, func(slot time.Time) bool { return slices.ContainsFunc(b.owed, slot.Equal) }) {
			a.t.Fatalf("at %v %s still waits for slots that it no longer has: %v", a.now, state.Job, b.dropped)
		}
		b.dropped = nil
		// One that lacks memory may hold up the others.
		blocked = blocked || (len(state.Waiting) > 0 || queued[state.Job]) && !b.removed && !a.locked(b.job) && a.lacksMemory(b.job)
		state.Waiting = slices.DeleteFunc(state.Waiting, func(w journal.Waiting) bool { return !isOwn(w) })
		if !b.active() || len(state.Waiting) == 0 || a.runs(state.Job) || state.Waiting[0].Attempt > 1 && state.Waiting[0].At.After(a.now) {
			b.ready = time.Time{}
			continue
		}
		if b.ready.IsZero() {
			b.ready, b.overtaken = Later(a.now, a.latest), map[string]int{}
		}
		if !a.locked(b.job) {
			idle = append(idle, state.Job)
		}
	}
	if len(idle) > 0 && !blocked {
		a.t.Fatalf("at %v nothing keeps %v from starting", a.now, idle)
	}
	if promises != len(a.promised) {
		a.t.Fatalf("%d triggers wait, but %v have no record", promises, a.promised)
	}
}

func (a *audit) runs(name string) bool {
	return slices.ContainsFunc(a.running, func(c *Claim) bool { return c.Job == name })
}

func (a *audit) locked(job *work.Job) bool {
	return job.Lock != "" && slices.ContainsFunc(a.running, func(c *Claim) bool { return c.Spec.Lock == job.Lock })
}

func (a *audit) full() bool { return len(a.running) >= a.limits.Workers }

func (a *audit) lacksMemory(job *work.Job) bool {
	sum := job.Memory
	for _, c := range a.running {
		sum += c.Spec.Memory
	}
	return a.limits.Memory > 0 && len(a.running) > 0 && sum > a.limits.Memory
}
