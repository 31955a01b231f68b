package runtime

import (
	"math"
	"time"
)

// The layout of poll_oneoff's arrays.
const (
	subscriptionSize = 48
	eventSize        = 32

	eventClock   = 0
	eventFdWrite = 2 // the last kind

	absoluteTime = 1 // a flag of a clock subscription
)

// pollOneoff is how guests sleep. wazero's version reports timers that are not due, refuses
// absolute times, and sleeps for ever when it is asked only about a write.
//
// A descriptor is always ready, as a file is to poll(2): the read or write that follows
// does any waiting, and reports any error.
func (g *Guest) pollOneoff(params []uint64) errno {
	count := uint64(uint32(params[2]))
	subscriptions, ok := g.memory.view(uint32(params[0]), count*subscriptionSize)
	events, fits := g.memory.view(uint32(params[1]), count*eventSize)
	switch {
	case count == 0:
		return errInval
	case !ok || !fits:
		return errFault
	}
	var clocks [2]uint64
	clocks[clockRealtime], _ = g.clock(clockRealtime)
	clocks[clockMonotonic], _ = g.clock(clockMonotonic)

	// The events are those of the subscriptions with the shortest wait.
	soonest, ready := time.Duration(math.MaxInt64), 0
	for i := range count {
		if i%1024 == 1023 {
			g.Check()
		}
		subscription := [subscriptionSize]byte(subscriptions[i*subscriptionSize:]) // a copy: the arrays may overlap
		wait, err := waitOf(&subscription, clocks)
		if err != success {
			return err
		}
		if wait < soonest {
			soonest, ready = wait, 0
		}
		if wait == soonest {
			event := events[ready*eventSize:][:eventSize]
			clear(event)
			copy(event, subscription[:8]) // the guest's own tag
			event[10] = subscription[8]   // the kind
			ready++
		}
	}
	if soonest > 0 {
		g.sleep(soonest)
	}
	return g.putUint32(params[3], ready)
}

// waitOf returns how long it is until a subscription is ready.
func waitOf(subscription *[subscriptionSize]byte, clocks [2]uint64) (time.Duration, errno) {
	kind := subscription[8]
	id, timeout, flags := le.Uint32(subscription[16:]), le.Uint64(subscription[24:]), le.Uint16(subscription[40:])
	switch {
	case kind > eventFdWrite:
		return 0, errInval
	case kind != eventClock:
		return 0, success
	case id > clockMonotonic || flags > absoluteTime:
		return 0, errInval
	case flags == absoluteTime:
		timeout -= min(timeout, clocks[id])
	}
	return time.Duration(min(timeout, math.MaxInt64)), success
}
