package runtime

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasched/wasched/runtime/internal/wasi"
)

var le = binary.LittleEndian

type errno uint16

// WASI's numbers.
const (
	success        errno = 0
	errAgain       errno = 6
	errBadf        errno = 8
	errBusy        errno = 10
	errExist       errno = 20
	errFault       errno = 21
	errInval       errno = 28
	errIsdir       errno = 31
	errLoop        errno = 32
	errMfile       errno = 33
	errNametoolong errno = 37
	errNfile       errno = 41
	errNoent       errno = 44
	errNospc       errno = 51
	errNotdir      errno = 54
	errNotempty    errno = 55
	errPerm        errno = 63
	errRofs        errno = 69
	errXdev        errno = 75

	isDevice, isFolder, isFile = 2, 3, 4

	follow                                     = 1
	oCreate, oDirectory, oExclusive, oTruncate = 1, 2, 4, 8
	mayRead, mayWrite                          = 1 << 1, 1 << 6
	appending                                  = 1
	setMtime                                   = 4

	root, firstMount, secondMount = 3, 4, 5 // a grant of / is the root

	// Where a puppet keeps things in its memory.
	resultAt, iovecAt, textAt, bufferAt = 0, 64, 1 << 10, 16 << 10
)

// A puppet makes WASI calls from inside a real run, with whatever arguments a test likes.
type puppet struct {
	*Guest
	t *testing.T
}

func runPuppet(ctx context.Context, t *testing.T, mounts []Mount, script func(puppet)) Result {
	return runIn(ctx, t, newRuntime(t, Options{}), Spec{Mounts: mounts}, script)
}

func runIn(ctx context.Context, t *testing.T, r *Runtime, s Spec, script func(puppet)) Result {
	s.Entry, s.Timeout = "hook", cmp.Or(s.Timeout, ample)
	return load(t, r, "probe").Run(withHook(ctx, func(g *Guest) { script(puppet{g, t}) }), s)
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
	stack = append(stack, 0)
	wasi.Functions[name].Call(&p.system, stack)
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

// stat returns the inode, the kind and the size of a path.
func (p puppet) stat(want errno, dir int, path string) (inode uint64, kind byte, size int) {
	p.t.Helper()
	p.want(want, "path_filestat_get", dir, follow, path, resultAt)
	b := p.Read(resultAt, 64)
	return le.Uint64(b[8:]), b[16], int(le.Uint64(b[32:]))
}

func (p puppet) write(want errno, fd int, content string) {
	p.t.Helper()
	p.buffer(content)
	p.want(want, "fd_write", fd, iovecAt, 1, resultAt)
}

// read reads once, up to size bytes.
func (p puppet) read(fd, size int) string {
	p.t.Helper()
	p.buffer(strings.Repeat("?", size))
	p.want(success, "fd_read", fd, iovecAt, 1, resultAt)
	return string(p.Read(bufferAt, uint32(p.result())))
}

// list reads a whole folder as C libraries do, and calls between after each buffer.
func (p puppet) list(fd, size int, between func()) (names []string) {
	p.t.Helper()
	for cookie, full := 0, true; full; between() {
		if err := p.call("fd_readdir", fd, bufferAt, size, cookie, resultAt); err != success {
			p.t.Errorf("a listing ends in error %d", err)
			break
		}
		full = p.result() == size
		for b := p.Read(bufferAt, uint32(p.result())); len(b) >= 24; {
			end := 24 + int(le.Uint32(b[16:]))
			if end > len(b) {
				break
			}
			if le.Uint64(b[8:]) == 0 {
				p.t.Errorf("%s has no inode", b[24:end])
			}
			names, cookie, b = append(names, string(b[24:end])), int(le.Uint64(b)), b[end:]
		}
	}
	return names
}
