package runtime

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const childFlag = "-guard-child"

// childChecks are the modes of a child that only some systems have.
var childChecks = map[string]func(dir string) error{}

// guardChild is the main of the test binary when it is run as a guard's child.
func guardChild(mode, dir string) int {
	var err error
	switch mode {
	case "compile":
		err = Precompile(context.Background(), os.Stdin, dir)
	case "tiny-cap":
		wasm, _ := io.ReadAll(os.Stdin)
		err = precompile(context.Background(), wasm, &cache{dir: dir}, 1<<20)
	case "crash":
		fmt.Fprint(os.Stderr, "fatal error: out of memory\n", strings.Repeat("goroutine 1\n", 100_000))
		return 2
	case "killed":
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		time.Sleep(time.Hour)
	case "hang":
		time.Sleep(time.Hour)
	default:
		err = childChecks[mode](dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "wasched:", err)
		return 1
	}
	return 0
}

func childCommand(t *testing.T, mode, dir string) []string {
	self, err := os.Executable()
	must(t, err)
	return []string{self, childFlag, mode, dir}
}

func TestGuardCompilesIntoTheCache(t *testing.T) {
	dir := t.TempDir()
	var childs os.FileInfo
	r := newRuntime(t, Options{CacheDir: dir, Guard: func(ctx context.Context, wasm []byte) (err error) {
		must(t, ChildGuard(childCommand(t, "compile", dir)...)(ctx, wasm))
		childs, err = os.Stat(codeFile(t, dir))
		return err
	}})
	wantHello(t, load(t, r, "hello"))
	if used, err := os.Stat(codeFile(t, dir)); err != nil || !os.SameFile(childs, used) {
		t.Errorf("the parent compiled it again (%v)", err)
	}
}

func TestGuardPassesOnARefusalAsItIs(t *testing.T) {
	guard := ChildGuard(childCommand(t, "compile", "")...)
	for _, wasm := range [][]byte{nil, illTyped, fixture(t, "guests/large-table")} {
		_, want := newRuntime(t, Options{}).Load(t.Context(), wasm)
		if got := guard(t.Context(), wasm); got == nil || want == nil || got.Error() != want.Error() {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestGuardOutlivesItsChild(t *testing.T) {
	dir := t.TempDir()
	for want, argv := range map[string][]string{
		"needs more than 1MiB of memory":                    childCommand(t, "tiny-cap", dir),
		"the compiler crashed (fatal error: out of memory)": childCommand(t, "crash", dir),
		"the compiler crashed (":                            childCommand(t, "killed", dir),
		"cannot start the compiler":                         {filepath.Join(dir, "missing")},
		"the guard has no command":                          nil,
	} {
		r := newRuntime(t, Options{CacheDir: t.TempDir(), Guard: ChildGuard(argv...)})
		_, err := r.Load(t.Context(), fixture(t, "hello"))
		wantError(t, err, want)
	}
}

func TestGuardKillsASlowChild(t *testing.T) {
	argv := childCommand(t, "hang", "")
	wantError(t, runChild(t.Context(), argv, nil, 50*time.Millisecond), "took more than 50ms")

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := ChildGuard(argv...)(ctx, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
}
