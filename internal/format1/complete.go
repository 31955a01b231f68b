package format1

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/wasched/wasched/internal/transfer"
	"github.com/wasched/wasched/scheduler/journal"
)

// maxTroubleError bounds the error that a job's state holds, as the planner does.
const maxTroubleError = 1000

// past is what a job's records say of how it is doing.
type past struct {
	ok      *journal.Record // the latest
	failure *journal.Record // the latest
	missed  *journal.Record // the first since ok that was nobody's own doing
}

// Complete takes a snapshot whose jobs come from [State]. It moves their triggers to the queue,
// and works out from the records when each was last ok, and what has gone wrong since.
func Complete(ctx context.Context, s *journal.Snapshot, history transfer.History) error {
	pasts := map[string]past{}
	err := transfer.EachRecord(ctx, history, func(r journal.Record) error {
		pasts[r.Job] = pasts[r.Job].withOlder(r)
		return nil
	})
	for i := range s.Jobs {
		job := &s.Jobs[i]
		pasts[job.Job].complete(job)
		s.Queued = append(s.Queued, takeTriggers(job)...)
	}
	return err
}

func (p past) withOlder(r journal.Record) past {
	switch {
	case r.Status == journal.OK && p.ok == nil:
		p.ok = new(r)
	case r.Status.Failure() && p.failure == nil:
		p.failure = new(r)
	case r.Status == journal.Missed && p.ok == nil && (r.Error == journal.WhyAway || r.Error == journal.WhyLate):
		p.missed = new(r)
	}
	return p
}

func (p past) complete(s *journal.JobState) {
	switch {
	case s.LastStatus == journal.OK:
		s.LastOK = s.LastEnded
	case p.ok != nil:
		s.LastOK = p.ok.Started.Add(p.ok.Duration)
	}
	// Runs that overlap need not end in the order of their ids, so LastStatus has the last word.
	failedSince := p.failure != nil && s.LastStatus != journal.OK && (p.ok == nil || p.ok.Run < p.failure.Run)
	switch {
	case p.failure != nil && (failedSince || s.LastStatus.Failure() || s.Alarm == journal.StandingFailing):
		s.Trouble = p.failure // the planner raises the alarm, unless a retry is pending
	case p.missed != nil:
		s.Trouble, s.Alarm = p.missed, cmp.Or(s.Alarm, journal.StandingMissed)
	default:
		return // an alarm whose record has gone stays until a run is ok
	}
	s.Trouble.Error = strings.ToValidUTF8(s.Trouble.Error[:min(len(s.Trouble.Error), maxTroubleError)], "")
}

// takeTriggers removes from Waiting those that were promised a run id.
func takeTriggers(s *journal.JobState) (queued []journal.Queued) {
	var rest []journal.Waiting
	for _, w := range s.Waiting {
		if w.Run == 0 {
			rest = append(rest, w)
			continue
		}
		trigger := journal.Waiting{Due: w.Due, LastDue: w.LastDue, Count: 1, Cause: w.Cause, Attempt: w.Attempt, Run: w.Run, Origin: journal.Origin(w.Run)}
		queued = append(queued, journal.Queued{Job: s.Job, Seq: w.Run, Waiting: trigger})
	}
	s.Waiting = rest
	slices.SortFunc(queued, func(a, b journal.Queued) int { return cmp.Compare(a.Seq, b.Seq) })
	return queued
}
