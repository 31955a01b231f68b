//go:build unix

package runtime

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
)

func TestGoProgramWorksWithFolders(t *testing.T) {
	p := loadGo(t, "files")

	in, out, large := tree(t, append(numbered("many/", 300), "tree/sub/file")...), t.TempDir(), strings.Repeat("0123456", 50_000)
	must(t, os.WriteFile(filepath.Join(in, "large"), []byte(large), 0o666))
	must(t, os.Symlink("../tree/sub/file", filepath.Join(in, "tree/link")))
	defer syscall.Umask(syscall.Umask(0o002))

	var stderr strings.Builder
	got := output(t, p, Spec{Mounts: []Mount{{Host: in, Guest: "/in"}, {Host: out, Guest: "/out", Writable: true}}, Stderr: &stderr})
	if want := `/in/tree d---------
/in/tree/link L---------
/in/tree/sub d---------
/in/tree/sub/file ----------
300 entries
open /outside: Read-only file system
open /tmp.txt: Read-only file system
open /dev.log: Read-only file system
rename /out/large /in/moved: Cross-device link
remove /in/large: Read-only file system
remove /out/a: Directory not empty
`; got != want {
		t.Fatalf("printed\n%s%s\nwant\n%s", got, &stderr, want)
	}
	wantFile(t, filepath.Join(out, "a/report"), "Jreey")
	wantFile(t, filepath.Join(out, "large"), large)
	report, err := os.Stat(filepath.Join(out, "a/report"))
	must(t, err)
	folder, err := os.Stat(filepath.Join(out, "a"))
	must(t, err)
	if report.Mode().Perm() != 0o664 || folder.Mode().Perm() != 0o775 || report.ModTime().Unix() != 1e9 {
		t.Errorf("the folder is %v, and the file %v of %v", folder.Mode(), report.Mode(), report.ModTime())
	}
	if _, err := os.Stat(filepath.Join(out, "old")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("RemoveAll left its folder: %v", err)
	}
}

func TestNoPathLeadsOut(t *testing.T) {
	dir := tree(t, "outside/secret", "granted/file", "granted/sub/file")
	for link, target := range map[string]string{
		"up": "..", "relative": "../outside", "absolute": filepath.Join(dir, "outside"),
		"leaf": "../outside/secret", "dangling": "../outside/new", "chain": "sub/../relative",
	} {
		must(t, os.Symlink(target, filepath.Join(dir, "granted", link)))
	}
	before := snapshot(t, dir)
	play(t, []Mount{{Host: filepath.Join(dir, "granted"), Guest: "/", Writable: true}}, func(p puppet) {
		for _, outside := range []string{"../outside/secret", filepath.Join(dir, "outside/secret")} {
			p.open(errNoent, root, outside, 0, mayRead)
		}
		top := p.open(success, root, ".", oDirectory, 0)
		for _, outside := range []string{"../outside", "sub/../../outside", filepath.Join(dir, "outside"), "up/outside", "relative", "absolute", "chain"} {
			secret, fresh := outside+"/secret", outside+"/new"
			p.open(errPerm, top, outside, oDirectory, 0)
			p.open(errPerm, top, outside+"/", 0, mayRead)
			p.open(errPerm, top, secret, 0, mayRead)
			p.open(errPerm, top, fresh, oCreate|oExclusive, mayWrite)
			p.want(errPerm, "path_filestat_get", top, 0, secret, bufferAt)
			p.want(errPerm, "path_filestat_get", top, 0, outside+"/", bufferAt)
			p.want(errPerm, "path_filestat_set_times", top, follow, secret, 0, 0, setMtime)
			p.want(errPerm, "path_readlink", top, secret, bufferAt, 100, resultAt)
			p.want(errPerm, "path_create_directory", top, fresh)
			p.want(errPerm, "path_unlink_file", top, secret)
			p.want(errPerm, "path_rename", top, secret, top, "new")
			if p.call("path_rename", top, outside+"/", top, "new") == success {
				t.Errorf("%s was moved", outside)
			}
			p.want(errPerm, "path_rename", top, "file", top, fresh)
			p.want(errPerm, "path_link", top, follow, secret, top, "new")
			p.want(errPerm, "path_link", top, follow, "file", top, fresh)
		}
		p.open(errPerm, p.open(success, top, "sub", oDirectory, 0), "../../outside/secret", 0, mayRead)
		p.open(errPerm, top, "leaf", oTruncate, mayWrite)
		p.open(errPerm, top, "dangling", oCreate, mayWrite)
		p.open(errExist, top, "dangling", oCreate|oExclusive, mayWrite)
		p.want(errPerm, "path_filestat_set_times", top, follow, "leaf", 0, 0, setMtime)
		p.want(errPerm, "path_filestat_set_times", top, 0, "leaf", 0, 0, setMtime)
	})
	wantUnchanged(t, dir, before)
}

func TestSymbolicLinksAreFollowedButNeverMade(t *testing.T) {
	dir := tree(t, "file")
	must(t, os.Symlink("file", filepath.Join(dir, "link")))
	must(t, os.Symlink("loop", filepath.Join(dir, "loop")))
	play(t, []Mount{{Host: dir, Guest: "/", Writable: true}}, func(p puppet) {
		p.want(errPerm, "path_symlink", "file", root, "new")
		p.want(errPerm, "path_rename", root, "link", root, "new")
		p.want(errPerm, "path_link", root, 0, "link", root, "new")
		p.open(success, root, "link", 0, mayRead)
		p.open(errLoop, root, "loop", 0, mayRead)
		p.want(errLoop, "path_open", root, 0, "link", 0, mayRead, 0, 0, resultAt)
		p.want(success, "path_readlink", root, "link", bufferAt, 100, resultAt)
		if target := p.Read(bufferAt, uint32(p.result())); string(target) != "file" {
			t.Errorf("the link reads %q", target)
		}
		p.want(success, "path_unlink_file", root, "link")
	})
	wantFile(t, filepath.Join(dir, "file"), "file")
}

func TestSpecialFilesAreRefused(t *testing.T) {
	dir := t.TempDir()
	must(t, syscall.Mkfifo(filepath.Join(dir, "fifo"), 0o666))
	must(t, os.Symlink("fifo", filepath.Join(dir, "link")))
	socket, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	must(t, err)
	defer syscall.Close(socket)
	t.Run("bind", func(t *testing.T) {
		t.Chdir(dir) // a socket's path must be short
		must(t, syscall.Bind(socket, &syscall.SockaddrUnix{Name: "socket"}))
	})
	play(t, []Mount{{Host: dir, Guest: "/", Writable: true}}, func(p puppet) {
		for _, name := range []string{"fifo", "link", "socket"} {
			p.open(errPerm, root, name, 0, mayRead)
			p.open(errPerm, root, name, oCreate|oTruncate, mayWrite)
			p.open(errNotdir, root, name+"/below", 0, mayRead)
			p.want(errPerm, "path_link", root, 0, name, root, "new")
			p.want(errPerm, "path_filestat_set_times", root, 0, name, 0, 0, setMtime)
		}
	})
	got := probe(t).Run(t.Context(), Spec{Mounts: []Mount{{Host: filepath.Join(dir, "fifo"), Guest: "/"}}, Timeout: ample})
	wantResult(t, got, Failed, "not a directory")
}

func TestAppendingCanBeSwitched(t *testing.T) {
	dir := tree(t, "file")
	play(t, []Mount{{Host: dir, Guest: "/", Writable: true}}, func(p puppet) {
		fd := p.open(success, root, "file", 0, mayWrite)
		p.buffer("!")
		for _, flags := range []int{appending, 0} {
			p.want(success, "fd_fdstat_set_flags", fd, flags)
			p.want(success, "fd_seek", fd, 0, 0, resultAt)
			p.want(success, "fd_write", fd, iovecAt, 1, resultAt)
		}
	})
	wantFile(t, filepath.Join(dir, "file"), "!ile!")
}

func TestHostErrorsKeepTheirNames(t *testing.T) {
	dir := tree(t, "file")
	limitDescriptors(t, 128)
	play(t, []Mount{{Host: dir, Guest: "/"}}, func(p puppet) {
		p.open(success, root, "file", 0, mayRead)
		for own, err := os.Open(dir); err == nil; own, err = os.Open(dir) { // the host takes all the rest
			defer own.Close()
		}
		p.open(errNfile, root, "file", 0, mayRead)
	})
}

// descriptorsOn counts this process's descriptors for one file.
func descriptorsOn(t *testing.T, path string) int {
	var want, got syscall.Stat_t
	must(t, syscall.Stat(path, &want))
	count := 0
	for fd := range 4096 {
		if syscall.Fstat(fd, &got) == nil && got.Dev == want.Dev && got.Ino == want.Ino {
			count++
		}
	}
	return count
}

func TestFilesAreClosedHoweverARunEnds(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a finalizer would hide a leak
	dir := t.TempDir()
	mounts := []Mount{{Host: dir, Guest: "/"}}
	wantClosed := func(how string, got Result, status Status) {
		if left := descriptorsOn(t, dir); left != 0 || got.Status != status {
			t.Errorf("%s: got %+v with %d left open, want %s", how, got, left, status)
		}
	}
	for _, c := range []struct {
		how    string
		status Status
		end    func(puppet, context.CancelFunc)
	}{
		{"return", OK, func(puppet, context.CancelFunc) {}},
		{"exit", Failed, func(p puppet, _ context.CancelFunc) { p.call("proc_exit", 1) }},
		{"panic", Failed, func(puppet, context.CancelFunc) { panic("a fault") }},
		{"cancel", Canceled, func(p puppet, cancel context.CancelFunc) { cancel(); p.Check() }},
		{"timeout", Timeout, func(p puppet, _ context.CancelFunc) { p.spec.Timeout = 0; p.Check() }},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		wantClosed(c.how, runPuppet(ctx, t, mounts, func(p puppet) {
			p.open(success, root, ".", oDirectory, 0)
			if open := descriptorsOn(t, dir); open != 2 {
				t.Errorf("%d are open, want the mount and one more", open)
			}
			c.end(p, cancel)
		}), c.status)
		cancel()
	}
	p := load(t, newRuntime(t, Options{}), "open-at-start")
	wantClosed("start section", p.Run(t.Context(), Spec{Mounts: mounts, Timeout: ample}), Failed)
	wantClosed("second mount", p.Run(t.Context(), Spec{Mounts: append(mounts, Mount{Guest: "/b"}), Timeout: ample}), Failed)
}
