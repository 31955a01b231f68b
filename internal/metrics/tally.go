package metrics

import (
	"slices"

	"github.com/wasched/wasched/scheduler/journal"
)

// tally is what has been counted of one job.
type tally struct {
	runs    [len(endings)]int64
	timed   uint64
	seconds float64
}

func (t *tally) add(r journal.Record) {
	t.runs[slices.Index(endings[:], r.Status)] += max(r.Count, 1)
	if timed(r) {
		t.timed++
		t.seconds += r.Duration.Seconds()
	}
}

// update applies change to a job's tally and returns a copy, if the job has one.
func (m *Metrics) update(job string, change func(*tally)) (tally, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.follow()
	t := m.tallies[job]
	if t == nil {
		return tally{}, false
	}
	change(t)
	return *t, true
}

// follow gives a tally to the first jobs of the file in force, and to no others.
func (m *Metrics) follow() {
	file := m.file()
	if file == m.followed || file == nil {
		return
	}
	tallies := map[string]*tally{}
	for _, job := range file.Jobs[:min(len(file.Jobs), MaxJobs)] {
		if tallies[job.Name] = m.tallies[job.Name]; tallies[job.Name] == nil {
			tallies[job.Name] = &tally{}
		}
	}
	m.followed, m.tallies = file, tallies
}
