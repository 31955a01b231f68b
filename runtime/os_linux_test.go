package runtime

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func init() { childChecks["interprets"] = interpretsAndSaysSo }

func warnsOfInterpreting(r *Runtime) bool {
	return slices.ContainsFunc(r.Warnings(), func(w string) bool { return strings.Contains(w, "interpreted") })
}

// interpretsAndSaysSo gives up executable memory for good, as MemoryDenyWriteExecute does.
func interpretsAndSaysSo(cacheDir string) error {
	if err := unix.Prctl(unix.PR_SET_MDWE, unix.PR_MDWE_REFUSE_EXEC_GAIN, 0, 0, 0); err != nil {
		return err
	}
	wasm, err := os.ReadFile("testdata/hello.wasm")
	if err != nil {
		return err
	}
	r := New(Options{CacheDir: cacheDir})
	defer r.Close()
	if !warnsOfInterpreting(r) {
		return fmt.Errorf("the warnings are %q", r.Warnings())
	}
	ctx := context.Background()
	p, err := r.Load(ctx, wasm)
	if err != nil {
		return err
	}
	return p.Run(ctx, Spec{Timeout: ample}).Err
}

func TestInterpretingIsAnnouncedAndCachesNothing(t *testing.T) {
	if r := newRuntime(t, Options{}); warnsOfInterpreting(r) {
		t.Errorf("with executable memory: %q", r.Warnings())
	}
	if _, err := unix.PrctlRetInt(unix.PR_GET_MDWE, 0, 0, 0, 0); errors.Is(err, unix.EINVAL) {
		t.Skip("it takes Linux 6.3 to give up executable memory")
	}
	dir := t.TempDir()
	must(t, ChildGuard(childCommand(t, "interprets", dir)...)(t.Context(), nil))
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("the cache holds %v (%v)", left, err)
	}
}
