package planner

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/calendar"
	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/work"
)

func endOK(p *Planner, c *Claim) { p.End(c, journal.Outcome{}, Span{Started: p.now, Ended: p.now}) }

func TestATriggerPastTheBoundIsRefused(t *testing.T) {
	p := planned([]*work.Job{{Name: "a", Policy: work.Policy{Overlap: work.OverlapAllow, Lock: "db"}}})
	for range MaxAsked {
		must(p.Trigger("a", work.Ask{}))
	}
	if _, err := p.Trigger("a", work.Ask{}); !errors.Is(err, ErrFull) {
		t.Fatalf("the error is %v, want %v", err, ErrFull)
	}
	var last int64
	for starts := p.Plan().Starts; len(starts) > 0; starts = p.Plan().Starts {
		if last++; starts[0].ID != last {
			t.Fatalf("run %d starts in place of %d", starts[0].ID, last)
		}
		endOK(p, starts[0])
	}
	if last != MaxAsked {
		t.Errorf("%d of %d triggers ran", last, MaxAsked)
	}
}

func TestAFullFollowerHoldsItsParentAndLosesNothing(t *testing.T) {
	const slots = MaxAsked + 50
	p := planned([]*work.Job{
		{Name: "parent", Rule: must(calendar.Parse("every 1s", time.UTC)), Policy: work.Policy{CatchUp: work.CatchUpAll}},
		{Name: "slow", After: []string{"parent"}},
	})
	p.Advance(epoch.Add(slots * time.Second))
	runs := map[string]int{}
	// drain ends each run at once, but for one of the follower if it is to hang.
	drain := func(hang bool) (hung *Claim) {
		for starts := p.Plan().Starts; len(starts) > 0; starts = p.Plan().Starts {
			for _, c := range starts {
				if runs[c.Job]++; !c.Due.Equal(epoch.Add(time.Duration(runs[c.Job]) * time.Second)) {
					t.Fatalf("run %d of %s is due %v", runs[c.Job], c.Job, c.Due)
				}
				if hang && c.Job == "slow" {
					hung = c
				} else {
					endOK(p, c)
				}
			}
		}
		return hung
	}
	hung := drain(true)
	if status := must(p.Status("parent")); runs["parent"] != MaxAsked+1 || !strings.HasPrefix(status.WaitsFor, "slow, which follows it") {
		t.Fatalf("after %d runs the parent has %+v", runs["parent"], status)
	}
	endOK(p, hung)
	if drain(false); runs["parent"] != slots || runs["slow"] != slots {
		t.Errorf("the runs are %v, want %d each", runs, slots)
	}
}

func TestADueTimeThatNoZoneCanWriteIsRefused(t *testing.T) {
	p := planned([]*work.Job{{Name: "a"}})
	for _, due := range []time.Time{time.Date(0, 6, 1, 0, 0, 0, 0, time.UTC), time.Date(9999, 12, 31, 23, 0, 0, 0, time.UTC)} {
		if _, err := p.Trigger("a", work.Ask{Due: due}); !errors.Is(err, ErrRange) {
			t.Errorf("%v: the error is %v, want %v", due, err, ErrRange)
		}
	}
	must(p.Trigger("a", work.Ask{}))
	p.End(p.Plan().Starts[0], journal.Outcome{Wake: time.Date(12000, 1, 1, 0, 0, 0, 0, time.UTC)}, Span{Ended: epoch})
	if wake := must(p.Status("a")).Wake; wake.In(time.FixedZone("", 14*3600)).Year() != 9999 {
		t.Errorf("the wake is at %v", wake)
	}
}

// A journal of the first format has only the fingerprint of a rule.
func TestAnEditOfARuleThatIsNotKnownLeavesARecord(t *testing.T) {
	from := journal.Snapshot{Jobs: []journal.JobState{{Job: "a", Rule: "some fingerprint", Cursor: epoch, Keep: 10}}}
	p := New(from, Config{}, epoch.Add(35*time.Second))
	p.Set(&work.Job{Name: "a", Rule: must(calendar.Parse("every 10s", time.UTC)), Policy: work.Policy{CatchUp: work.CatchUpAll}})
	p.Begin()
	plan := p.Plan()
	if records := plan.Batch.Records; len(records) != 1 || records[0].Count != 3 || records[0].Error != journal.WhyUnknown {
		t.Errorf("the records are %+v", records)
	}
	if status := must(p.Status("a")); status.Standing != journal.StandingMissed {
		t.Errorf("the job stands %s", status.Standing)
	}
}

func TestInputsPastTheBoundAreRefusedOrHoldTheirParent(t *testing.T) {
	large := make([]byte, journal.MaxOutput)
	p := planned([]*work.Job{{Name: "parent"}, {Name: "slow", After: []string{"parent"}}})
	const fit = MaxAskedBytes / journal.MaxOutput
	for range fit {
		must(p.Hook("parent", &journal.Input{Stdin: large}, nil))
	}
	_, hookErr := p.Hook("parent", &journal.Input{Stdin: []byte("x")}, nil)
	if _, err := p.Trigger("parent", work.Ask{Input: &journal.Input{Stdin: large}}); !errors.Is(err, ErrFull) || !errors.Is(hookErr, ErrFull) {
		t.Fatalf("the errors are %v and %v", hookErr, err)
	}
	runs := map[string]int{}
	var hung *Claim
	drain := func() {
		for starts := p.Plan().Starts; len(starts) > 0; starts = p.Plan().Starts {
			for _, c := range starts {
				if runs[c.Job]++; c.Job == "slow" && hung == nil {
					hung = c
				} else {
					p.End(c, journal.Outcome{Output: large}, Span{Ended: epoch})
				}
			}
		}
	}
	drain()
	for range 5 {
		must(p.Hook("parent", &journal.Input{Stdin: large}, nil))
	}
	if drain(); runs["parent"] != fit+1 {
		t.Fatalf("%d runs have ended while their follower hung", runs["parent"])
	}
	endOK(p, hung)
	if drain(); runs["parent"] != fit+5 || runs["slow"] != fit+5 {
		t.Errorf("the runs are %v, want %d each", runs, fit+5)
	}
}

func TestAMillionSlotsOfABackfillAreOneRow(t *testing.T) {
	p := planned([]*work.Job{{Name: "a", Rule: must(calendar.Parse("every 1s", time.UTC))}})
	progress := must(p.Backfill("a", work.Backfill{From: epoch.Add(-1_000_000 * time.Second), To: epoch.Add(-1)}))
	if batch := p.Plan().Batch; progress.Total != 1_000_000 || len(batch.LastQueued()) != 1 || len(batch.Records) != 1 {
		t.Errorf("%+v has the batch %+v", progress, batch)
	}
}

func TestOldDeliveriesAreForgotten(t *testing.T) {
	p := planned([]*work.Job{{Name: "a"}})
	for i := range 100 {
		p.Advance(epoch.Add(time.Duration(i) * time.Hour))
		must(p.Hook("a", &journal.Input{Stdin: nil}, []string{p.now.String()}))
		endOK(p, p.Plan().Starts[0])
	}
	if rows := p.Snapshot().Queued; len(rows) != 25 {
		t.Errorf("%d rows are left after 100 hours", len(rows))
	}
}
