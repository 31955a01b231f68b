package runtime

import (
	"testing"
	"testing/synctest"
	"time"
)

// The clock of a bubble moves only when the run waits, so a timeout shows that it was held back.
func TestDeepRunsWaitForAPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRuntime(t, Options{})
		deep, early := load(t, r, "deep"), load(t, r, "deep-start")
		for range deepRuns {
			r.deep <- struct{}{}
		}
		wantResult(t, deep.Run(t.Context(), Spec{}), Timeout, "timed out after 1m")
		wantResult(t, early.Run(t.Context(), Spec{}), Timeout, "timed out after 1m")
		if got := deep.Run(t.Context(), Spec{Entry: "shallow"}); got.Status != OK {
			t.Errorf("a busy run with a small stack: got %+v", got)
		}

		time.AfterFunc(time.Second, func() { <-r.deep })
		for _, p := range []*Plugin{deep, early, deep} {
			if got := p.Run(t.Context(), Spec{}); got.Status != OK {
				t.Errorf("with a place free: got %+v", got)
			}
		}
		wantResult(t, deep.Run(t.Context(), Spec{Entry: "endless"}), Failed, "stack overflow")
		if taken := len(r.deep); taken != deepRuns-1 {
			t.Errorf("%d places are taken, want %d", taken, deepRuns-1)
		}
	})
}
