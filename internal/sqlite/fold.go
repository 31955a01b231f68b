package sqlite

import (
	"bytes"
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/wasched/wasched/internal/codec"
	"github.com/wasched/wasched/internal/logcap"
)

// These shifts turn a run id into the key of a row. They are part of the format.
const (
	blockShift = 6
	spanShift  = 16
)

const selectBlock = `SELECT runs FROM blocks WHERE block = ?`

// folder moves a tail into the other tables.
type folder struct {
	conn  *conn
	tail  *tail
	logs  *logcap.Ledger
	index map[string]*indexChanges // by job

	// Space that is used again and again.
	items       []item
	list, value encoder
}

// indexChanges holds new statuses for ascending runs, nil for those that go.
type indexChanges struct {
	runs     []int64
	statuses [][]byte
}

// fold empties t into the tables. The caller is in a transaction.
func fold(c *conn, t *tail, logs *logcap.Ledger) error {
	// First, so that what follows can use the pages that this frees.
	if err := c.exec(`DELETE FROM tail`); err != nil {
		return err
	}
	f := folder{conn: c, tail: t, logs: logs, index: map[string]*indexChanges{}}
	if err := f.states(); err != nil {
		return err
	}
	for _, runs := range groups(slices.Sorted(maps.Keys(t.runs)), blockShift) {
		if err := f.block(runs); err != nil {
			return err
		}
	}
	for _, job := range slices.Sorted(maps.Keys(f.index)) {
		changes := f.index[job]
		for i, runs := range groups(changes.runs, spanShift) {
			if err := f.span(job, runs, changes.statuses[i:]); err != nil {
				return err
			}
		}
	}
	t.reset(t.folds+1, t.lastRun)
	return c.exec(`UPDATE meta SET folds = ?, last_run = ?`, t.folds, t.lastRun)
}

// groups yields the stretches of ascending runs that share a row, and where each starts.
func groups(runs []int64, shift int) iter.Seq2[int, []int64] {
	return func(yield func(int, []int64) bool) {
		for start, end := 0, 0; start < len(runs); start = end {
			for end < len(runs) && runs[end]>>shift == runs[start]>>shift {
				end++
			}
			if !yield(start, runs[start:end]) {
				return
			}
		}
	}
}

func (f *folder) states() error {
	for _, job := range slices.Sorted(maps.Keys(f.tail.states)) {
		var err error
		if state := *f.tail.states[job]; state == nil {
			err = f.conn.exec(`DELETE FROM jobs WHERE job = ?`, job)
		} else {
			err = f.conn.exec(`REPLACE INTO jobs VALUES (?, ?)`, job, state)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// block folds the changes to some runs of one block.
func (f *folder) block(runs []int64) (err error) {
	block := runs[0] >> blockShift
	if f.items, err = f.conn.list(f.items, selectBlock, block); err != nil {
		return err
	}
	before := statusesOf(f.items)
	f.list = f.list[:0]
	f.list.merge(f.items, runs, func(i int, old []byte) []byte {
		en, failure := f.entry(runs[i], decodeEntry(old))
		if err = cmp.Or(err, failure); en.record == nil {
			return nil
		}
		f.value = f.value[:0]
		f.value.entry(en)
		return f.value
	})
	if err != nil {
		return err
	}
	if len(f.list) == 0 {
		err = f.conn.exec(`DELETE FROM blocks WHERE block = ?`, block)
	} else {
		err = f.conn.exec(`REPLACE INTO blocks VALUES (?, ?)`, block, []byte(f.list))
	}
	if err != nil {
		return err
	}
	if f.items, err = appendItems(f.items[:0], f.list); err != nil {
		return err
	}
	after := statusesOf(f.items)
	if err := f.forStatuses(`DELETE FROM status_blocks WHERE status = ? AND block = ?`, block, before, after); err != nil {
		return err
	}
	return f.forStatuses(`INSERT INTO status_blocks VALUES (?, ?)`, block, after, before)
}

func statusesOf(block []item) []string {
	var statuses []string
	for _, it := range block {
		if status, _ := codec.Heading(decodeEntry(it.value).record); !slices.Contains(statuses, string(status)) {
			statuses = append(statuses, string(status))
		}
	}
	return statuses
}

func (f *folder) forStatuses(query string, block int64, statuses, except []string) error {
	for _, status := range statuses {
		if !slices.Contains(except, status) {
			if err := f.conn.exec(query, status, block); err != nil {
				return err
			}
		}
	}
	return nil
}

// entry returns a run's entry as the tail leaves it, and sees to its rows of logs.
func (f *folder) entry(run int64, old entry) (entry, error) {
	en, c := old, f.tail.runs[run]
	if c.dropped {
		en = entry{}
	}
	if c.record != nil {
		en.record = c.record
	}
	f.reindex(run, old.record, en.record)
	en.pieces = join(en.pieces, c.pieces)
	var spill []byte
	if en.record != nil && len(en.pieces) > logcap.Small { // it would be copied whenever the block is written
		spill, en = en.pieces, entry{record: en.record, spilled: true}
	}
	if !old.spilled && spill == nil {
		return en, nil
	}
	return en, f.updateLog(run, old, en, spill)
}

// reindex notes what job_runs must learn from a change of record. Either may be nil.
func (f *folder) reindex(run int64, before, after []byte) {
	was, job := codec.Heading(before)
	var status []byte
	if after != nil {
		status, job = codec.Heading(after)
	}
	if bytes.Equal(was, status) {
		return
	}
	changes := f.index[string(job)]
	if changes == nil {
		changes = &indexChanges{}
		f.index[string(job)] = changes
	}
	changes.runs, changes.statuses = append(changes.runs, run), append(changes.statuses, status)
}

// span folds new statuses into one row of job_runs.
func (f *folder) span(job string, runs []int64, statuses [][]byte) (err error) {
	span := runs[0] >> spanShift
	if f.items, err = f.conn.list(f.items, `SELECT runs FROM job_runs WHERE job = ? AND span = ?`, job, span); err != nil {
		return err
	}
	f.list = f.list[:0]
	f.list.merge(f.items, runs, func(i int, _ []byte) []byte { return statuses[i] })
	if len(f.list) == 0 {
		return f.conn.exec(`DELETE FROM job_runs WHERE job = ? AND span = ?`, job, span)
	}
	return f.conn.exec(`REPLACE INTO job_runs (job, span, runs) VALUES (?, ?, ?)`, job, span, []byte(f.list))
}
