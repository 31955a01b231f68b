package journal

import (
	"context"
	"maps"
	"slices"
)

// Values is a job's own state: what its runs keep for those that follow. It
// outlives the job, until it is cleared.
type Values map[string][]byte

// ValueReader reads jobs' values.
type ValueReader interface {
	// Values returns a map that is the caller's. It must not modify the bytes.
	Values(ctx context.Context, job string) (Values, error)
}

// Change alters the values of one job.
type Change struct {
	Job   string
	Clear bool   // first delete them all
	Set   Values // a nil value deletes its key
}

// Values implements [ValueReader].
func (m *Memory) Values(_ context.Context, job string) (Values, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	values := Values{}
	maps.Copy(values, m.values[job])
	return values, nil
}

func (m *Memory) change(c Change) {
	if c.Clear || m.values[c.Job] == nil {
		m.values[c.Job] = Values{}
	}
	for key, value := range c.Set {
		if value == nil {
			delete(m.values[c.Job], key)
		} else {
			m.values[c.Job][key] = slices.Clone(value)
		}
	}
}
