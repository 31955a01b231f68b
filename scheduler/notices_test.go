package scheduler

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// wantNotices delivers them all, and compares them as "status@second due/attempt".
func wantNotices(t *testing.T, s *Scheduler, want string) {
	t.Helper()
	var got []string
	for notices := Operate(s).Notices(); len(notices) > 0; notices = Operate(s).Notices() {
		got = append(got, fmt.Sprintf("%s@%d/%d", notices[0].Status, notices[0].Due.Unix()%3600, notices[0].Attempt))
		Operate(s).Delivered(notices[0])
	}
	if got := strings.Join(got, " "); got != want {
		t.Errorf("the notices are %q, want %q", got, want)
	}
}

// failsWhen fails the slots whose second of the hour matches.
func failsWhen(bad func(second int64) bool) Func {
	return func(ctx context.Context) error {
		if bad(RunFrom(ctx).Due.Unix() % 3600) {
			return errors.New("no")
		}
		return nil
	}
}

func TestOnlyAChangeIsNews(t *testing.T) {
	bubble(t, Options{}, func(t *testing.T, s *Scheduler) {
		work := failsWhen(func(second int64) bool { return second == 20 || second == 30 })
		check(t, s.Add(Job{Name: "a", Rule: rule("every 10s"), Executor: work, Policy: Policy{Notify: true, Retries: 1}}))
		check(t, s.Add(Job{Name: "quiet", Rule: rule("every 10s"), Executor: work}))
		sleep(21 * time.Second)
		wantNotices(t, s, "") // a retry is to come
		sleep(40 * time.Second)
		wantNotices(t, s, "failed@20/2 ok@40/1")
	})
}

func TestUndeliveredNewsIsBounded(t *testing.T) {
	bubble(t, Options{}, func(t *testing.T, s *Scheduler) {
		work := failsWhen(func(second int64) bool { return second%2 == 1 })
		check(t, s.Add(Job{Name: "a", Rule: rule("every 1s"), Executor: work, Policy: Policy{Notify: true}}))
		sleep(99500 * time.Millisecond)
		want := "failed@1/1"
		for second := 82; second < 99; second += 2 {
			want += fmt.Sprintf(" ok@%d/1 failed@%d/1", second, second+1)
		}
		wantNotices(t, s, want)
	})
}

func TestNewsSurvivesARestart(t *testing.T) {
	j := journal.NewMemory()
	bubble(t, Options{}, func(t *testing.T, _ *Scheduler) {
		job := Job{Name: "a", Rule: rule("every 10s"), Executor: takes(0), Policy: Policy{Notify: true}}
		restart := func(down time.Duration) *Scheduler {
			sleep(down)
			s := must(New(Options{Journal: j}))
			check(t, s.Add(job))
			s.Start()
			sleep(time.Second)
			return s
		}
		check(t, stopWithin(restart(0), time.Second))
		check(t, stopWithin(restart(34*time.Second), time.Second))
		s := restart(0)
		wantNotices(t, s, "missed@10/1 ok@30/1")
		check(t, stopWithin(s, time.Second))

		// As a crash would leave it.
		snapshot := must(j.Load(t.Context()))
		claimed := journal.Record{Run: 99, Job: "a", Due: time.Unix(7, 0), Status: journal.Running, Attempt: 1}
		check(t, j.Commit(t.Context(), journal.Batch{LastRun: 99, Jobs: snapshot.Jobs, Records: []journal.Record{claimed}}))
		s = restart(0)
		wantNotices(t, s, "lost@7/1")
		check(t, stopWithin(s, time.Second))
	})
}

// gated holds each commit until it is told how that ends.
type gated struct {
	journal.Journal
	outcomes chan error
}

func (g *gated) Commit(context.Context, journal.Batch) error { return <-g.outcomes }

func TestHealth(t *testing.T) {
	g := &gated{Journal: journal.NewMemory()}
	bubble(t, Options{Journal: g}, func(t *testing.T, s *Scheduler) {
		g.outcomes = make(chan error) // in the bubble, or waiting on it would stop fake time
		sleep(time.Hour)
		check(t, Operate(s).Health())
		check(t, s.AddFunc("a", "every 1h", takes(0)))
		sleep(time.Minute)
		if err := Operate(s).Health(); err == nil || !strings.Contains(err.Error(), "stuck") {
			t.Errorf("with a commit that hangs: %v", err)
		}
		full := errors.New("full")
		g.outcomes <- full
		sleep(0)
		wantError(t, Operate(s).Health(), full)
		close(g.outcomes)
		sleep(time.Second)
		check(t, Operate(s).Health())
	})
}
