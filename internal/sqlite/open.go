package sqlite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const (
	databaseName = "journal.db"
	lockName     = "journal.lock"
)

// Open opens the journal in dir for a scheduler. It creates both if need be, and upgrades a
// journal of an older format. It fails with [ErrInUse], [ErrNewer] or [ErrCorrupt] rather than
// touch a database that is not its to write.
func Open(dir string) (*Store, error) { return openForWriting(dir, (*Store).upgrade) }

// OpenCurrent is [Open], but fails with [ErrOlder] rather than upgrade. It is for callers that
// do not know whether this version can run the jobs.
func OpenCurrent(dir string) (*Store, error) {
	return openForWriting(dir, func(*Store) error {
		return fmt.Errorf(`%w; start "wasched run" once to upgrade it, or use that version for this`, ErrOlder)
	})
}

func openForWriting(dir string, ifOlder func(*Store) error) (*Store, error) {
	path, err := filepath.Abs(filepath.Join(dir, databaseName))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot create the state folder: %w", err)
	}
	s := &Store{path: path}
	if err := s.lockFolder("stop that one, or use another folder"); err != nil {
		return nil, err
	}
	if err := s.openWriter(ifOlder); err != nil {
		return nil, errors.Join(s.explain(err), s.Close())
	}
	return s, nil
}

// OpenReader opens the journal in dir for reading, whether or not a scheduler has
// it open, and leaves it in the format that it has. Each read sees every commit
// that has returned. The error is [fs.ErrNotExist] if there is no journal yet.
func OpenReader(dir string) (*Store, error) {
	path, err := filepath.Abs(filepath.Join(dir, databaseName))
	if err != nil {
		return nil, err
	}
	s := &Store{path: path}
	if err := s.openReader(); err != nil {
		return nil, errors.Join(s.explain(err), s.Close())
	}
	return s, nil
}

// OpenStill is [OpenReader] for a journal that must not change between reads. It
// fails with [ErrInUse] if a scheduler has the folder, and keeps one from taking it.
func OpenStill(dir string) (*Store, error) {
	s, err := OpenReader(dir)
	if err != nil {
		return nil, err
	}
	if err := s.lockFolder("stop that one first"); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) lockFolder(advice string) error {
	dir := filepath.Dir(s.path)
	s.lock = flock.New(filepath.Join(dir, lockName), flock.SetPermissions(0o600))
	switch locked, err := s.lock.TryLock(); {
	case err != nil:
		return fmt.Errorf("cannot lock the state folder: %w", err)
	case !locked:
		return fmt.Errorf("the state folder %s is %w; %s", dir, ErrInUse, advice)
	}
	return nil
}

func (s *Store) openReader() error {
	// SQLite would take an empty file for a new database, and delete its WAL.
	switch info, err := os.Stat(s.path); {
	case err != nil:
		return errors.Unwrap(err) // explain gives the path
	case info.Size() == 0:
		return damage("the file is empty")
	}
	// Not mode=ro, which would leave the WAL's files behind.
	c, err := connect(s.path, "query_only(1)")
	if err != nil {
		return err
	}
	s.reader = &reader{conn: c, format: currentFormat}
	var number int
	switch err := c.get(`PRAGMA user_version`, nil, &number); {
	case err != nil:
		return err
	case number <= 0:
		return damage("it is not a journal of wasched")
	case number == 1:
		s.reader.format = olderFormat
	case number > 2:
		return fmt.Errorf("%w (format %d, and this one reads up to 2); upgrade wasched", ErrNewer, number)
	}
	return nil
}

func (s *Store) closeReader() error {
	r := s.reader
	if s.reader = nil; r == nil {
		return nil
	}
	return r.conn.close()
}

func (s *Store) openWriter(ifOlder func(*Store) error) error {
	if _, err := os.Lstat(s.path); errors.Is(err, fs.ErrNotExist) {
		if err := create(s.path); err != nil {
			return err
		}
	}
	if err := s.openReader(); err != nil {
		return err
	}
	var verdict string
	if err := s.reader.conn.get(`PRAGMA quick_check(1)`, nil, &verdict); err != nil {
		return err
	}
	if verdict != "ok" {
		return damage(strings.Join(strings.Fields(verdict), " "))
	}
	if s.reader.format == olderFormat {
		if err := ifOlder(s); err != nil {
			return err
		}
	}
	// The limit gives back the space of a WAL that grew behind a slow reader.
	c, err := connect(s.path, "journal_mode(WAL)", "journal_size_limit(16777216)", "cache_size(-8192)", checkpointAt(walSize))
	if err != nil {
		return err
	}
	s.writer = newWriter(c, s.path)
	s.held, err = hold(s.path, s.path+"-wal", s.path+"-shm", s.lock.Path())
	return err
}
