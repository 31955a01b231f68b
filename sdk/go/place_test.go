package wasched

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestARequestWaitsForAPlaceHoweverLong(t *testing.T) {
	defer func(p, f chan struct{}) { places, front, warned = p, f, false }(places, front)
	synctest.Test(t, func(t *testing.T) {
		host := NewTestHost(t)
		places, front = make(chan struct{}, 1), make(chan struct{}, 1)
		places <- struct{}{}
		results := make(chan error)
		short, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for _, ctx := range []context.Context{short, t.Context(), short} {
			go func() { results <- takePlace(ctx) }()
			synctest.Wait()
		}
		for range 2 {
			if err := <-results; !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("with a deadline: %v", err)
			}
		}
		time.Sleep(time.Hour)
		leavePlace()
		if err := <-results; err != nil || len(places) != 1 || len(host.Logs) != 1 || host.Logs[0].Level != Warn {
			t.Errorf("got %v, %d places taken, and the log %v", err, len(places), host.Logs)
		}
	})
}
