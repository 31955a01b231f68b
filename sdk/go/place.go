package wasched

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"
)

// This file queues the requests that the host has no room for yet.

var (
	// places holds a value for each open request.
	places = make(chan struct{}, maxRequests)
	// front is held by the first of the requests that wait for a place.
	front = make(chan struct{}, 1)
	// busy counts the calls that are waiting for the host.
	busy atomic.Int32
	// warned belongs to whoever holds front.
	warned bool
)

// takePlace waits until there is room for one more request.
func takePlace(ctx context.Context) error {
	select {
	case front <- struct{}{}:
		defer func() { <-front }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for patience := 10 * time.Millisecond; ; patience *= 2 {
		select {
		case places <- struct{}{}:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(patience):
		}
		if setAsideUnread() {
			continue
		}
		runtime.GC() // closes the bodies that the program has dropped
		if patience > time.Second && busy.Load() == 0 && !warned {
			warned = true
			Logf(Warn, "a request is waiting, since %d are open and none is being read: close each response's body", cap(places))
		}
	}
}

func leavePlace() { <-places }
