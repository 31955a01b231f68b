package sqlite

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/wasched/wasched/scheduler/journal"
)

func wantError(t *testing.T, err, kind error, mentions ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got error %v, want %v", err, kind)
	}
	for _, text := range mentions {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("%q does not mention %q", err, text)
		}
	}
}

func names(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

func TestOpenMakesAPrivateFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a b#c%20é", "state") // none of it is URI syntax
	commit(t, journal.Batch{LastRun: 1}, open(t, Open, dir))
	want := []string{".gitignore", "journal.db", "journal.db-shm", "journal.db-wal", "journal.lock"}
	if got := names(t, dir); !slices.Equal(got, want) {
		t.Fatalf("the folder has %v, want %v", got, want)
	}
	for _, name := range append(want, ".") {
		info, err := os.Stat(filepath.Join(dir, name))
		must(t, err)
		if runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}

func TestSettings(t *testing.T) {
	s := open(t, Open, t.TempDir())
	for pragma, want := range map[string]string{"journal_mode": "wal", "synchronous": "2", "busy_timeout": "10000", "fullfsync": "1", "auto_vacuum": "2", "page_size": fmt.Sprint(pageSize)} {
		var got string
		must(t, s.writer.conn.get(`PRAGMA `+pragma, nil, &got))
		if got != want {
			t.Errorf("%s = %s, want %s", pragma, got, want)
		}
	}
}

func TestOneWriterAtATime(t *testing.T) {
	dir := t.TempDir()
	first := open(t, Open, dir)
	_, err := Open(dir)
	wantError(t, err, ErrInUse, dir)
	must(t, first.Close())
	wantError(t, first.Commit(t.Context(), journal.Batch{}), fs.ErrClosed)
	_, err = first.Load(t.Context())
	wantError(t, err, fs.ErrClosed)
	open(t, Open, dir)
}

func TestReaderCreatesNothing(t *testing.T) {
	dir := t.TempDir()
	for _, missing := range []string{dir, filepath.Join(dir, "state")} {
		_, err := OpenReader(missing)
		wantError(t, err, fs.ErrNotExist, missing)
	}
	if got := names(t, dir); got != nil {
		t.Fatalf("a reader made %v", got)
	}

	must(t, open(t, Open, dir).Close())
	before := names(t, dir)
	r := open(t, OpenReader, dir)
	contentOf(t, r)
	wantError(t, r.Commit(t.Context(), journal.Batch{}), ErrReadOnly)
	must(t, r.Close())
	if after := names(t, dir); !slices.Equal(after, before) {
		t.Errorf("a reader turned %v into %v", before, after)
	}
}

func TestOpenAfterACrashWhileCreating(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, databaseName+".new"), []byte("half"), 0o600))
	wantSame(t, open(t, Open, dir), journal.NewMemory())
}

func TestRefusesANewerFormat(t *testing.T) {
	dir := t.TempDir()
	s := open(t, Open, dir)
	must(t, s.writer.conn.exec(`PRAGMA user_version = 3`))
	must(t, s.Close())
	for _, how := range []func(string) (*Store, error){Open, OpenReader} {
		_, err := how(dir)
		wantError(t, err, ErrNewer, dir, "upgrade")
	}
}

func TestCorruptionIsReportedAndLeftAlone(t *testing.T) {
	whole, err := os.ReadFile(fixturePath)
	must(t, err)
	const page = 4096
	for name, data := range map[string][]byte{
		"empty":       {},
		"one byte":    whole[:1],
		"text":        bytes.Repeat([]byte("no database "), 1000),
		"cut in half": whole[:len(whole)/2],
		"bad pages":   slices.Concat(whole[:page], bytes.Repeat([]byte{0xff}, len(whole)-page)),
		"no version":  slices.Concat(whole[:60], make([]byte, 4), whole[64:]),
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, databaseName)
			must(t, os.WriteFile(path, data, 0o600))
			_, err := Open(dir)
			wantError(t, err, ErrCorrupt, path, "move it away")
			r, err := OpenReader(dir)
			if err == nil {
				_, err = r.Load(t.Context())
				must(t, r.Close())
			}
			wantError(t, err, ErrCorrupt, path)
			if after, err := os.ReadFile(path); err != nil || !bytes.Equal(after, data) {
				t.Errorf("the file has changed (%v)", err)
			}
		})
	}
}

func TestMalformedBlobsAreReported(t *testing.T) {
	for _, harm := range []string{
		`UPDATE tail SET edits = x'7e'`,
		`UPDATE jobs SET state = substr(state, 1, 4)`,
		`UPDATE queued SET entry = substr(entry, 1, 5)`,
		`UPDATE blocks SET runs = substr(runs, 1, 5)`,
	} {
		s := open(t, Open, fixtureCopy(t))
		commit(t, journal.Batch{}, s)
		must(t, s.writer.tidy())
		commit(t, journal.Batch{}, s)
		must(t, s.writer.conn.exec(harm))
		_, loading := s.Load(t.Context())
		_, listing := s.History(t.Context(), journal.Query{})
		wantError(t, errors.Join(loading, listing), ErrCorrupt)
	}
}
