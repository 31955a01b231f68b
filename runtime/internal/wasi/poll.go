package wasi

import (
	"cmp"
	"math"
	"syscall"
	"time"
)

// The layout of poll_oneoff's arrays.
const (
	subscriptionSize = 48
	eventSize        = 32

	eventClock = 0
	eventRead  = 1
	eventWrite = 2

	absoluteTime = 1 // a flag of a clock's subscription
)

const never = time.Duration(math.MaxInt64)

// pollOneoff is how guests sleep, and wait for several descriptors at once. It is
// poll_oneoff(subscriptions, events, count, result).
func (s *System) pollOneoff(p params) error {
	count := uint64(p.u32(2))
	subscriptions, err := s.view(p.u32(0), count*subscriptionSize)
	events, eventsErr := s.view(p.u32(1), count*eventSize)
	if err := cmp.Or(err, eventsErr); err != nil {
		return err
	}
	if count == 0 {
		return syscall.EINVAL
	}
	defer s.Forget()
	began := s.Guest.Elapsed()
	clocks := [2]uint64{s.clock(clockRealtime), s.clock(clockMonotonic)}
	for waited := time.Duration(0); ; waited = s.Guest.Elapsed() - began {
		soonest, ready := never, 0
		for i := range count {
			if i%1024 == 1023 {
				s.Guest.Check()
			}
			subscription := [subscriptionSize]byte(subscriptions[i*subscriptionSize:]) // a copy: the arrays may overlap
			wait, fault, err := s.waitOf(&subscription, clocks)
			if err != nil {
				return err
			}
			if soonest = min(soonest, wait); wait <= waited {
				putEvent(events[ready*eventSize:][:eventSize], &subscription, fault)
				ready++
			}
		}
		if ready > 0 {
			return s.put32(p.u32(3), ready)
		}
		s.sleep(soonest - waited)
		s.Guest.Check()
	}
}

func putEvent(event []byte, subscription *[subscriptionSize]byte, fault error) {
	clear(event)
	copy(event, subscription[:8]) // the guest's own tag
	le.PutUint16(event[8:], numberOf(fault))
	if event[10] = subscription[8]; event[10] != eventClock && fault == nil {
		event[16] = 1 // how many bytes are ready, at least
	}
}

// waitOf returns how long after the start of the call a subscription is ready, as far as is
// known by now. A fault is that subscription's own, and an error the whole call's.
func (s *System) waitOf(subscription *[subscriptionSize]byte, clocks [2]uint64) (wait time.Duration, fault, err error) {
	kind, id := subscription[8], le.Uint32(subscription[16:])
	timeout, flags := le.Uint64(subscription[24:]), le.Uint16(subscription[40:])
	switch {
	case kind == eventRead || kind == eventWrite:
		o, fault := s.lookup(id)
		if fault == nil && !o.ready(kind) {
			wait = never
		}
		return wait, fault, nil
	case kind != eventClock || id > clockMonotonic || flags > absoluteTime:
		return 0, nil, syscall.EINVAL
	case flags == absoluteTime:
		timeout -= min(timeout, clocks[id])
	}
	return time.Duration(min(timeout, uint64(never))), nil, nil
}

// ready is always true of files and folders, as it is to poll(2).
func (o *opening) ready(kind byte) bool {
	stream, ok := o.object.(Stream)
	switch {
	case !ok:
		return true
	case kind == eventRead:
		return stream.CanRead()
	}
	return stream.CanWrite()
}
