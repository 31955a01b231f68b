package planner

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/calendar"
	"github.com/wasched/wasched/scheduler/journal"
)

// dataAudit holds what runs are given against what was asked for, and what their parents left.
type dataAudit struct {
	inputs    map[int64]*journal.Input // of each run that has started
	asked     map[int64]string         // the input that each promised run is to have
	keys      map[string]int64         // of deliveries, with their runs
	backfills map[journal.Origin]map[int64]int
}

func outputOf(run int64) []byte {
	if run%4 == 0 {
		return nil
	}
	return fmt.Append(nil, "from ", run)
}

func (a *audit) backfilled(origin journal.Origin, rule *calendar.Rule, from, to time.Time) {
	a.data.backfills[origin] = map[int64]int{}
	for slot := rule.Next(from.Add(-1)); !slot.IsZero() && !slot.After(to); slot = rule.Next(slot) {
		a.data.backfills[origin][slot.UnixNano()] = 0
	}
}

// countSlots notes that a record accounts for some slots of a backfill, or with -1 no longer does.
func (a *audit) countSlots(r journal.Record, n int) {
	for slot := range a.data.backfills[r.Origin] {
		if r.Cause == journal.Backfill && r.Attempt == 1 && r.Due.UnixNano() <= slot && slot <= Later(r.Due, r.LastDue).UnixNano() {
			a.data.backfills[r.Origin][slot] += n
		}
	}
}

func (a *audit) checkInput(c *Claim) {
	a.data.inputs[c.ID] = c.Input
	if before, seen := a.data.inputs[c.RetryOf]; c.Attempt > 1 && (!seen || !reflect.DeepEqual(before, c.Input)) {
		a.t.Fatalf("%+v has the input %+v, but the attempt before had %+v", c.Ticket, c.Input, before)
	}
	if want, asked := a.data.asked[c.ID]; asked && (c.Input == nil || string(c.Input.Stdin) != want) {
		a.t.Fatalf("%+v has the input %+v, and not %q", c.Ticket, c.Input, want)
	}
	if c.Cause == journal.Failure {
		var failed journal.Record
		must(0, json.Unmarshal(c.Input.Stdin, &failed))
		if !a.records[failed.Run].Status.Failure() || !failed.Due.Equal(c.Due) {
			a.t.Fatalf("%+v handles %+v", c.Ticket, a.records[failed.Run])
		}
	}
	if c.Cause != journal.After {
		return
	}
	for _, parent := range c.Input.Parents {
		r := a.records[parent.Run]
		if a.chains == nil && parent.Run == 0 { // a parent that an edit has added
			continue
		}
		if r.Job != parent.Job || r.Status != journal.OK || a.chains != nil && !slices.Equal(parent.Output, outputOf(r.Run)) {
			a.t.Fatalf("%+v is given %+v, whose record is %+v", c.Ticket, parent, r)
		}
		if a.chains == nil || c.Origin <= 0 {
			continue
		}
		if own, reached := a.chains.seen[originAt{parent.Job, c.Origin, c.Due.UnixNano()}]; reached && own.Run != parent.Run {
			a.t.Fatalf("%+v is given %+v, and not the run of its own origin, %+v", c.Ticket, parent, own)
		}
	}
}

// checkAllDone is for when nothing waits any longer.
func (a *audit) checkAllDone(left []journal.Queued) {
	for _, q := range left {
		if q.Seq != latestSeq && q.Delivery == nil && (q.Cause != journal.Backfill || q.Count > 0) {
			a.t.Fatalf("%+v is left for ever", q)
		}
	}
	for origin, slots := range a.data.backfills {
		for slot, n := range slots {
			if n != 1 {
				a.t.Fatalf("the slot %v of backfill %d has %d records", time.Unix(0, slot).UTC(), origin, n)
			}
		}
	}
	if a.chains == nil {
		return
	}
	handled, retried := map[string]int{}, map[int64]bool{}
	for _, r := range a.records {
		if retried[r.RetryOf] = true; r.Cause == journal.Failure && r.Attempt == 1 {
			handled[fmt.Sprint(r.Job, " ", r.Parents)]++
		}
	}
	for _, r := range a.records {
		for name, b := range a.books {
			want := r.Status.Failure() && !retried[r.Run] && slices.Contains(b.job.AfterFailure, r.Job)
			if n := handled[fmt.Sprint(name, " ", r.Run)]; n > 1 || (n == 1) != want {
				a.t.Fatalf("%s has run %d times for %+v", name, n, r)
			}
		}
	}
}
