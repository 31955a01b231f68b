package sqlite

import (
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// A database is made as a draft under another name, and then moved into place. So a
// file at its path that is not a whole database is damage, never a crash of ours.

//go:embed schema.sql
var schema string

func draftOf(path string) string { return path + ".new" }

func create(path string) error {
	if err := ignore(filepath.Dir(path)); err != nil {
		return err
	}
	if err := makeDraft(path, func(*writer) error { return nil }); err != nil {
		return err
	}
	if err := removeWAL(path); err != nil {
		return err
	}
	return installDraft(path)
}

// makeDraft lets fill commit to a new database, which is on disk when it returns.
func makeDraft(path string, fill func(*writer) error) error {
	if err := removeDraft(path); err != nil {
		return err
	}
	if err := os.WriteFile(draftOf(path), nil, 0o600); err != nil { // SQLite gives its other files this mode
		return err
	}
	c, err := connect(draftOf(path))
	if err != nil {
		return err
	}
	err = c.exec(schema)
	if err == nil {
		err = fill(newWriter(c, path))
	}
	if err == nil {
		err = c.exec(`PRAGMA journal_mode = WAL`)
	}
	return errors.Join(err, c.close())
}

func installDraft(path string) error {
	if err := os.Rename(draftOf(path), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	_ = dir.Sync() // not every system can, or needs to
	return dir.Close()
}

func removeDraft(path string) error {
	return errors.Join(removeWAL(draftOf(path)), remove(draftOf(path)+"-journal"), remove(draftOf(path)))
}

// removeWAL keeps what an earlier database left from being replayed into a new one.
func removeWAL(path string) error { return errors.Join(remove(path+"-wal"), remove(path+"-shm")) }

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// ignored is what wasched puts in a state folder, which may hold other files too.
const ignored = "/.gitignore\n/journal.*\n/wasched.sock\n/token\n/cache/\n/tmp/\n/rehearsal/\n"

// ignore keeps the state out of Git, unless dir has rules of its own.
func ignore(dir string) error {
	path := filepath.Join(dir, ".gitignore")
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		return nil
	}
	return os.WriteFile(path, []byte(ignored), 0o600)
}
