package sqlite

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/wasched/wasched/scheduler/journal"
)

// This file has what a cluster needs: the blobs, which its journal stores too,
// and a way to read out a whole state folder.

// EncodeRecord returns the blob of a record, which lacks its run id.
func EncodeRecord(r *journal.Record) []byte {
	e := make(encoder, 0, 96)
	e.record(r)
	return e
}

// DecodeRecord undoes [EncodeRecord].
func DecodeRecord(run int64, blob []byte) (journal.Record, error) {
	d := decoder{rest: blob}
	r := d.record(run)
	return r, d.err
}

// EncodeState returns the blob of a job's state, which lacks its name.
func EncodeState(s *journal.JobState) []byte {
	e := make(encoder, 0, 96)
	e.state(s)
	return e
}

// DecodeState undoes [EncodeState].
func DecodeState(job string, blob []byte) (journal.JobState, error) {
	d := decoder{rest: blob}
	s := d.state(job)
	return s, d.err
}

// EncodeLines returns the blob of a piece with these lines and a Skip of 0.
func EncodeLines(lines []journal.Line) []byte {
	var e encoder
	e.piece(&journal.Output{Lines: lines})
	return e
}

// DecodeLines undoes [EncodeLines].
func DecodeLines(blob []byte) ([]journal.Line, error) {
	d := decoder{rest: blob}
	lines := d.log()
	return lines, d.err
}

// OpenStill is [OpenReader] for a journal that must not change between reads. It
// fails with [ErrInUse] if a scheduler has the folder, and keeps one from taking it.
func OpenStill(dir string) (*Store, error) {
	s, err := OpenReader(dir)
	if err != nil {
		return nil, err
	}
	s.lock = flock.New(filepath.Join(dir, lockName), flock.SetPermissions(0o600))
	switch locked, err := s.lock.TryLock(); {
	case err != nil:
		return nil, errors.Join(fmt.Errorf("cannot lock the state folder: %w", err), s.Close())
	case !locked:
		return nil, errors.Join(fmt.Errorf("the state folder %s is %w; stop that one first", dir, ErrInUse), s.Close())
	}
	return s, nil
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
