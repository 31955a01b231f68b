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

// Open opens the journal in dir for a scheduler, and creates both if need be. It
// fails with [ErrInUse], [ErrNewer] or [ErrCorrupt] rather than touch a database
// that is not its to write.
func Open(dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot create the state folder: %w", err)
	}
	s := &Store{
		path: filepath.Join(dir, databaseName),
		lock: flock.New(filepath.Join(dir, lockName), flock.SetPermissions(0o600)),
	}
	switch locked, err := s.lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("cannot lock the state folder: %w", err)
	case !locked:
		return nil, fmt.Errorf("the state folder %s is %w; stop that one, or use another folder", dir, ErrInUse)
	}
	if err := s.openWriter(); err != nil {
		return nil, errors.Join(s.explain(err), s.Close())
	}
	return s, nil
}

// OpenReader opens the journal in dir for reading, whether or not a scheduler has
// it open. Each read sees every commit that has returned. The error is
// [fs.ErrNotExist] if there is no journal yet.
func OpenReader(dir string) (*Store, error) {
	path, err := filepath.Abs(filepath.Join(dir, databaseName))
	if err != nil {
		return nil, err
	}
	s := &Store{path: path}
	format, err := s.openReader()
	if err == nil && format < len(migrations) {
		err = fmt.Errorf("its format is %d; restart the daemon to bring it up to %d", format, len(migrations))
	}
	if err != nil {
		return nil, errors.Join(s.explain(err), s.Close())
	}
	return s, nil
}

func (s *Store) openReader() (format int, err error) {
	// SQLite would take an empty file for a new database, and delete its WAL.
	switch info, err := os.Stat(s.path); {
	case err != nil:
		return 0, errors.Unwrap(err) // explain gives the path
	case info.Size() == 0:
		return 0, damage("the file is empty")
	}
	// Not mode=ro, which would leave the WAL's files behind.
	c, err := connect(s.path, "query_only(1)")
	if err != nil {
		return 0, err
	}
	s.reader = &reader{conn: c}
	return formatOf(c)
}

func (s *Store) openWriter() error {
	if _, err := os.Lstat(s.path); errors.Is(err, fs.ErrNotExist) {
		if err := create(s.path); err != nil {
			return err
		}
	}
	format, err := s.openReader()
	if err != nil {
		return err
	}
	var verdict string
	if err := s.reader.conn.get(`PRAGMA quick_check(1)`, nil, &verdict); err != nil {
		return err
	}
	if verdict != "ok" {
		return damage(strings.Join(strings.Fields(verdict), " "))
	}
	// The limit gives back the space of a WAL that grew behind a slow reader.
	c, err := connect(s.path, "journal_mode(WAL)", "journal_size_limit(16777216)", "cache_size(-8192)")
	if err != nil {
		return err
	}
	s.writer = &writer{conn: c, limit: defaultFoldLimit}
	return migrate(c, migrations, format)
}

// create makes a database under another name and moves it into place, so that a
// file at path that is not a whole database is damage, never a crash of ours.
func create(path string) error {
	dir, draft := filepath.Dir(path), path+".new"
	if err := ignore(dir); err != nil {
		return err
	}
	// What a deleted database left must not be replayed into this one.
	for _, name := range []string{path + "-wal", path + "-shm", draft + "-journal"} {
		if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := os.WriteFile(draft, nil, 0o600); err != nil { // SQLite gives its other files this mode
		return err
	}
	c, err := connect(draft)
	if err != nil {
		return err
	}
	err = migrate(c, migrations, 0)
	if err == nil {
		err = c.exec(`PRAGMA journal_mode = WAL`)
	}
	if err := errors.Join(err, c.close()); err != nil {
		return err
	}
	return os.Rename(draft, path) // SQLite syncs the folder with the first commit to a new WAL
}

// ignored is what wasched puts in a state folder, which may hold other files too.
const ignored = "/.gitignore\n/journal.*\n/wasched.sock\n/token\n/cache/\n/rehearsal/\n"

// ignore keeps the state out of Git, unless dir has rules of its own.
func ignore(dir string) error {
	path := filepath.Join(dir, ".gitignore")
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		return nil
	}
	return os.WriteFile(path, []byte(ignored), 0o600)
}
