package sqlite

import (
	"context"

	"github.com/wasched/wasched/scheduler/journal"
)

// Values implements [journal.Journal].
func (s *Store) Values(ctx context.Context, job string) (journal.Values, error) {
	values := journal.Values{}
	return values, s.read(ctx, func(r *reader) error {
		var key, value []byte
		for err := range r.conn.rows(`SELECT key, value FROM job_values WHERE job = ?`, args{job}, &key, &value) {
			if err != nil {
				return err
			}
			values[string(key)] = append([]byte{}, value...) // never nil
		}
		return nil
	})
}

// change goes straight to its table: few runs change values, and readers want them by job.
func (w *writer) change(c journal.Change) error {
	if c.Clear {
		if err := w.conn.exec(`DELETE FROM job_values WHERE job = ?`, c.Job); err != nil {
			return err
		}
	}
	for key, value := range c.Set {
		var err error
		if value == nil {
			err = w.conn.exec(`DELETE FROM job_values WHERE job = ? AND key = ?`, c.Job, []byte(key))
		} else {
			err = w.conn.exec(`INSERT OR REPLACE INTO job_values VALUES (?, ?, ?)`, c.Job, []byte(key), value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
