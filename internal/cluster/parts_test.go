package cluster

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wasched/wasched/internal/codec"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

func TestLeaseEndsUnlessItIsRenewedInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSession(nil, nil, "a", nil, false)
		if s.lease().Err() == nil {
			t.Fatal("it has a lease before it has joined")
		}
		s.renew(time.Now().Add(leaseFor))
		first := s.lease()
		time.Sleep(leaseFor - time.Second)
		s.renew(time.Now().Add(leaseFor))
		time.Sleep(leaseFor - time.Second)
		if first.Err() != nil {
			t.Fatal("a lease that was renewed has ended")
		}
		time.Sleep(2 * time.Second)
		s.renew(time.Now().Add(leaseFor))
		if !errors.Is(context.Cause(first), errLeaseEnded) || s.lease().Err() != nil {
			t.Errorf("after a gap, the old lease has the cause %v, and the new one %v", context.Cause(first), s.lease().Err())
		}
	})
}

func TestClockIsTheDatabasesAndASlowAnswerDoesNotShakeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &session{}
		for _, c := range []struct{ ahead, answerTakes, want time.Duration }{
			{time.Hour, time.Second, time.Hour - time.Second}, // never ahead of the database
			{time.Hour, 0, time.Hour},
			{time.Hour, 2 * time.Second, time.Hour},
			{time.Minute, 0, time.Minute},
		} {
			sent := time.Now()
			time.Sleep(c.answerTakes)
			s.setClock(sent.Add(c.ahead), sent, time.Now())
			if got := time.Until(s.now()); got != c.want {
				t.Errorf("%+v: it is %s ahead", c, got)
			}
		}
	})
}

func TestOnlyErrorsThatKeepComingAreUnhealthyAndTheyAreLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		away := false
		tr := &trouble{log: slog.New(slog.NewTextHandler(&log, nil)), explained: func() bool { return away }}
		failFor := func(d time.Duration) error {
			for end := time.Now().Add(d); !time.Now().After(end); time.Sleep(retryEvery) {
				slog.New(tr).Info("Starting")
				slog.New(tr).Error("Error fetching jobs", "err", "read-only transaction")
			}
			return tr.lasting()
		}
		if err := failFor(0); err != nil {
			t.Errorf("after one error: %v", err)
		}
		if err := failFor(troubleLasts); err == nil || !strings.Contains(err.Error(), "Error fetching jobs: read-only transaction") {
			t.Errorf("after many: %v", err)
		}
		away = true
		if err := failFor(2 * retellAfter); err != nil {
			t.Errorf("while the database is known to be away: %v", err)
		}
		if text := log.String(); strings.Count(text, "\n") != 1 || !strings.Contains(text, "read-only transaction") {
			t.Errorf("the log has:\n%s", text)
		}
	})
}

func TestNodeHandsBackWhatItHasNoMemoryForUnlessThatInsists(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMemory(100)
		fits := func(budget int64) bool {
			giveBack, ok := m.reserve(t.Context(), budget, false)
			giveBack()
			return ok
		}
		if !fits(500) {
			t.Error("a node that runs nothing has refused a large run")
		}
		giveBack, _ := m.reserve(t.Context(), 60, false)
		if fits(60) || !fits(40) {
			t.Error("of 100, with 60 in use, 40 should fit and 60 not")
		}
		started := make(chan bool)
		go func() {
			_, ok := m.reserve(t.Context(), 100, true)
			started <- ok
		}()
		time.Sleep(time.Hour)
		if fits(1) {
			t.Error("a small run has gone ahead of the one that insists")
		}
		giveBack()
		if !<-started {
			t.Error("the one that insists has not started")
		}
	})
}

func claimed(tickets ...journal.Ticket) *dispatcher {
	d := &dispatcher{open: map[int64]*openRun{}}
	d.expect(tickets)
	return d
}

func TestRunTakesItsFirstOutcomeWithItsNode(t *testing.T) {
	ticket := journal.Ticket{ID: 1, Job: "a", Lock: "db", Memory: 64, Release: 7}
	d := claimed(ticket, journal.Ticket{ID: 2})
	if adopted, ok := d.Adopt(journal.Record{Run: 1}); !ok || adopted != ticket {
		t.Errorf("it adopts %+v", adopted)
	}
	if _, ok := d.Adopt(journal.Record{Run: 3}); ok {
		t.Error("it adopts a run that has no claim")
	}
	d.end(1, "n1", codec.EncodeOutcome(journal.Outcome{Status: journal.OK, Elsewhere: &journal.Elsewhere{Took: time.Second}}))
	d.end(1, "n2", lost("too late"))
	d.end(2, "n2", []byte{0xff})
	first := d.Execute(t.Context(), &scheduler.Run{Ticket: ticket})
	if first.Status != journal.OK || *first.Elsewhere != (journal.Elsewhere{Node: "n1", Took: time.Second}) {
		t.Errorf("the outcome is %+v, from %+v", first, first.Elsewhere)
	}
	if garbled := d.Execute(t.Context(), &scheduler.Run{Ticket: journal.Ticket{ID: 2}}); garbled.Status != journal.Lost || len(d.open) > 0 {
		t.Errorf("a garbled outcome is %+v, and %d runs are open", garbled, len(d.open))
	}
}

func TestQueueWithNoNodeIsToldOnceAndStrandsItsRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		s := &supervisor{
			dispatcher: claimed(journal.Ticket{ID: 1, Queue: "gpu"}, journal.Ticket{ID: 2, Queue: "served"}, journal.Ticket{ID: 3, Queue: "stopping"}),
			log:        slog.New(slog.NewTextHandler(&log, nil)), vacant: map[string]*vacancy{},
		}
		s.needed.Store(&[]Need{{"gpu", "train"}, {"served", "a"}, {"stopping", "b"}})
		queues := machines{"served": {{Workers: 1}}, "stopping": nil}
		for end := time.Now().Add(deadAfter); !time.Now().After(end); time.Sleep(superviseEvery) {
			if stranded := s.checkQueues(queues); len(stranded) > 0 {
				t.Fatalf("%v are stranded before their nodes count as dead", stranded)
			}
		}
		if stranded := slices.Sorted(slices.Values(s.checkQueues(queues))); !slices.Equal(stranded, []int64{1, 3}) {
			t.Errorf("stranded: %v", stranded)
		}
		if text := log.String(); strings.Count(text, "\n") != 1 || !strings.Contains(text, "queue gpu, so its jobs wait, such as train") {
			t.Errorf("the log has:\n%s", text)
		}
	})
}

func TestReportHasEachLineOnceAndARunIsTakenOnce(t *testing.T) {
	r := &reporter{runs: map[int64]*localRun{}}
	run := r.take(journal.Ticket{ID: 1}, nil)
	if r.take(journal.Ticket{ID: 1}, nil) != nil {
		t.Error("a ticket that came twice was taken twice")
	}
	run.Log(journal.Line{Text: "one"})
	first := r.cut()
	run.Log(journal.Line{Text: "two"})
	r.finish(run, journal.Outcome{Status: journal.OK})
	r.release(run)
	second := r.cut()
	lines, err := codec.DecodeLines(second.logLines[0])
	if err != nil || len(lines) != 1 || lines[0].Text != "two" || first.logSkips[0] != 0 || second.logSkips[0] != 1 || len(second.ends) != 1 {
		t.Errorf("the reports are %+v and %+v (%v)", first, second, err)
	}
	if _, unsettled := r.count(); unsettled != 1 || len(r.cut().logRuns) > 0 {
		t.Errorf("%d runs are unsettled; it should be kept until its outcome is written, with no more lines", unsettled)
	}
}
