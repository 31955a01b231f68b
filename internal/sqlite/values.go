package sqlite

import (
	"context"

	"github.com/wasched/wasched/internal/codec"
	"github.com/wasched/wasched/scheduler/journal"
)

// Values implements [journal.Journal].
func (s *Store) Values(ctx context.Context, job string) (journal.Values, error) {
	values := journal.Values{}
	return values, s.read(ctx, func(r *reader) error { return r.values(r.conn, job, values) })
}

func readValues(c *conn, job string, into journal.Values) error {
	var pairs []byte
	for err := range c.rows(`SELECT pairs FROM job_values WHERE job = ?`, args{job}, &pairs) {
		if err == nil {
			err = codec.DecodeBucket(into, pairs)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// JobsWithValues lists the jobs that have values, be they forgotten or not.
func (s *Store) JobsWithValues(ctx context.Context) (jobs []string, err error) {
	err = s.read(ctx, func(r *reader) error {
		var job string
		for err := range r.conn.rows(`SELECT DISTINCT job FROM job_values`, nil, &job) {
			if err != nil {
				return err
			}
			jobs = append(jobs, job)
		}
		return nil
	})
	return jobs, err
}

// changeValues goes straight to its table: few runs change values, and readers want them by job.
func (w *writer) changeValues(changes []journal.Change) error {
	cleared, sets := codec.Spread(changes)
	for _, job := range cleared {
		if err := w.conn.exec(`DELETE FROM job_values WHERE job = ?`, job); err != nil {
			return err
		}
	}
	for bucket, set := range sets {
		if err := w.changeBucket(bucket, set); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) changeBucket(b codec.Bucket, set journal.Values) error {
	var pairs []byte
	if err := w.conn.get(`SELECT pairs FROM job_values WHERE job = ? AND bucket = ?`, args{b.Job, b.Index}, &pairs); err != nil {
		return err
	}
	pairs, err := codec.ChangeBucket(pairs, set)
	switch {
	case err != nil:
		return err
	case len(pairs) == 0:
		return w.conn.exec(`DELETE FROM job_values WHERE job = ? AND bucket = ?`, b.Job, b.Index)
	}
	return w.conn.exec(`INSERT INTO job_values VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET pairs = excluded.pairs`, b.Job, b.Index, pairs)
}
