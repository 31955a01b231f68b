package runtime

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wasched/wasched/runtime/internal/wasi"
)

func TestReadOnlyRefusesEveryChange(t *testing.T) {
	dir := tree(t, "file", "sub/file")
	before := snapshot(t, dir)
	play(t, []Mount{{Host: dir, Guest: "/in"}}, func(p puppet) {
		for _, dir := range []int{firstMount, p.open(success, firstMount, "sub", oDirectory, 0)} {
			p.open(errRofs, dir, "file", 0, mayWrite)
			p.open(errRofs, dir, "file", 0, mayRead|mayWrite)
			p.open(errRofs, dir, "file", oTruncate, mayRead)
			p.open(errRofs, dir, "new", oCreate, mayRead)
			p.want(errRofs, "path_create_directory", dir, "new")
			p.want(errRofs, "path_remove_directory", dir, ".")
			p.want(errRofs, "path_unlink_file", dir, "file")
			p.want(errRofs, "path_rename", dir, "file", dir, "new")
			p.want(errRofs, "path_link", dir, 0, "file", dir, "new")
			p.want(errRofs, "path_symlink", "file", dir, "new")
			p.want(errRofs, "path_filestat_set_times", dir, follow, "file", 0, 0, setMtime)
			p.want(errRofs, "path_filestat_set_times", dir, 0, "file", 0, 0, setMtime)
			p.want(errRofs, "fd_filestat_set_times", dir, 0, 0, setMtime)
		}
		fd := p.open(success, firstMount, "file", 0, mayRead)
		p.want(errRofs, "fd_filestat_set_size", fd, 0)
		p.want(errRofs, "fd_allocate", fd, 0, 100)
		p.want(errRofs, "fd_filestat_set_times", fd, 0, 0, setMtime)
		p.buffer("text")
		if p.call("fd_write", fd, iovecAt, 1, resultAt) == success || p.call("fd_pwrite", fd, iovecAt, 1, 0, resultAt) == success {
			t.Error("a write succeeded")
		}
	})
	wantUnchanged(t, dir, before)
}

func TestNothingMovesBetweenMounts(t *testing.T) {
	dir := tree(t, "a/file", "b/other")
	before := snapshot(t, dir)
	for _, writable := range []bool{false, true} {
		play(t, []Mount{{Host: filepath.Join(dir, "a"), Guest: "/a", Writable: writable}, {Host: filepath.Join(dir, "b"), Guest: "/b", Writable: true}}, func(p puppet) {
			p.want(errXdev, "path_rename", firstMount, "file", secondMount, "new")
			p.want(errXdev, "path_rename", secondMount, "other", firstMount, "file")
			p.want(errXdev, "path_link", firstMount, 0, "file", secondMount, "new")
		})
	}
	wantUnchanged(t, dir, before)
}

func TestCallsKeepTheirPOSIXMeaning(t *testing.T) {
	dir := tree(t, "file", "sub/file")
	play(t, []Mount{{Host: dir, Guest: "/", Writable: true}}, func(p puppet) {
		p.want(errIsdir, "path_unlink_file", root, "sub")
		p.want(errNotdir, "path_remove_directory", root, "file")
		p.open(errNotdir, root, "file", oDirectory|oTruncate, mayWrite)
		p.open(errExist, root, "file", oCreate|oExclusive, mayWrite)
		p.open(errNoent, root, "absent", 0, mayRead)
		p.want(success, "path_link", root, 0, "file", root, "twin")

		fd := p.open(success, p.open(success, root, ".", oDirectory, 0), "file", 0, mayRead|mayWrite)
		p.buffer("..")
		p.want(errInval, "fd_pread", fd, iovecAt, 1, -1, resultAt)
		p.want(success, "fd_pread", fd, iovecAt, 1, 3, resultAt)
		p.want(success, "fd_pwrite", fd, iovecAt, 1, 4, resultAt)
		p.want(success, "fd_filestat_set_times", fd, 0, int(1e9), setMtime)

		p.want(success, "path_create_directory", root, "empty/")
		p.want(errExist, "path_create_directory", root, "empty")
		p.want(errNotempty, "path_rename", root, "empty", root, "sub")
		p.want(errIsdir, "path_rename", root, "file", root, "empty")
		p.want(errNotdir, "path_unlink_file", root, "file/")
		p.want(errBusy, "path_remove_directory", root, ".")
		p.want(errInval, "path_remove_directory", root, "empty/.")
		p.want(errInval, "path_rename", root, "empty/.", root, "new")
		p.open(errIsdir, root, "sub", 0, mayWrite)

		sub := p.open(success, root, "sub", oDirectory, 0)
		p.want(success, "path_rename", root, "sub", root, "empty")
		p.stat(success, sub, "file")
		p.stat(errNoent, root, "sub/file")
	})
	wantFile(t, filepath.Join(dir, "twin"), "filee.")
	if info, err := os.Stat(filepath.Join(dir, "twin")); err != nil || info.ModTime().Unix() != 1 {
		t.Errorf("the time was not set: %+v, %v", info, err)
	}
}

func TestOpenFilesAreCapped(t *testing.T) {
	dir := tree(t, "file")
	play(t, []Mount{{Host: dir, Guest: "/a"}, {Host: dir, Guest: "/b"}}, func(p puppet) {
		var fd int
		for range MaxOpenFiles {
			fd = p.open(success, firstMount, "file", 0, mayRead)
		}
		p.open(errMfile, firstMount, "file", 0, mayRead)
		p.want(success, "fd_renumber", fd, fd)
		p.want(errBadf, "fd_renumber", fd, fd+1)
		p.want(success, "fd_close", secondMount)
		p.open(errMfile, root, "/dev/null", 0, mayRead)

		p.want(success, "fd_renumber", fd, fd-1)
		p.want(success, "fd_close", p.open(success, firstMount, "file", 0, mayRead))
		p.open(success, firstMount, "file", 0, mayRead)
	})
}

func TestPathsAreBounded(t *testing.T) {
	play(t, []Mount{{Host: t.TempDir(), Guest: "/", Writable: true}}, func(p puppet) {
		for name, f := range wasi.Functions {
			if strings.HasPrefix(name, "path_") {
				p.want(errNametoolong, name, slices.Repeat([]any{100_000}, len(f.Params))...)
			}
		}
		// A path also grows by opening one folder below another.
		fd, name := p.open(success, root, ".", oDirectory, 0), strings.Repeat("d", 200)
		for range wasi.MaxPath / (len(name) + 1) {
			p.want(success, "path_create_directory", fd, name)
			p.want(success, "fd_renumber", p.open(success, fd, name, oDirectory, 0), fd)
		}
		p.want(errNametoolong, "path_create_directory", fd, name)
	})
}

func TestListingIsWholeForAnyBuffer(t *testing.T) {
	files := numbered("", 700)
	play(t, []Mount{{Host: tree(t, files...), Guest: "/"}}, func(p puppet) {
		for _, size := range []int{200, 4096, 20_000, 100_000} {
			names := p.list(root, size, func() {})
			if slices.Sort(names); !slices.Equal(names, append([]string{".", ".."}, files...)) {
				t.Errorf("a buffer of %d gave %d names, or the wrong ones", size, len(names))
			}
		}
		p.want(errFault, "fd_readdir", root, bufferAt, 1<<31, 0, resultAt)
	})
}

func TestListingIsWholeWhileOthersDelete(t *testing.T) {
	staying, going := numbered("a", 500), numbered("b", 500)
	dir := tree(t, slices.Concat(staying, going)...)
	play(t, []Mount{{Host: dir, Guest: "/"}}, func(p puppet) {
		names := p.list(root, 300, func() {
			if len(going) > 0 {
				must(t, os.Remove(filepath.Join(dir, going[0])))
				going = going[1:]
			}
		})
		names = slices.DeleteFunc(names, func(name string) bool { return name[0] != 'a' })
		if slices.Sort(names); !slices.Equal(names, staying) {
			t.Errorf("got %d of the %d that stayed", len(names), len(staying))
		}
	})
}

func TestFileCallsEndWithTheRun(t *testing.T) {
	mounts := []Mount{{Host: tree(t, numbered("", 300)...), Guest: "/", Writable: true}}
	for name, call := range map[string]func(p puppet, fd int){
		"fd_read":    func(p puppet, fd int) { p.call("fd_read", fd, iovecAt, 1, resultAt) },
		"fd_write":   func(p puppet, fd int) { p.call("fd_write", fd, iovecAt, 1, resultAt) },
		"fd_readdir": func(p puppet, _ int) { p.call("fd_readdir", root, bufferAt, 100_000, 0, resultAt) },
	} {
		ctx, cancel := context.WithCancel(t.Context())
		got := runPuppet(ctx, t, mounts, func(p puppet) {
			fd := p.open(success, root, "0000", 0, mayRead|mayWrite)
			p.buffer(strings.Repeat("x", 65<<10)) // two chunks
			p.call("fd_pwrite", fd, iovecAt, 1, 0, resultAt)
			cancel()
			call(p, fd)
			t.Errorf("%s went on to its end", name)
		})
		cancel()
		wantResult(t, got, Canceled, "canceled")
	}
}

func TestBadMountFailsTheRun(t *testing.T) {
	p, dir := probe(t), tree(t, "file")
	for part, mounts := range map[string][]Mount{
		`absent", granted as "/in": `:       {{Host: filepath.Join(dir, "absent"), Guest: "/in"}},
		`file", granted as "/in": `:         {{Host: filepath.Join(dir, "file"), Guest: "/in"}},
		`cannot open the folder ""`:         {{Guest: "/in"}},
		`cannot be mounted at ""`:           {{Host: dir}},
		`two folders are mounted at "/in":`: {{Host: dir, Guest: "/in"}, {Host: dir, Guest: "in/"}},
	} {
		wantResult(t, p.Run(t.Context(), Spec{Mounts: mounts, Timeout: ample}), Failed, part)
	}
}
