package runtime

import (
	"errors"
	"math"
	"slices"
	"testing"
)

func TestReservedBytesAndLinearMemoryShareTheBudget(t *testing.T) {
	var fits []bool
	var sizes []int
	hook := func(g *Guest) {
		sizes = append(sizes, len(g.memory.bytes())/pageSize)
		fits = append(fits, g.Reserve(5*pageSize))
		g.Unreserve(2 * pageSize)
		fits = append(fits, g.Reserve(2*pageSize), g.Reserve(4*pageSize))
	}
	got := probe(t).Run(withHook(t.Context(), hook), Spec{Entry: "hook_and_grow_all", Memory: 10 * pageSize, Timeout: ample})
	if got.Status != OK || got.PeakMemory != 10*pageSize {
		t.Errorf("got %+v, want ok with a peak of the whole budget", got)
	}
	if !slices.Equal(sizes, []int{2, 5}) || !slices.Equal(fits, []bool{true, true, false, false, true, false}) {
		t.Errorf("the memory had %v pages, and the answers were %v", sizes, fits)
	}
}

func TestPeakMemoryOutlastsUnreserve(t *testing.T) {
	hook := func(g *Guest) {
		g.Reserve(1000)
		g.Unreserve(math.MaxInt64) // more than it holds earns it nothing
		if g.Reserve(pageSize + 1) {
			t.Error("it got more than its budget")
		}
	}
	got := probe(t).Run(withHook(t.Context(), hook), Spec{Entry: "hook", Memory: 3 * pageSize, Timeout: ample})
	if got.Status != OK || got.PeakMemory != 2*pageSize+1000 {
		t.Errorf("got %+v", got)
	}
}

func TestFailingAfterARefusedReserveIsOutOfMemory(t *testing.T) {
	p := probe(t)
	for _, size := range []int64{DefaultMemory, math.MaxInt64, -1} {
		hook := func(g *Guest) {
			if !g.Reserve(size) {
				g.Fail(errors.New("no room for a buffer"))
			}
		}
		wantResult(t, p.Run(withHook(t.Context(), hook), Spec{Entry: "hook", Timeout: ample}), OutOfMemory, "budget of 128MiB (no room for a buffer)")
	}
}

func TestPluginWithNoMemoryCallsFunctionsThatNeedNone(t *testing.T) {
	p := load(t, newRuntime(t, Options{}), "no-memory")
	hook := func(g *Guest) { g.Reserve(100) }
	if got := p.Run(withHook(t.Context(), hook), Spec{Entry: "hook", Timeout: ample}); got.Status != OK || got.PeakMemory != 100 {
		t.Errorf("got %+v", got)
	}
}

func TestImports(t *testing.T) {
	p := probe(t)
	for module, want := range map[string]bool{"test": true, "wasi_snapshot_preview1": true, "wasched": false} {
		if p.Imports(module) != want {
			t.Errorf("Imports(%q) is not %v", module, want)
		}
	}
}
