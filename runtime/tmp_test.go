package runtime

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wasched/wasched/runtime/internal/folder"
)

// leftovers lists what is below a folder, but for a process's home and its lock.
func leftovers(t *testing.T, dir string) (paths []string) {
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		if strings.Contains(path, "/") && !strings.HasSuffix(path, "/lock") {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestTmpIsPrivateAndGoneAfterwards(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "tmp")
	r := newRuntime(t, Options{TempDir: dir})
	must(t, runIn(t.Context(), t, r, Spec{}, func(p puppet) { p.wantNames("/", "dev etc tmp usr") }).Err)
	if _, err := os.Stat(dir); err == nil {
		t.Error("it was made before its first use")
	}
	ctx, cancel := context.WithCancel(t.Context())
	got := runIn(ctx, t, r, Spec{}, func(p puppet) {
		p.write(success, p.open(success, root, "/tmp/mine", oCreate, mayWrite), "text")
		must(t, runIn(ctx, t, r, Spec{}, func(other puppet) { other.wantNames("/tmp", "") }).Err)
		newRuntime(t, Options{TempDir: dir}) // another process starts, and sweeps
		p.wantContent("/tmp/mine", "text")

		// Renames nest folders deeper than a path can name, or os.RemoveAll has descriptors for.
		p.want(success, "path_create_directory", root, "/tmp/deep")
		for range 3000 {
			p.want(success, "path_create_directory", root, "/tmp/new")
			p.want(success, "path_rename", root, "/tmp/deep", root, "/tmp/new/deep")
			p.want(success, "path_rename", root, "/tmp/new", root, "/tmp/deep")
		}
		cancel()
	})
	if left := leftovers(t, dir); got.Status != Canceled || len(left) > 0 {
		t.Errorf("got %+v, and %.200q is left", got, left)
	}

	must(t, os.RemoveAll(dir))
	must(t, runIn(t.Context(), t, r, Spec{}, func(p puppet) { p.open(success, root, "/tmp/again", oCreate, mayWrite) }).Err)
	must(t, r.Close())
	if left, _ := os.ReadDir(dir); len(left) != 1 || left[0].Name() != "lock" {
		t.Errorf("%v outlives the runtime", left)
	}
}

func TestWhatACrashLeftInTmpIsSwept(t *testing.T) {
	dir := tree(t, "wasched-tmp-1/lock", "wasched-tmp-1/42/sub/file", "other/file")
	newRuntime(t, Options{TempDir: dir})
	if left, _ := os.ReadDir(dir); len(left) != 2 || left[0].Name() != "lock" || left[1].Name() != "other" {
		t.Errorf("%v is left", left)
	}
}

func TestNoSweepTakesAHomeThatIsBeingMade(t *testing.T) {
	dir := t.TempDir()
	var processes sync.WaitGroup
	for range 4 {
		processes.Go(func() {
			for range 150 {
				scratch := folder.Scratch{Folder: dir}
				scratch.Sweep()
				path, err := scratch.Make()
				if err := cmp.Or(err, os.WriteFile(filepath.Join(path, "file"), nil, 0o666)); err != nil {
					t.Error(err)
				}
				scratch.Close()
			}
		})
	}
	processes.Wait()
}

func TestTmpHasAQuota(t *testing.T) {
	const name, kiB = 4 << 10, 1 << 10
	got := runIn(t.Context(), t, newRuntime(t, Options{}), Spec{Tmp: 2*name + 10*kiB, Timeout: time.Hour}, func(p puppet) {
		create := func(path string) int { return p.open(success, root, path, oCreate|oTruncate, mayWrite) }
		// wantRoom sees that a file can grow to just that size.
		wantRoom := func(fd, size int) {
			t.Helper()
			p.want(errNospc, "fd_filestat_set_size", fd, size+1)
			p.want(success, "fd_filestat_set_size", fd, size)
			p.want(success, "fd_filestat_set_size", fd, 0)
		}
		a, b := create("/tmp/a"), create("/tmp/b")
		p.write(success, a, strings.Repeat("x", 9*kiB))
		p.write(errNospc, a, strings.Repeat("x", 2*kiB))
		p.want(errNospc, "fd_pwrite", b, iovecAt, 1, 1<<40, resultAt)
		p.want(errNospc, "fd_allocate", b, kiB, 1)
		p.want(success, "fd_pwrite", a, iovecAt, 1, 0, resultAt)
		p.want(errNospc, "path_create_directory", root, "/tmp/c")
		p.want(errNospc, "path_link", root, 0, "/tmp/a", root, "/tmp/c")
		p.open(errNospc, root, "/tmp/c", oCreate, mayWrite)
		wantRoom(b, kiB)

		p.want(success, "path_unlink_file", root, "/tmp/a")
		wantRoom(b, name+kiB) // it is still open
		p.want(success, "fd_close", a)
		wantRoom(b, name+10*kiB)

		for _, free := range []func(){
			func() { p.want(success, "fd_close", create("/tmp/a")) },
			func() {
				p.want(success, "fd_close", create("/tmp/c"))
				p.want(success, "path_rename", root, "/tmp/c", root, "/tmp/a")
			},
			func() {
				p.want(success, "path_link", root, 0, "/tmp/a", root, "/tmp/c")
				p.want(success, "path_rename", root, "/tmp/c", root, "/tmp/a") // which does nothing
				p.want(success, "path_unlink_file", root, "/tmp/a")
				wantRoom(b, 5*kiB)
				p.want(success, "path_unlink_file", root, "/tmp/c")
				p.want(success, "path_create_directory", root, "/tmp/d")
			},
		} {
			a = create("/tmp/a")
			p.write(success, a, strings.Repeat("x", 5*kiB))
			p.want(success, "fd_close", a)
			free()
			wantRoom(b, 10*kiB)
		}
		p.call("proc_exit", 1)
	})
	wantResult(t, got, Failed, "exit code 1 (a write was refused: /tmp has room for 18KiB: raise tmp)")
}
