package planner

import (
	"cmp"
	"slices"

	"github.com/wasched/wasched/scheduler/journal"
)

// This file holds the inputs of what waits and runs.
//
// An input is a parcel, which is stored in parts as they come: one from whoever asked, or one
// from each parent. No part is written twice. A parcel passes from what waits to its run, and
// on to the retry; it is let go with the last record of those.

// MaxAskedBytes bounds the inputs that wait for one job.
const MaxAskedBytes = 64 << 20

// latestSeq is the key of the row with the output of [journal.JobState.LastRun].
const latestSeq = 0

type parcels struct {
	parts  map[int64][]*journal.Queued // by parcel
	bytes  int64                       // of those
	latest *journal.Queued             // nil unless that output is kept
}

func (ps *parcels) link(q *journal.Queued) {
	if q.Seq == latestSeq {
		ps.latest = q
		return
	}
	if ps.parts == nil {
		ps.parts = map[int64][]*journal.Queued{}
	}
	ps.parts[q.Parcel], ps.bytes = append(ps.parts[q.Parcel], q), ps.bytes+q.Part.Size()
}

// addPart adds to the parcel of w, which gets one if it has none.
func (p *Planner) addPart(e *entry, w *journal.Waiting, part *journal.Input) {
	w.Parcel = cmp.Or(w.Parcel, p.seq+1) // the key of its first part
	p.add(e, journal.Queued{Waiting: journal.Waiting{Parcel: w.Parcel}, Part: part})
}

// input returns a parcel in one piece, or nil.
func (e *entry) input(parcel int64) *journal.Input {
	if parcel == 0 || len(e.more().parts[parcel]) == 0 {
		return nil
	}
	parts := e.extra.parts[parcel]
	if len(parts) == 1 {
		return parts[0].Part
	}
	whole := new(*parts[0].Part) // the others have only parents
	whole.Parents = nil
	for _, q := range slices.Backward(parts) { // of two from one parent, the later counts
		whole.Parents = append(whole.Parents, q.Part.Parents...)
	}
	slices.SortStableFunc(whole.Parents, byJob)
	whole.Parents = slices.CompactFunc(whole.Parents, func(a, b journal.Parent) bool { return a.Job == b.Job })
	return whole
}

func byJob(a, b journal.Parent) int { return cmp.Compare(a.Job, b.Job) }

// free lets go of a parcel, if there is one.
func (p *Planner) free(e *entry, parcel int64) {
	if parcel == 0 {
		return
	}
	for _, q := range e.more().parts[parcel] {
		e.extra.bytes -= q.Part.Size()
		p.erase(e, q.Seq)
	}
	delete(e.extra.parts, parcel)
	p.weighLoad(e)
}

// waitingBytes returns the size of the job's parcels, but for those of its runs in progress.
func (e *entry) waitingBytes() int64 {
	if e.extra == nil {
		return 0
	}
	bytes := e.extra.bytes
	for _, c := range e.running {
		bytes -= c.Input.Size()
	}
	return bytes
}

// attach keeps a run's input and output with its final record.
func (p *Planner) attach(e *entry, r *journal.Record, output []byte) {
	data := journal.Data{Run: r.Run, Input: e.input(r.Parcel), Output: output}
	if data.Input == nil && len(output) == 0 {
		return
	}
	r.InputBytes, r.OutputBytes = data.Input.Size(), int64(len(output))
	if !p.config.Unjournaled {
		p.out.Batch.Data = append(p.out.Batch.Data, data)
	}
}

// noteLatest makes an ok run the one that stands for its job. Its output is held only for
// followers, or every job's would be in memory.
func (p *Planner) noteLatest(e *entry, run journal.Parent) {
	kept := len(run.Output) > 0 && len(p.followers[e.name]) > 0
	e.state.LastRun, e.state.Unkept = run.Run, len(run.Output) > 0 && !kept
	if kept {
		e.more().latest = &journal.Queued{Job: e.name, Seq: latestSeq, Part: &journal.Input{Parents: []journal.Parent{run}}}
		p.store(e.extra.latest)
	} else if e.extra != nil && e.extra.latest != nil {
		e.extra.latest = nil
		p.erase(e, latestSeq)
	}
}

// gather completes a follower's parcel with the latest ok run of each parent that it lacks.
func (p *Planner) gather(e *entry, w *journal.Waiting) {
	var has, lacks []journal.Parent
	if input := e.input(w.Parcel); input != nil {
		has = input.Parents
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(e.job.After))) {
		latest := journal.Parent{Job: name}
		if _, found := slices.BinarySearchFunc(has, latest, byJob); found {
			continue
		}
		if parent := p.lookup(name); parent != nil && parent.extra != nil && parent.extra.latest != nil {
			latest = parent.extra.latest.Part.Parents[0]
		} else if parent != nil {
			latest.Run = parent.state.LastRun
		}
		lacks = append(lacks, latest)
	}
	if part := (&journal.Input{Parents: lacks}); len(lacks) > 0 && (w.Cause == journal.After || part.Size() > 0) {
		p.addPart(e, w, part)
	}
}
