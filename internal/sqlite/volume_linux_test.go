package sqlite

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/wasched/wasched/internal/smallvolume"
	"github.com/wasched/wasched/scheduler/journal"
)

// fill takes all of a volume's space, as another program might.
func fill(t *testing.T, dir string) (path string) {
	path = filepath.Join(dir, "other")
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(t, err)
	defer f.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = f.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("the volume is not full: %v", err)
	}
	return path
}

func TestLogsLeaveRoomOnASmallVolume(t *testing.T) {
	for _, megabytes := range []int{6, 50} {
		t.Run(fmt.Sprint(megabytes), func(t *testing.T) {
			smallvolume.Run(t, megabytes, func(dir string) {
				l := logger{T: t, store: open(t, Open, dir)}
				quiet := l.run("quiet", journal.OK, 5000)
				for i := range 80 {
					l.run(fmt.Sprint("loud-", i%4), journal.OK, 1_000_000)
				}
				if megabytes < 50 {
					return // no commit has failed
				}
				if free := freeBytes(dir); free < 5<<20 || !l.kept(quiet) || !l.kept(l.last) {
					t.Errorf("%d bytes are free; kept are the quiet log: %v, and the latest: %v", free, l.kept(quiet), l.kept(l.last))
				}
			})
		})
	}
}

func TestABatchLargerThanTheVolumeLosesOnlyLogs(t *testing.T) {
	smallvolume.Run(t, 20, func(dir string) {
		l := logger{T: t, store: open(t, Open, dir)}
		if l.kept(l.run("loud", journal.OK, 30<<20)) || !l.kept(l.run("loud", journal.OK, 1<<20)) {
			t.Error("want the huge log deleted, and the next one kept")
		}
	})
}

func TestCommitsGoOnWhenAnotherProgramFillsTheVolume(t *testing.T) {
	smallvolume.Run(t, 100, func(dir string) {
		l := logger{T: t, store: open(t, Open, dir)}
		for i := range 21 {
			l.run(fmt.Sprint("loud-", i%2), journal.OK, 1_000_000)
		}
		other := fill(t, dir)
		for i := range 50 {
			l.run(fmt.Sprint("loud-", i%2), journal.OK, 1_000_000)
		}
		must(t, os.Remove(other))
		first := l.last + 1
		for range 14 {
			l.run("loud-0", journal.Failed, 1_000_000)
		}
		if _, err := os.Stat(filepath.Join(dir, reserveName)); err != nil || !l.kept(first) {
			t.Errorf("with space again, logs are not kept as before (%v)", err)
		}
	})
}

func TestAnUpgradeOnAFullVolumeChangesNothing(t *testing.T) {
	smallvolume.Run(t, 2, func(dir string) {
		from := fixtureCopy(t)
		must(t, os.CopyFS(dir, os.DirFS(from)))
		want, other := open(t, OpenReader, from), fill(t, dir)
		for failures := 0; ; failures++ {
			must(t, os.Truncate(other, fileSize(t, other)-pageSize))
			s, err := Open(dir)
			if err != nil && damaged(err) {
				t.Fatal(err)
			}
			if err == nil {
				defer s.Close()
				if wantSame(t, s, want); failures < 5 {
					t.Errorf("it ran out of space at only %d points", failures)
				}
				return
			}
		}
	})
}
