//go:build unix

package sqlite

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

func TestAStoreWhoseFilesAreGoneCommitsNothing(t *testing.T) {
	harms := map[string]func(dir string) error{
		"deleted": os.RemoveAll,
		"moved":   func(dir string) error { return os.Rename(dir, dir+".old") },
		"restored": func(dir string) error {
			return errors.Join(os.Rename(dir, dir+".old"), os.CopyFS(dir, os.DirFS(dir+".old")))
		},
	}
	for _, name := range []string{"journal.db", "journal.db-wal", "journal.db-shm", "journal.lock"} {
		harms[name] = func(dir string) error { return os.Remove(filepath.Join(dir, name)) }
	}
	for name, harm := range harms {
		for _, calm := range []time.Duration{0, time.Hour} {
			t.Run(fmt.Sprint(name, " after ", calm), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) { testGone(t, harm, calm) })
			})
		}
	}
}

func testGone(t *testing.T, harm func(dir string) error, calm time.Duration) {
	dir := filepath.Join(t.TempDir(), "state")
	s := open(t, Open, dir)
	must(t, open(t, OpenReader, dir).Close())
	must(t, os.Chtimes(dir, time.Now(), time.Now())) // the time of the test, which is long ago
	commit(t, journal.Batch{LastRun: 1}, s)
	time.Sleep(calm)
	if s.Gone() {
		t.Fatal("gone before any harm")
	}
	must(t, harm(dir))
	wantError(t, s.Commit(t.Context(), journal.Batch{LastRun: 2}), ErrGone, dir)
	if !s.Gone() {
		t.Error("not gone")
	}
}

func TestClosingAStoreThatIsGoneSparesItsSuccessor(t *testing.T) {
	dir := t.TempDir()
	first := open(t, Open, dir)
	commit(t, journal.Batch{LastRun: 1}, first)
	must(t, os.RemoveAll(dir))
	second, model := open(t, Open, dir), journal.NewMemory()
	commit(t, journal.Batch{LastRun: 7}, second, model)
	must(t, first.Close())
	commit(t, journal.Batch{LastRun: 8}, second, model)
	wantSame(t, open(t, OpenReader, dir), model)
}
