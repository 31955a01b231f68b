package planner

import (
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// chainAudit holds each origin's records against those of the followers.
type chainAudit struct {
	seen map[originAt]journal.Record // the latest attempt
	rows []journal.Record            // of several slots
	open []originAt                  // the followers that are owed a record
}

type originAt struct {
	job    string
	origin journal.Origin
	due    int64
}

func (o originAt) of(job string) originAt { return originAt{job, o.origin, o.due} }

func (a *audit) checkChains(plan Plan, stored journal.Snapshot) {
	c := a.chains
	var ranges []journal.Record
	for _, r := range plan.Batch.Records {
		at := originAt{r.Job, r.Origin, r.Due.UnixNano()}
		if r.Origin == 0 {
			continue
		}
		if r.Count > 1 {
			ranges, c.rows = append(ranges, r), append(c.rows, r)
			continue
		}
		old, known := c.seen[at]
		if r.Cause == journal.After && r.Attempt == 1 && r.Status == journal.Running && old.Run != r.Run {
			a.checkParents(r, at)
			if known && r.Origin > 0 {
				a.t.Fatalf("%+v is for an origin that has %+v", r, old)
			}
		}
		if c.seen[at] = r; known {
			continue
		}
		for name, b := range a.books {
			if slices.Contains(b.job.After, r.Job) {
				c.open = append(c.open, at.of(name))
			}
		}
	}
	for _, r := range ranges { // each follower has a record, or a place, that reaches to each end
		for name, b := range a.books {
			if slices.Contains(b.job.After, r.Job) {
				c.open = append(c.open, originAt{name, r.Origin, r.Due.UnixNano()}, originAt{name, r.Origin, r.LastDue.UnixNano()})
			}
		}
	}
	c.open = slices.DeleteFunc(c.open, a.recorded)
	for _, at := range c.open {
		if !slices.ContainsFunc(stored.Queued, func(q journal.Queued) bool { return !q.Settled && at == originAt{q.Job, q.Origin, q.Due.UnixNano()} }) {
			a.t.Fatalf("at %v, %+v (%v) has neither a record nor a place", a.now, at, time.Unix(0, at.due).UTC())
		}
	}
}

func (a *audit) recorded(at originAt) bool {
	if _, known := a.chains.seen[at]; known {
		return true
	}
	for _, r := range a.chains.rows {
		if r.Job == at.job && r.Origin == at.origin && r.Due.UnixNano() <= at.due && at.due <= r.LastDue.UnixNano() {
			return true
		}
	}
	return false
}

// checkParents sees that a follower starts only once each parent that has run for the origin is ok for it.
func (a *audit) checkParents(r journal.Record, at originAt) {
	reached := 0
	for _, name := range a.books[r.Job].job.After {
		if parent, known := a.chains.seen[at.of(name)]; known {
			if reached++; parent.Status != journal.OK && r.Origin > 0 {
				a.t.Fatalf("%+v starts after %+v", r, parent)
			}
		}
	}
	if reached == 0 {
		a.t.Fatalf("%+v starts for an origin that none of its parents has", r)
	}
}
