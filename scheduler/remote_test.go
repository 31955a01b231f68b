package scheduler

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// afar is a [Remote] whose runs last until the test ends them, whichever scheduler waits.
type afar struct {
	journal.Journal

	mu       sync.Mutex
	starts   map[int64]journal.Ticket
	results  map[int64]chan Result
	canceled int
}

func (a *afar) Dispatch(ctx context.Context, b journal.Batch, starts []journal.Ticket) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, s := range starts {
		if a.results[s.ID] != nil {
			panic("a run was handed out twice")
		}
		a.starts[s.ID], a.results[s.ID] = s, make(chan Result, 1)
	}
	return a.Commit(ctx, b)
}

func (a *afar) Adopt(r journal.Record) (journal.Ticket, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s, ok := a.starts[r.Run]
	return s, ok
}

func (a *afar) result(run int64) chan Result {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.results[run]
}

func (a *afar) Execute(ctx context.Context, run *Run) Result {
	select {
	case result := <-a.result(run.ID):
		return result
	case <-ctx.Done():
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if !errors.Is(context.Cause(ctx), ErrStopped) {
		a.canceled++
	}
	return Result{Err: ctx.Err()}
}

// relay is a line of schedulers on one journal.
type relay struct {
	*testing.T
	*afar
	s *Scheduler
}

func inRelay(t *testing.T, test func(r *relay)) {
	synctest.Test(t, func(t *testing.T) {
		r := &relay{T: t, afar: &afar{Journal: journal.NewMemory(), starts: map[int64]journal.Ticket{}, results: map[int64]chan Result{}}}
		defer r.leave()
		test(r)
	})
}

func (r *relay) job(name string, policy Policy) Job {
	return Job{Name: name, Rule: rule("manual"), Executor: r.afar, Policy: policy}
}

func (r *relay) leave() {
	if r.s != nil {
		check(r.T, r.s.Leave(context.Background()))
		sleep(0)
	}
}

// lead has a new scheduler take over. With nil queues they mean nothing.
func (r *relay) lead(queues map[string]int, jobs ...Job) {
	r.leave()
	r.s = must(New(Options{Journal: r.Journal, Remote: r.afar, Takeover: r.s != nil, Logger: slog.New(slog.DiscardHandler)}))
	r.s.SetQueues(queues)
	check(r.T, r.s.Sync(jobs, Limits{}))
	r.s.Start()
	sleep(0)
}

// trigger takes a second, so that jobs are due in the order of the calls.
func (r *relay) trigger(job string) int64 {
	defer sleep(time.Second)
	return must(r.s.Trigger(r.Context(), job, time.Time{}))
}

func (r *relay) end(run int64, result Result) {
	r.result(run) <- result
	sleep(0)
}

func (r *relay) want(job, history string) {
	r.Helper()
	wantHistory(r.T, r.s, job, history)
}

func TestAnAdoptedRunKeepsItsLockAndItsPlace(t *testing.T) {
	inRelay(t, func(r *relay) {
		r.lead(nil, r.job("a", Policy{Lock: "db"}), r.job("b", Policy{Lock: "db"}))
		run := r.trigger("a")
		r.trigger("b")
		r.lead(nil, r.job("a", Policy{}), r.job("b", Policy{Lock: "db"})) // the run has the lock that it began with
		r.trigger("a")
		r.want("a", "running@0 skipped@2")
		r.want("b", "")

		where := Elsewhere{Node: "n1", Started: time.Now().Add(-2 * time.Second), Took: time.Second}
		r.end(run, Result{Elsewhere: &where})
		r.want("b", "running@1")
		got := must(r.s.History(r.Context(), journal.ForRun(run)))[0]
		if got.Status != journal.OK || got.Node != where.Node || !got.Started.Equal(where.Started) || got.Duration != where.Took {
			r.Errorf("the record is %+v", got)
		}
		if r.canceled != 0 {
			r.Errorf("leaving has canceled %d runs", r.canceled)
		}
	})
}

func TestAnAdoptedRunKeepsItsVersion(t *testing.T) {
	inRelay(t, func(r *relay) {
		job := r.job("a", Policy{Overlap: OverlapAllow})
		set := func(value string) Result { return Result{Changes: journal.Values{"k": []byte(value)}} }
		r.lead(nil, job)
		first, stale := r.trigger("a"), r.trigger("a")
		r.end(first, set("first"))
		fresh := r.trigger("a")
		r.lead(nil, job)
		r.end(stale, set("stale"))
		r.end(fresh, set("fresh"))
		r.want("a", "ok@0 failed@1 ok@2")
		if got := string(must(r.Values(r.Context(), "a"))["k"]); got != "fresh" {
			r.Errorf("the value is %q", got)
		}
	})
}

func TestAnAdoptedRunOutlivesItsJob(t *testing.T) {
	inRelay(t, func(r *relay) {
		good, bad := r.job("good", Policy{}), r.job("bad", Policy{})
		r.lead(nil, good, bad)
		first, second := r.trigger("good"), r.trigger("bad")
		r.lead(nil)
		wake := time.Now().Add(time.Hour)
		r.end(first, Result{Wake: wake, Changes: journal.Values{"k": {1}}})
		r.end(second, Result{Err: errors.New("no")})
		check(r.T, r.s.Sync([]Job{good, bad}, Limits{}))
		sleep(time.Minute)
		r.want("good", "ok@0")
		r.want("bad", "failed@1")
		if got := must(r.s.Job("good")).Wake; !got.Equal(wake) {
			r.Errorf("it wakes at %s, want %s", got, wake)
		}
	})
}

func TestAnAdoptedRunCanBeCanceledAndAnUnknownOneIsLost(t *testing.T) {
	inRelay(t, func(r *relay) {
		jobs := []Job{r.job("known", Policy{}), r.job("unknown", Policy{Retries: 1})}
		r.lead(nil, jobs...)
		known := r.trigger("known")
		delete(r.starts, r.trigger("unknown"))
		r.lead(nil, jobs...)
		check(r.T, r.s.CancelRun(r.Context(), known))
		sleep(time.Minute)
		r.want("known", "canceled@0")
		r.want("unknown", "lost@1 running@1")
	})
}

func TestATakeoverIsNoStart(t *testing.T) {
	inRelay(t, func(r *relay) {
		job := r.job("a", Policy{Overlap: OverlapAllow})
		job.Rule = rule("@start")
		r.lead(nil, job)
		sleep(time.Second)
		r.lead(nil, job)
		r.want("a", "running@0")
	})
}

func TestAPromptTakeoverMissesNothing(t *testing.T) {
	inRelay(t, func(r *relay) {
		waiter, ticker := r.job("waiter", Policy{Lock: "db", CatchUp: CatchUpNone}), r.job("ticker", Policy{CatchUp: CatchUpNone, Overlap: OverlapAllow})
		waiter.Rule, ticker.Rule = rule("0 1 * * * *"), rule("every 70s from "+time.Now().Format(time.RFC3339))
		jobs := []Job{r.job("holder", Policy{Lock: "db"}), waiter, ticker}
		r.lead(nil, jobs...)
		holder := r.trigger("holder")
		gap := func(before, length time.Duration) {
			sleep(before)
			r.leave()
			sleep(length)
			r.lead(nil, jobs...)
		}
		gap(68*time.Second, 2*time.Second)
		r.want("ticker", "running@70")
		gap(68*time.Second, 10*time.Second)
		r.want("ticker", "running@70 missed@140")
		r.end(holder, Result{})
		r.want("waiter", "running@60")
	})
}

func TestAPromptTakeoverCatchesUpOnAllIfAsked(t *testing.T) {
	inRelay(t, func(r *relay) {
		job := r.job("a", Policy{CatchUp: CatchUpAll})
		job.Rule = rule("every 1s")
		r.lead(nil, job)
		r.leave()
		sleep(3 * time.Second)
		r.lead(nil, job)
		if status := must(r.s.Job("a")); len(status.Running) != 1 || status.Waiting != 2 {
			t.Errorf("of three slots, one should run and two wait: %+v", status)
		}
	})
}

func TestQueuesLimitTheirOwnJobs(t *testing.T) {
	inRelay(t, func(r *relay) {
		gpu, sizes := Policy{Queue: "gpu"}, map[string]int{"gpu": 1, "cpu": 1}
		jobs := []Job{r.job("a", gpu), r.job("b", gpu), r.job("c", gpu), r.job("other", Policy{Queue: "cpu"}), r.job("none", Policy{Queue: "tpu"})}
		r.lead(sizes, jobs...)
		r.trigger("none")
		run := r.trigger("a")
		r.trigger("c")
		r.trigger("b")
		r.trigger("other")
		r.lead(sizes, jobs...) // an adopted run fills its queue too
		r.want("other", "running@4")
		r.want("c", "")

		r.end(run, Result{})
		r.want("c", "running@2")
		r.want("b", "")
		r.want("none", "")
		r.s.SetQueues(map[string]int{"gpu": 2, "tpu": 1})
		r.want("b", "running@3")
		r.want("none", "running@0")
	})
}

func TestQueuesAndLocksDoNotHoldEachOtherUp(t *testing.T) {
	inRelay(t, func(r *relay) {
		r.lead(map[string]int{"gpu": 1, "cpu": 1},
			r.job("filler", Policy{Queue: "gpu"}), r.job("both", Policy{Queue: "gpu", Lock: "db"}),
			r.job("holder", Policy{Queue: "cpu", Lock: "db"}), r.job("free", Policy{Queue: "gpu"}))
		filler := r.trigger("filler")
		r.trigger("both")
		holder := r.trigger("holder")
		free := r.trigger("free")
		r.want("holder", "running@2") // a job that waits for its queue leaves its lock to others

		r.end(filler, Result{})
		r.want("free", "running@3") // and one that waits for its lock, its queue
		r.end(holder, Result{})
		r.want("both", "")
		r.end(free, Result{})
		r.want("both", "running@1")
	})
}
