package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/wasched/wasched/scheduler/journal"
)

// Package format1 tests what an upgrade makes of this folder.
const fixturePath = "../format1/testdata/folder/" + databaseName

func fixtureCopy(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	copyFile(t, fixturePath, filepath.Join(dir, databaseName))
	copyFile(t, fixturePath+"-wal", filepath.Join(dir, databaseName+"-wal"))
	return dir
}

// mortal calls step before each of the last reads of a copy, when the draft is half made.
type mortal struct {
	*Store
	step func()
}

func (m mortal) History(ctx context.Context, q journal.Query) ([]journal.Record, error) {
	m.step()
	return m.Store.History(ctx, q)
}

func (m mortal) Values(ctx context.Context, job string) (journal.Values, error) {
	m.step()
	return m.Store.Values(ctx, job)
}

// upgradeAndDie kills this process at one point of an upgrade, if there are so many.
func upgradeAndDie(t *testing.T, dir string, point int) {
	step := func() {
		if point--; point == 0 {
			self, err := os.FindProcess(os.Getpid())
			must(t, errors.Join(err, self.Kill()))
			select {}
		}
	}
	s, err := openForWriting(dir, func(s *Store) error {
		for _, next := range s.upgradeSteps(mortal{s, step}) {
			must(t, next())
			step()
		}
		return nil
	})
	must(t, err)
	must(t, s.Close())
}

func TestAnUpgradeThatIsKilledLosesNothing(t *testing.T) {
	const child = "WASCHED_TEST_UPGRADE"
	var dir string
	var point int
	if _, err := fmt.Sscanf(os.Getenv(child), "%d %q", &point, &dir); err == nil {
		upgradeAndDie(t, dir, point)
		return
	}
	want := open(t, OpenReader, fixtureCopy(t))
	var older []bool
	for point, killed := 1, true; killed; point++ {
		dir := fixtureCopy(t)
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), fmt.Sprintf("%s=%d %q", child, point, dir))
		out, err := cmd.CombinedOutput()
		if killed = err != nil; killed && len(out) > 0 {
			t.Fatalf("point %d: %v\n%s", point, err, out)
		}
		left := open(t, OpenReader, dir)
		wantSame(t, left, want)
		older = append(older, left.reader.format == olderFormat)
		must(t, left.Close())

		s := open(t, Open, dir)
		wantSame(t, s, want)
		if values, err := s.Values(t.Context(), "counter"); err != nil || string(values["n"]) != "xx" {
			t.Errorf("point %d: the values are %q, %v", point, values, err)
		}
		if got := names(t, dir); !slices.Equal(got, []string{"journal.db", "journal.db-shm", "journal.db-wal", "journal.lock"}) {
			t.Errorf("point %d left %v", point, got)
		}
	}
	if first := slices.Index(older, false); first < 5 || slices.Contains(older[first:], true) {
		t.Errorf("whether the older format was left, at each point: %v", older)
	}
}

// withoutValues is a journal that has no cap on logs.
type withoutValues struct{ *journal.Memory }

func (withoutValues) JobsWithValues(context.Context) ([]string, error) { return nil, nil }

func TestAnUpgradeKeepsLogsThatAreOverTheCap(t *testing.T) {
	l, old := logger{T: t}, withoutValues{journal.NewMemory()}
	for range 21 {
		commit(t, l.batch("loud", journal.OK, 1<<20), old)
	}
	var err error
	l.store, err = openForWriting(fixtureCopy(t), func(s *Store) error {
		for _, step := range s.upgradeSteps(old) {
			must(t, step())
		}
		return nil
	})
	must(t, err)
	defer l.store.Close()
	for range 5 {
		l.run("other", journal.OK, 1<<20)
	}
	if !l.kept(1) {
		t.Error("the oldest log is gone, though its job has not run since")
	}
	for range 5 {
		l.run("loud", journal.OK, 1<<20)
	}
	if l.kept(1) {
		t.Error("the cap never acts")
	}
}

func TestAnUpgradeThatFailsChangesNothing(t *testing.T) {
	dir := fixtureCopy(t)
	c, err := connect(filepath.Join(dir, databaseName))
	must(t, err)
	must(t, errors.Join(c.exec(`UPDATE logs SET pieces = substr(pieces, 1, 20)`), c.close()))
	_, err = Open(dir)
	wantError(t, err, ErrCorrupt, "cannot upgrade")
	_, err = OpenCurrent(dir)
	wantError(t, err, ErrOlder, "wasched run")
	if got := names(t, dir); !slices.Equal(got, []string{"journal.db", "journal.lock"}) {
		t.Errorf("the folder has %v", got)
	}
}
