package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/wasched/wasched/internal/codec"
	"github.com/wasched/wasched/scheduler/journal"
)

// Reasons why a store cannot be used. Test for them with [errors.Is].
var (
	ErrInUse    = errors.New("in use by another wasched")
	ErrNewer    = errors.New("written by a newer wasched")
	ErrOlder    = errors.New("written by an older wasched")
	ErrGone     = errors.New("deleted or replaced while in use")
	ErrCorrupt  = errors.New("the database is corrupt")
	ErrReadOnly = errors.New("opened only for reading")
)

// Store is a [journal.Journal] in a state folder. It is safe for concurrent use.
type Store struct {
	path string
	lock *flock.Flock // nil for a reader
	held *holding     // likewise

	// Only Close holds both. It sets writer and reader to nil.
	writing sync.Mutex
	writer  *writer
	lull    *time.Timer // calls tidy; guarded by writing, as is wrote
	wrote   time.Time
	reading sync.Mutex
	reader  *reader
}

var _ journal.Journal = (*Store)(nil)

// Load implements [journal.Journal].
func (s *Store) Load(ctx context.Context) (snapshot journal.Snapshot, err error) {
	err = s.read(ctx, func(r *reader) error {
		snapshot, err = r.load(ctx)
		return err
	})
	return snapshot, err
}

// History implements [journal.Journal].
func (s *Store) History(ctx context.Context, q journal.Query) (records []journal.Record, err error) {
	err = s.read(ctx, func(r *reader) error {
		records, err = r.history(ctx, q)
		return err
	})
	return records, err
}

// Log implements [journal.Journal].
func (s *Store) Log(ctx context.Context, run int64, skip int) (lines []journal.Line, err error) {
	err = s.read(ctx, func(r *reader) error {
		pieces, err := r.pieces(run)
		if err == nil {
			lines, err = r.lines(pieces)
		}
		return err
	})
	if err != nil || skip >= len(lines) {
		return nil, err
	}
	return lines[max(skip, 0):], nil
}

// Data implements [journal.DataReader].
func (s *Store) Data(ctx context.Context, run int64) (data journal.Data, err error) {
	err = s.read(ctx, func(r *reader) error {
		pieces, err := r.pieces(run)
		blob, malformed := findData(pieces)
		if err = cmp.Or(err, malformed); err == nil {
			data, err = codec.DecodeData(run, blob)
		}
		return err
	})
	return data, err
}

func (s *Store) read(ctx context.Context, read func(*reader) error) error {
	s.reading.Lock()
	defer s.reading.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	if s.reader == nil {
		return s.explain(fs.ErrClosed)
	}
	return s.explain(s.reader.view(func() error { return read(s.reader) }))
}

// Commit implements [journal.Journal]. The batch is on disk when it returns nil.
func (s *Store) Commit(ctx context.Context, b journal.Batch) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case s.lock == nil:
		return s.explain(ErrReadOnly)
	case s.writer == nil:
		return s.explain(fs.ErrClosed)
	case s.Gone():
		return s.explain(ErrGone)
	}
	err := s.writer.commitMakingRoom(&b)
	if s.wrote = time.Now(); s.lull != nil {
		s.lull.Reset(lullAfter)
	} else if s.writer.untidy() {
		s.lull = time.AfterFunc(lullAfter, s.tidy)
	}
	return s.explain(err)
}

// lullAfter is the silence after which a burst of runs is taken to be over.
const lullAfter = 100 * time.Millisecond

// tidy folds between two bursts of runs, so that the next one need not.
func (s *Store) tidy() {
	s.writing.Lock()
	defer s.writing.Unlock()
	if time.Since(s.wrote) < lullAfter {
		return // the timer fired during a slow commit, which has set it again
	}
	if s.lull = nil; s.writer == nil || !s.writer.untidy() || s.Gone() {
		return
	}
	// If it fails nothing is lost, and a lasting fault fails the next commit.
	if s.writer.tidy() == nil && s.writer.untidy() {
		s.lull = time.AfterFunc(lullAfter, s.tidy)
	}
}

// Close waits for calls in progress, and frees the folder. A second call does nothing.
func (s *Store) Close() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.reading.Lock()
	defer s.reading.Unlock()
	if s.lull != nil {
		s.lull.Stop()
	}
	err := s.closeReader()
	if s.writer != nil {
		err = errors.Join(err, s.writer.conn.close())
	}
	if s.lock != nil {
		err = errors.Join(err, s.lock.Unlock())
	}
	s.writer = nil
	return s.explain(err)
}

// explain names the database in an error, and says what to do about damage.
func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	if !damaged(err) {
		return fmt.Errorf("%s: %w", s.path, err)
	}
	return fmt.Errorf("%s: %w (%w); restore %s from a backup, or move it away to start again without history, pauses and pending runs",
		s.path, ErrCorrupt, err, filepath.Dir(s.path))
}

// damage is a fault that we found in the database, where SQLite raised none.
type damage string

func (d damage) Error() string { return string(d) }

func damaged(err error) bool {
	code := codeOf(err)
	return code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB || errors.Is(err, codec.ErrMalformed) || errors.As(err, new(damage))
}

// codeOf returns SQLite's primary result code, or 0 if the error is not SQLite's.
func codeOf(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}
