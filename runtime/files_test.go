package runtime

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero/api"
)

// More of WASI's numbers.
const (
	errExist  errno = 20
	errIsdir  errno = 31
	errLoop   errno = 32
	errNoent  errno = 44
	errNotdir errno = 54
	errPerm   errno = 63
	errRofs   errno = 69

	follow                                     = 1
	oCreate, oDirectory, oExclusive, oTruncate = 1, 2, 4, 8
	mayRead, mayWrite                          = 1 << 1, 1 << 6
	appending                                  = 1
	setMtime                                   = 4

	firstMount, secondMount = 3, 4

	// Where a puppet keeps things in its memory.
	resultAt, iovecAt, textAt, bufferAt = 0, 64, 1 << 10, 16 << 10
)

// A puppet makes WASI calls from inside a real run, with whatever arguments a test likes.
type puppet struct {
	*Guest
	t        *testing.T
	instance api.Module
}

func runPuppet(ctx context.Context, t *testing.T, mounts []Mount, script func(puppet)) Result {
	r := newRuntime(t, Options{})
	r.host["test"]["hook"] = hostFunction{call: func(g *Guest, instance api.Module, _ []uint64) { script(puppet{g, t, instance}) }}
	return load(t, r, "probe").Run(ctx, Spec{Entry: "hook", Mounts: mounts, Timeout: ample})
}

func play(t *testing.T, mounts []Mount, script func(puppet)) {
	t.Helper()
	must(t, runPuppet(t.Context(), t, mounts, script).Err)
}

// call passes an int as it is, and a string as an address and a length.
func (p puppet) call(name string, args ...any) errno {
	var stack []uint64
	at := textAt
	for _, arg := range args {
		if text, ok := arg.(string); ok {
			p.Write(uint32(at), []byte(text))
			stack, at = append(stack, uint64(at), uint64(len(text))), at+len(text)
		} else {
			stack = append(stack, uint64(arg.(int)))
		}
	}
	wasiFunctions()[name].call(p.Guest, p.instance, stack)
	return errno(stack[0])
}

func (p puppet) want(want errno, name string, args ...any) {
	p.t.Helper()
	if got := p.call(name, args...); got != want {
		p.t.Errorf("%s%.40v: got error %d, want %d", name, args, got, want)
	}
}

func (p puppet) result() int { return int(le.Uint32(p.Read(resultAt, 4))) }

func (p puppet) open(want errno, dir int, path string, oflags, rights int) int {
	p.t.Helper()
	p.want(want, "path_open", dir, follow, path, oflags, rights, 0, 0, resultAt)
	return p.result()
}

// buffer sets up one iovec.
func (p puppet) buffer(content string) {
	p.Write(bufferAt, []byte(content))
	p.Write(iovecAt, le.AppendUint32(le.AppendUint32(nil, bufferAt), uint32(len(content))))
}

// tree makes a folder of files, each of which holds its own name.
func tree(t *testing.T, names ...string) string {
	dir := t.TempDir()
	for _, name := range names {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(name), 0o666))
	}
	return dir
}

// snapshot describes all that is below dir.
func snapshot(t *testing.T, dir string) string {
	var all strings.Builder
	must(t, filepath.Walk(dir, func(path string, info os.FileInfo, err error) error {
		if err == nil {
			fmt.Fprintln(&all, path, info.Mode(), info.Size(), info.ModTime())
		}
		return err
	}))
	return all.String()
}

func wantUnchanged(t *testing.T, dir, before string) {
	t.Helper()
	if after := snapshot(t, dir); after != before {
		t.Errorf("the folder was\n%s\nand is\n%s", before, after)
	}
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %.40q (%v), want %.40q", path, got, err, want)
	}
}

func numbered(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("%s%04d%s", prefix, i, strings.Repeat("x", i%90))
	}
	return names
}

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
			p.want(errRofs, "path_remove_directory", dir, "sub")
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
		p.want(errIsdir, "path_unlink_file", firstMount, "sub")
		p.want(errNotdir, "path_remove_directory", firstMount, "file")
		p.open(errNotdir, firstMount, "file", oDirectory|oTruncate, mayWrite)
		p.open(errExist, firstMount, "file", oCreate|oExclusive, mayWrite)
		p.open(errNoent, firstMount, "absent", 0, mayRead)
		p.want(success, "path_link", firstMount, 0, "file", firstMount, "twin")

		// wazero puts a slash before a path that starts at an opened ".".
		fd := p.open(success, p.open(success, firstMount, ".", oDirectory, 0), "file", 0, mayRead|mayWrite)
		p.buffer("..")
		p.want(errInval, "fd_pread", fd, iovecAt, 1, -1, resultAt)
		p.want(success, "fd_pread", fd, iovecAt, 1, 3, resultAt)
		p.want(success, "fd_pwrite", fd, iovecAt, 1, 4, resultAt)
		p.want(success, "fd_filestat_set_times", fd, 0, int(1e9), setMtime)

		p.want(success, "path_rename", firstMount, "sub/file", firstMount, "file")
		p.want(errNoent, "fd_filestat_set_times", fd, 0, 0, setMtime) // its name is another's now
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
		for range MaxOpenFiles - 1 { // the first mount is one
			fd = p.open(success, firstMount, "file", 0, mayRead)
		}
		p.open(errMfile, firstMount, "file", 0, mayRead)
		p.want(errInval, "fd_renumber", fd, fd)
		p.want(errBadf, "fd_renumber", fd, maxDescriptor+1)
		p.want(success, "fd_renumber", fd, maxDescriptor)
		p.open(errMfile, firstMount, ".", oDirectory, 0)

		p.want(success, "fd_renumber", maxDescriptor, fd-1)
		p.want(success, "fd_close", p.open(success, firstMount, "file", 0, mayRead))
		p.open(success, firstMount, "file", 0, mayRead)
		p.want(success, "fd_prestat_get", secondMount, resultAt) // wazero opens it only now
	})
}

func TestPathsAreBounded(t *testing.T) {
	play(t, []Mount{{Host: t.TempDir(), Guest: "/", Writable: true}}, func(p puppet) {
		for name, f := range wasiFunctions() {
			if strings.HasPrefix(name, "path_") {
				p.want(errNametoolong, name, slices.Repeat([]any{100_000}, len(f.params))...)
			}
		}
		// A path also grows by opening "." again and again.
		p.want(success, "path_create_directory", firstMount, "d")
		fd := p.open(success, firstMount, "d", oDirectory, 0)
		for range 2047 {
			p.want(success, "fd_renumber", p.open(success, fd, ".", oDirectory, 0), fd)
		}
		p.open(errNametoolong, fd, ".", oDirectory, 0)
	})
}

func TestListingIsWholeForAnyBuffer(t *testing.T) {
	files := numbered("", 700)
	play(t, []Mount{{Host: tree(t, files...), Guest: "/"}}, func(p puppet) {
		for _, size := range []int{200, 2 * listingWindow, 2*listingWindow + 1, 20_000, 100_000} {
			var names []string
			for cookie, full := 0, true; full; {
				if err := p.call("fd_readdir", firstMount, bufferAt, size, cookie, resultAt); err != success {
					t.Errorf("a buffer of %d: error %d", size, err)
					return
				}
				full = p.result() == size
				for b := p.Read(bufferAt, uint32(p.result())); len(b) >= direntSize; {
					end := direntSize + int(le.Uint32(b[16:]))
					if end > len(b) {
						break
					}
					names, cookie, b = append(names, string(b[direntSize:end])), int(le.Uint64(b)), b[end:]
				}
			}
			if slices.Sort(names); !slices.Equal(names, append([]string{".", ".."}, files...)) {
				t.Errorf("a buffer of %d gave %d names, or the wrong ones", size, len(names))
			}
		}
		p.want(errFault, "fd_readdir", firstMount, bufferAt, 1<<31, 0, resultAt)
	})
}

func TestFileCallsEndWithTheRun(t *testing.T) {
	mounts := []Mount{{Host: tree(t, numbered("", 300)...), Guest: "/", Writable: true}}
	for name, call := range map[string]func(p puppet, fd int){
		"fd_read":    func(p puppet, fd int) { p.call("fd_read", fd, iovecAt, 1, resultAt) },
		"fd_write":   func(p puppet, fd int) { p.call("fd_write", fd, iovecAt, 1, resultAt) },
		"fd_readdir": func(p puppet, _ int) { p.call("fd_readdir", firstMount, bufferAt, 100_000, 0, resultAt) },
	} {
		ctx, cancel := context.WithCancel(t.Context())
		got := runPuppet(ctx, t, mounts, func(p puppet) {
			fd := p.open(success, firstMount, "0000", 0, mayRead|mayWrite)
			p.buffer("text")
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
