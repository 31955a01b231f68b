package journal

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
)

// Memory is a journal that ends with the process.
type Memory struct {
	mu       sync.RWMutex
	volatile bool
	lastRun  int64
	jobs     map[string]*memoryJob
	runs     map[int64]*memoryRun
	values   map[string]Values
}

type memoryJob struct {
	state  *JobState        // nil in a volatile journal
	queued map[int64]Queued // by Seq; likewise
	ids    [Kinds][]int64   // ascending
}

type memoryRun struct {
	record Record
	log    []Line
	data   *Data
}

// NewMemory returns an empty journal.
func NewMemory() *Memory {
	return &Memory{jobs: map[string]*memoryJob{}, runs: map[int64]*memoryRun{}, values: map[string]Values{}}
}

// NewVolatile returns an empty journal for one scheduler alone. It saves the room
// for the jobs' progress, so no other scheduler can carry on from it.
func NewVolatile() *Memory {
	m := NewMemory()
	m.volatile = true
	return m
}

// Load implements [Journal].
func (m *Memory) Load(context.Context) (Snapshot, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	s := Snapshot{LastRun: m.lastRun}
	for name, job := range m.jobs {
		state := *cmp.Or(job.state, &JobState{Job: name})
		state.Waiting, state.Notices = slices.Clone(state.Waiting), slices.Clone(state.Notices)
		s.Jobs, s.Queued = append(s.Jobs, state), slices.AppendSeq(s.Queued, maps.Values(job.queued))
		for _, id := range job.ids[KindRunning] {
			s.Running = append(s.Running, m.runs[id].record)
		}
	}
	slices.SortFunc(s.Jobs, func(a, b JobState) int { return cmp.Compare(a.Job, b.Job) })
	slices.SortFunc(s.Queued, func(a, b Queued) int { return cmp.Or(cmp.Compare(a.Job, b.Job), cmp.Compare(a.Seq, b.Seq)) })
	slices.SortFunc(s.Running, func(a, b Record) int { return cmp.Compare(a.Run, b.Run) })
	return s, nil
}

// Commit implements [Journal].
func (m *Memory) Commit(_ context.Context, b Batch) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range b.Forget {
		job := m.job(name)
		for kind := range Kinds {
			m.trim(job, kind, 0)
		}
		delete(m.jobs, name)
	}
	m.lastRun = max(m.lastRun, b.LastRun)
	if !m.volatile {
		for _, state := range b.Jobs {
			state.Waiting, state.Notices = slices.Clone(state.Waiting), slices.Clone(state.Notices)
			m.job(state.Job).state = &state
		}
		for _, q := range b.Queued {
			m.job(q.Job).queue(q)
		}
	}
	for _, id := range b.Recalled {
		m.unlist(id)
		delete(m.runs, id)
	}
	for _, record := range b.Records {
		m.put(record)
	}
	for _, out := range b.Logs {
		if run := m.runs[out.Run]; run != nil && len(run.log) == out.Skip {
			run.log = append(run.log, out.Lines...)
		}
	}
	for _, data := range b.Data {
		if run := m.runs[data.Run]; run != nil {
			run.data = &data
		}
	}
	for _, change := range b.Changes {
		m.change(change)
	}
	for i := range b.Jobs {
		if job := m.jobs[b.Jobs[i].Job]; job != nil {
			m.trim(job, KindOK, b.Jobs[i].Keep)
			m.trim(job, KindOther, b.Jobs[i].Keep)
		}
	}
	return nil
}

func (m *Memory) job(name string) *memoryJob {
	job := m.jobs[name]
	if job == nil {
		job = &memoryJob{}
		m.jobs[name] = job
	}
	return job
}

func (job *memoryJob) queue(q Queued) {
	switch {
	case q.Gone:
		delete(job.queued, q.Seq)
	case job.queued == nil:
		job.queued = map[int64]Queued{q.Seq: q}
	default:
		job.queued[q.Seq] = q
	}
}

// unlist takes a run off its job's list and returns it, or nil if there is none.
func (m *Memory) unlist(id int64) *memoryRun {
	run := m.runs[id]
	if run != nil {
		ids := &m.job(run.record.Job).ids[run.record.Status.Kind()]
		i, _ := slices.BinarySearch(*ids, id)
		*ids = slices.Delete(*ids, i, i+1)
	}
	return run
}

func (m *Memory) put(record Record) {
	job, run := m.job(record.Job), m.unlist(record.Run)
	if run == nil {
		run = &memoryRun{}
		m.runs[record.Run] = run
	}
	run.record = record
	ids := &job.ids[record.Status.Kind()]
	i, _ := slices.BinarySearch(*ids, record.Run)
	*ids = slices.Insert(*ids, i, record.Run)
}

func (m *Memory) trim(job *memoryJob, kind Kind, keep int) {
	for len(job.ids[kind]) > keep {
		delete(m.runs, job.ids[kind][0])
		job.ids[kind] = job.ids[kind][1:]
	}
}

// History implements [Journal].
func (m *Memory) History(_ context.Context, q Query) ([]Record, error) {
	m.mu.RLock()
	var found []Record
	for id := range m.candidates(q) {
		if run := m.runs[id]; run != nil && q.Matches(&run.record) {
			found = append(found, run.record)
		}
	}
	m.mu.RUnlock()
	slices.SortFunc(found, func(a, b Record) int { return cmp.Compare(b.Run, a.Run) })
	if q.Limit > 0 {
		found = found[:min(q.Limit, len(found))]
	}
	return found, nil
}

// candidates yields the ids that q may match, without a pass over all records
// where it names a job or a short stretch of ids.
func (m *Memory) candidates(q Query) iter.Seq[int64] {
	switch job := m.jobs[q.Job]; {
	case q.Before > 0 && q.Before-max(q.After, 0) <= int64(len(m.runs)):
		return func(yield func(int64) bool) {
			for id := max(q.After, 0) + 1; id < q.Before; id++ {
				if !yield(id) {
					return
				}
			}
		}
	case job == nil && q.Job != "":
		return slices.Values([]int64{})
	case job != nil:
		return slices.Values(slices.Concat(job.ids[:]...))
	}
	return maps.Keys(m.runs)
}

// Log implements [Journal].
func (m *Memory) Log(_ context.Context, id int64, skip int) ([]Line, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	run := m.runs[id]
	if run == nil || skip >= len(run.log) {
		return nil, nil
	}
	return slices.Clone(run.log[max(skip, 0):]), nil
}
