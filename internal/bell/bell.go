// Package bell tells a loop that there may be work, without ever blocking the teller.
package bell

import (
	"context"
	"time"
)

// Bell is a channel that has something to receive if it was rung since the last time.
type Bell chan struct{}

// New returns a bell that has not been rung.
func New() Bell { return make(Bell, 1) }

// Ring wakes whoever waits, now or next.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// Wait returns at a ring or after the pause, and reports whether ctx goes on.
// On a nil Bell it only sleeps.
func (b Bell) Wait(ctx context.Context, pause time.Duration) bool {
	timer := time.NewTimer(pause)
	defer timer.Stop()
	select {
	case <-b:
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Await returns at a ring, or when ctx ends.
func (b Bell) Await(ctx context.Context) {
	select {
	case <-b:
	case <-ctx.Done():
	}
}
