package wasched

import (
	"cmp"
	"context"
	"io"
	"os"
	"sync/atomic"
	"time"
	"unsafe"
)

// This file lets goroutines wait for the host side by side.

const codeAgain = -6

var (
	// places has room for as many requests as the host lets a run have open.
	places = make(chan struct{}, 16)
	// busy counts the calls that are waiting for the host.
	busy atomic.Int32
)

// takePlace waits until fewer requests are open. If none is getting anywhere, they have
// probably been left open for good: then it gives up, and the host says what is wrong.
func takePlace(ctx context.Context) (taken bool) {
	select {
	case places <- struct{}{}:
		return true
	default:
	}
	for {
		select {
		case places <- struct{}{}:
			return true
		case <-ctx.Done():
			return false
		case <-time.After(time.Second):
			if busy.Load() == 0 {
				return false
			}
		}
	}
}

// handle is a request that is open in the host.
type handle struct {
	id     atomic.Int32 // -1 once it is closed: the host may give the number to another
	ctx    context.Context
	placed bool
	waiter *os.File      // ready when the request is
	closed chan struct{} // ends the watch on ctx
	ended  atomic.Bool   // the body has been read, and the caller has yet to close it
}

func open(ctx context.Context, method, url, headers string) (*handle, error) {
	h := &handle{ctx: ctx, placed: takePlace(ctx), closed: make(chan struct{})}
	id, err := -1, ctx.Err()
	if err == nil {
		id, err = httpResult(hostHTTPOpen(method, url, headers))
	}
	if err != nil {
		h.leavePlace()
		return nil, err
	}
	h.id.Store(int32(id))
	if h.waiter, err = waiterOf(int32(id)); err != nil {
		h.Close()
		return nil, err
	}
	if ctx.Done() != nil {
		go func() {
			select {
			case <-ctx.Done():
				h.Close()
			case <-h.closed:
			}
		}()
	}
	return h, nil
}

func (h *handle) leavePlace() {
	if h.placed {
		<-places
	}
}

// direction is what a call waits for a descriptor to be ready for.
type direction bool

const reading, writing direction = false, true

// await calls try, and again each time that the descriptor is ready, until it succeeds.
func await(f *os.File, d direction, try func() bool) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	if d == writing {
		return raw.Write(func(uintptr) bool { return try() })
	}
	return raw.Read(func(uintptr) bool { return try() })
}

// call calls a function of the host until that is ready.
func (h *handle) call(d direction, function func(id int32) int32) (n int, err error) {
	busy.Add(1)
	defer busy.Add(-1)
	try := func() bool {
		result := function(h.id.Load())
		if result != codeAgain {
			n, err = httpResult(result)
		}
		return result != codeAgain
	}
	if !try() && await(h.waiter, d, try) != nil {
		try() // it has been closed, and the host says so
	}
	if err != nil {
		return 0, cmp.Or(h.ctx.Err(), err)
	}
	return n, nil
}

func (h *handle) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		rest := p[written:]
		n, err = h.call(writing, func(id int32) int32 { return hostHTTPWrite(id, unsafe.SliceData(rest), int32(len(rest))) })
		written += n
	}
	return written, err
}

func (h *handle) Read(p []byte) (int, error) {
	if h.ended.Load() {
		return 0, io.EOF
	}
	if len(p) == 0 {
		return 0, nil
	}
	n, err := h.call(reading, func(id int32) int32 { return hostHTTPRead(id, &p[0], int32(len(p))) })
	if n == 0 && err == nil {
		h.Close() // for the programs that forget to
		h.ended.Store(true)
		return 0, io.EOF
	}
	return n, err
}

// Close may be called twice, and while another goroutine waits.
func (h *handle) Close() error {
	h.ended.Store(false)
	if id := h.id.Swap(-1); id >= 0 {
		hostHTTPClose(id)
		close(h.closed)
		if h.waiter != nil {
			h.waiter.Close()
		}
		h.leavePlace()
	}
	return nil
}
