package runtime

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func init() {
	childChecks["small-host"] = func(dir string) error {
		hostMemory = func() int64 { return 2 << 20 }
		return Precompile(context.Background(), os.Stdin, dir)
	}
}

func setHostMemory(t *testing.T, size int64) {
	before := hostMemory
	hostMemory = func() int64 { return size }
	t.Cleanup(func() { hostMemory = before })
}

func TestAPluginThatDoesNotFitTheHostIsRefused(t *testing.T) {
	const want = "needs more than 768KiB of memory, which is all that can be spared of the 2MiB"
	wantError(t, ChildGuard(childCommand(t, "small-host", "")...)(t.Context(), fixture(t, "hello")), want)

	setHostMemory(t, 2<<20)
	wantError(t, ChildGuard(childCommand(t, "crash", "")...)(t.Context(), make([]byte, 500<<10)), want) // with no child
}

func TestCompilesTogetherStayWithinTheHostsMemory(t *testing.T) {
	for memory, want := range map[int64]int32{256 << 20: 1, 4 << 30: 1, 6 << 30: 2} {
		setHostMemory(t, memory)
		synctest.Test(t, func(t *testing.T) {
			var children atomic.Int32
			finish := make(chan struct{})
			r := newRuntime(t, Options{Guard: func(context.Context, []byte) error {
				children.Add(1)
				<-finish
				return errors.New("refused")
			}})
			var loads sync.WaitGroup
			for i := range byte(4) {
				loads.Go(func() {
					_, err := r.Load(t.Context(), []byte{i})
					wantError(t, err, "refused")
				})
			}
			synctest.Wait()
			if got := children.Load(); got != want || int64(got)*compileMemoryCap(1) > memory*3/8 {
				t.Errorf("in %d bytes: %d at once with %d each, want %d", memory, got, compileMemoryCap(1), want)
			}
			close(finish)
			loads.Wait()
		})
	}
}
