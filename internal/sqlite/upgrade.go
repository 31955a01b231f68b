package sqlite

import (
	"context"
	"errors"
	"fmt"

	"github.com/wasched/wasched/internal/format1"
	"github.com/wasched/wasched/internal/transfer"
	"github.com/wasched/wasched/scheduler/journal"
)

// olderFormat is format 1. It has the same tail, lists and entries, with other blobs in them.
var olderFormat = &format{
	heading: format1.Heading,
	record:  format1.Record,
	state:   format1.State,
	lines:   format1.Log,
	complete: func(ctx context.Context, r *reader, s *journal.Snapshot) error {
		return format1.Complete(ctx, s, r.history)
	},
	values: func(c *conn, job string, into journal.Values) error {
		var key, value []byte
		for err := range c.rows(`SELECT key, value FROM job_values WHERE job = ?`, args{job}, &key, &value) {
			if err != nil {
				return err
			}
			into[string(key)] = append([]byte{}, value...) // never nil
		}
		return nil
	},
}

// upgrade copies the database into one of today's format, which then takes its place.
func (s *Store) upgrade() error {
	for _, step := range s.upgradeSteps(s) {
		if err := step(); err != nil {
			return errors.Join(fmt.Errorf("cannot upgrade it to format 2, which takes room for a second copy: %w", err), removeDraft(s.path))
		}
	}
	return nil
}

// upgradeSteps leave a whole database at s.path wherever they stop: the old one, until the rename.
func (s *Store) upgradeSteps(from transfer.Source) []func() error {
	return []func() error{
		func() error {
			return makeDraft(s.path, func(w *writer) error {
				w.logs.Copying = true
				if _, err := transfer.Copy(context.Background(), from, w.commitMakingRoom); err != nil {
					return err
				}
				if err := w.transact(w.fold); !full(err) { // a later fold would take the last logs for new ones
					return err
				}
				return nil
			})
		},
		s.emptyWAL,
		s.closeReader,
		func() error { return removeWAL(s.path) },
		func() error { return installDraft(s.path) },
		s.openReader,
	}
}

// emptyWAL moves all that the WAL holds into the database's own file.
func (s *Store) emptyWAL() error {
	var busy bool
	err := s.reader.conn.get(`PRAGMA wal_checkpoint(TRUNCATE)`, nil, &busy, new(int), new(int))
	if err == nil && busy {
		return errors.New("another program is reading it")
	}
	return err
}
