package planner

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/work"
)

// This file takes errands: the runs that a hook or another job's failure asks for.

const (
	// remembered is how long a delivery that comes again gets the same run.
	remembered = 24 * time.Hour
	// MaxDeliveries bounds those that are remembered for one job.
	MaxDeliveries = 1_000_000
)

// receipts are the deliveries that a job's hook has had lately.
type receipts struct {
	oldestFirst []*receipt
	byKey       map[string]*receipt
}

// receipt is all that is needed of its row, which is several times as large.
type receipt struct {
	keys         []string
	seq, run, at int64 // at is in Unix seconds
}

func (rs *receipts) link(q *journal.Queued) {
	if rs.byKey == nil {
		rs.byKey = map[string]*receipt{}
	}
	r := &receipt{q.Delivery, q.Seq, q.Run, q.At.Unix()}
	rs.oldestFirst = append(rs.oldestFirst, r)
	for _, key := range r.keys {
		rs.byKey[key] = r
	}
}

func (r *receipt) row(job string) journal.Queued {
	return journal.Queued{Job: job, Seq: r.seq, Delivery: r.keys, Waiting: journal.Waiting{Run: r.run, At: time.Unix(r.at, 0)}}
}

func (r *receipt) expired(now time.Time) bool { return now.Sub(time.Unix(r.at+1, 0)) >= remembered }

// Hook asks for a run with a body as its input, and returns the id that its record will have.
// The keys name the delivery: if one of them has come lately, the id is that of the first time.
func (p *Planner) Hook(name string, input *journal.Input, keys []string) (int64, error) {
	e, err := p.find(name)
	if err != nil {
		return 0, err
	}
	x := e.more()
	for _, key := range keys {
		if r := x.byKey[key]; r != nil && !r.expired(p.now) {
			return r.run, nil
		}
	}
	p.forgetDeliveries(e)
	if len(keys) > 0 && len(x.oldestFirst) >= MaxDeliveries {
		return 0, fmt.Errorf("job %q: %w: it has had %d deliveries within a day", name, ErrFull, MaxDeliveries)
	}
	if err := e.admit(x.errands, input); err != nil {
		return 0, err
	}
	w := p.asked(p.now, journal.Hook, "")
	p.addPart(e, &w, input)
	p.add(e, journal.Queued{Waiting: w})
	if len(keys) > 0 {
		p.add(e, journal.Queued{Waiting: journal.Waiting{Run: w.Run, At: p.now}, Delivery: slices.Clone(keys)})
	}
	p.refresh(e)
	return w.Run, nil
}

// forgetDeliveries takes a few with each that comes, so that no commit has a whole day's.
func (p *Planner) forgetDeliveries(e *entry) {
	x := e.extra
	for n := 0; n < 16 && len(x.oldestFirst) > 0 && x.oldestFirst[0].expired(p.now); n++ {
		r := x.oldestFirst[0]
		x.oldestFirst[0], x.oldestFirst = nil, x.oldestFirst[1:]
		p.erase(e, r.seq)
		for _, key := range r.keys {
			if x.byKey[key] == r {
				delete(x.byKey, key)
			}
		}
	}
}

// failed notes a run that has failed with no retry left. Its handlers hear of it in the next
// plan, since during a start-up they may not be set yet.
func (p *Planner) failed(r journal.Record) {
	if !p.started || len(p.handlers[r.Job]) > 0 {
		p.failures = append(p.failures, r)
	}
}

// handleFailures asks for a run of each job that has a failed one in its AfterFailure.
func (p *Planner) handleFailures() {
	failures := p.failures
	p.failures = nil
	for _, r := range failures {
		text, _ := json.Marshal(r) // its times are those of a journal
		input := &journal.Input{Stdin: append(text, '\n'), Parents: []journal.Parent{{Job: r.Job, Run: r.Run}}}
		for _, e := range p.handlers[r.Job] {
			if e.job.Disabled {
				continue
			}
			w, refusal := p.asked(r.Due, journal.Failure, ""), e.admit(e.more().errands, input)
			switch p.addPart(e, &w, input); {
			case e.state.Paused:
				p.pass(e, w, journal.Skipped, because(journal.WhyPaused))
			case refusal != nil:
				p.pass(e, w, journal.Skipped, because(journal.WhyFull))
			default:
				p.add(e, journal.Queued{Waiting: w})
			}
			p.refresh(e)
		}
	}
}

// maxErrands bounds the errands that one job runs at once.
const maxErrands = 16

// share returns how many errands a job may run at once: those that take a quarter of the
// workers or the memory, so that a flood leaves room for the schedules.
func (p *Planner) share(job *work.Job) int {
	workers, memory := p.workers, p.all.limit
	if p.machines != nil {
		workers, memory = 0, 0
		for _, m := range p.poolOf(job.Queue).machines {
			workers, memory = workers+m.workers[job.Queue], memory+m.limit
		}
	}
	share := min(workers/4, maxErrands)
	if memory > 0 && job.Memory > 0 {
		share = int(min(int64(share), memory/4/job.Memory))
	}
	return max(share, 1)
}
