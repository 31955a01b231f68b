package planner

import (
	"slices"
	"strings"
	"time"

	"github.com/wasched/wasched/scheduler/calendar"
	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/work"
)

// This file says which slots a job has, also across an edit of its rule. A slot up to the
// edit that both rules have is still owed, one that only the old has is missed, and one
// that only the new has never comes.

// timetable is the slots of owed up to edited, and those of rule from then on.
type timetable struct {
	owed   []*calendar.Rule // each for a stretch of its own, oldest first
	edited time.Time
	rule   *calendar.Rule // nil if it has none
}

// next returns the first slot after a time, or zero.
func (t *timetable) next(after time.Time) time.Time {
	for _, r := range t.owed {
		if slot := r.Next(after); !slot.IsZero() && !slot.After(t.edited) {
			return slot
		}
	}
	if t.rule == nil {
		return time.Time{}
	}
	return t.rule.Next(Later(after, t.edited))
}

func (t *timetable) has(slot time.Time) bool { return t.next(slot.Add(-1)).Equal(slot) }

// count returns how many slots lie in (after, until], and the last of them.
func (t *timetable) count(after, until time.Time) (n int64, last time.Time) {
	add := func(more int64, latest time.Time) {
		if more > 0 {
			n, last = n+more, latest
		}
	}
	for _, r := range t.owed {
		add(r.Count(after, Earlier(until, t.edited)))
	}
	if t.rule != nil {
		add(t.rule.Count(Later(after, t.edited), until))
	}
	return n, last
}

// within returns w with the slots of the timetable that lie in its span, which may be none.
func (t *timetable) within(w journal.Waiting) journal.Waiting {
	after := w.Due.Add(-1)
	w.Due = t.next(after)
	w.Count, w.LastDue = t.count(after, w.LastDue)
	return w
}

// split cuts a range into the slots up to a time, and the rest. Either part may
// have a Count of zero.
func (t *timetable) split(w journal.Waiting, until time.Time) (head, rest journal.Waiting) {
	switch {
	case w.Count == 0 || until.Before(w.Due):
		return head, w
	case !until.Before(w.LastDue):
		return w, rest
	}
	head, rest = w, w
	head.Count, head.LastDue = 1, w.Due
	if n, last := t.count(w.Due, until); n > 0 {
		head.Count, head.LastDue = n+1, last
	}
	rest.Count, rest.Due = max(0, w.Count-head.Count), t.next(head.LastDue)
	return head, rest
}

// compared returns the timetable's slots in (after, until] that a rule shares, or lacks.
func (t *timetable) compared(how func(a, b *calendar.Rule, after, until time.Time) *calendar.Rule, rule *calendar.Rule, after, until time.Time) timetable {
	result := timetable{edited: until}
	add := func(r *calendar.Rule, after, until time.Time) {
		if part := how(r, rule, after, until); !part.Next(after).IsZero() {
			result.owed = append(result.owed, part)
		}
	}
	for _, r := range t.owed {
		add(r, after, Earlier(until, t.edited))
	}
	if t.rule != nil {
		add(t.rule, Later(after, t.edited), until)
	}
	return result
}

// text stores a rule that has all of the timetable's slots.
func (t *timetable) text() string {
	if t.rule != nil { // which has the owed ones too
		return t.rule.Stored()
	}
	return calendar.Union(t.owed...).Stored()
}

// The keys of the jobs that have no slots.
const (
	keyDisabled = "disabled"
	keyAfter    = "after"
	keyManual   = "manual"
)

// ruleKey changes whenever the job's slots do.
func ruleKey(job *work.Job) string {
	switch {
	case job.Disabled:
		return keyDisabled
	case len(job.After) > 0:
		return keyAfter
	case job.Rule == nil:
		return keyManual
	}
	return job.Rule.Key()
}

func ruleOf(job *work.Job) *calendar.Rule {
	if job.Disabled {
		return nil
	}
	return job.Rule
}

func textOf(rule *calendar.Rule) string {
	if rule == nil {
		return ""
	}
	return rule.Stored()
}

// setRule brings the job's timetable in line with its rule. Old is the job that it
// replaces, or nil if only the journal knew of that.
func (p *Planner) setRule(e *entry, old *work.Job) {
	key, rule := ruleKey(e.job), ruleOf(e.job)
	if known := old != nil || e.restoreSlots(key); !known {
		p.missUnknown(e, rule)
	}
	if key != e.state.Rule {
		p.editRule(e, rule)
		p.seq++
		e.state.Rule, e.state.StartSeq, e.state.Joining = key, p.seq, time.Time{}
	}
	e.slots.rule, e.state.RuleText = rule, textOf(rule)
}

// restoreSlots makes the timetable that the journal knew, and reports whether it could.
func (e *entry) restoreSlots(key string) bool {
	s, stored := &e.state, timetable{edited: e.state.Edited}
	for text := range strings.Lines(s.Owed) {
		rule, err := calendar.Restore(text)
		if err != nil {
			return false
		}
		stored.owed = append(stored.owed, rule)
	}
	if !slices.Contains([]string{key, "", keyDisabled, keyAfter, keyManual}, s.Rule) {
		var err error
		if stored.rule, err = calendar.Restore(s.RuleText); err != nil || stored.rule.Key() != s.Rule {
			return false
		}
	}
	e.slots = stored
	return true
}

// missUnknown makes do without the old rule. Any slot of the new one since the cursor
// may have been owed, so it gets a record; it may not have been, so it does not run.
func (p *Planner) missUnknown(e *entry, rule *calendar.Rule) {
	e.slots, e.state.Owed, e.state.Edited = timetable{rule: rule}, "", time.Time{}
	p.drop(e, journal.Missed, because(journal.WhyUnknown), isSlot)
	p.pass(e, e.slots.within(p.untaken(e)), journal.Missed, because(journal.WhyUnknown))
	e.state.Cursor = Later(e.state.Cursor, p.now)
}

// untaken is the span of the slots that are due but not yet taken, as after an outage or
// during their jitter, also if the clock has since gone back. It is empty for a paused job.
func (p *Planner) untaken(e *entry) journal.Waiting {
	w := single(e.state.Cursor.Add(1), journal.Schedule)
	if w.LastDue = Later(p.now, e.state.Edited); e.state.Paused {
		w.LastDue = e.state.Cursor
	}
	return w
}

// editRule records the slots so far that the new rule lacks, and leaves the others owed.
func (p *Planner) editRule(e *entry, rule *calendar.Rule) {
	after, until := e.state.Cursor, Later(Later(e.state.Cursor, e.state.Edited), p.now)
	for _, w := range e.state.Waiting {
		if isSlot(w) {
			after = Earlier(after, w.Due.Add(-1))
		}
	}
	for _, c := range e.running { // one may yet be recalled
		if isSlot(journal.Waiting{Cause: c.Cause, Attempt: c.Attempt}) {
			after = Earlier(after, c.Due.Add(-1))
		}
	}
	why := because(journal.WhyChanged)
	if e.job.Disabled {
		why = because(journal.WhyDisabled)
	}
	if rule == nil {
		rule = calendar.Union()
	}
	shared := e.slots.compared(calendar.Shared, rule, after, until)

	e.slots = e.slots.compared(calendar.Unshared, rule, after, until)
	p.closeRow(e)
	for i, w := range e.state.Waiting {
		if isSlot(w) {
			p.pass(e, e.slots.within(w), journal.Missed, why)
			e.state.Waiting[i] = shared.within(w)
		}
	}
	p.pass(e, e.slots.within(p.untaken(e)), journal.Missed, why)
	p.closeRow(e)
	e.state.Waiting = slices.DeleteFunc(e.state.Waiting, isEmpty)

	e.slots, e.state.Owed, e.state.Edited = shared, "", until
	for _, r := range shared.owed {
		e.state.Owed += r.Stored() + "\n"
	}
	if len(shared.owed) == 0 {
		e.state.Cursor = until
	}
}

// forgetOldRules drops the traces of an edit, once no slot from before it is left.
func (e *entry) forgetOldRules() {
	edited := e.state.Edited
	if edited.IsZero() || e.job == nil || !e.next.IsZero() && !e.next.After(edited) ||
		slices.ContainsFunc(e.state.Waiting, func(w journal.Waiting) bool { return isSlot(w) && !w.Due.After(edited) }) {
		return
	}
	e.slots, e.state.Cursor = timetable{rule: e.slots.rule}, Later(e.state.Cursor, edited)
	e.state.Owed, e.state.Edited = "", time.Time{}
}

// restartSlots has the job start afresh with its first slot after now.
func (p *Planner) restartSlots(e *entry) {
	for i, w := range e.state.Waiting {
		if isSlot(w) { // those that are no longer due will come again
			due, future := e.slots.split(w, p.now)
			p.pass(e, future, journal.Missed, because(journal.WhyEarly))
			e.state.Waiting[i] = due
		}
	}
	e.state.Waiting = slices.DeleteFunc(e.state.Waiting, isEmpty)
	p.closeRow(e)
	if e.state.Cursor = p.now; e.state.Edited.After(p.now) {
		e.state.Edited, e.slots.edited = p.now, p.now
	}
}
