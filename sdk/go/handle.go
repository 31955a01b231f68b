package wasched

import (
	"cmp"
	"context"
	"os"
	"sync/atomic"
	"unsafe"
)

// This file lets goroutines wait for the host side by side.

const codeAgain = -6

var errClosed = networkError{"the request is closed", ErrInvalid}

// handle is a request that is open in the host.
type handle struct {
	id     atomic.Int32 // -1 once it is closed: the host may give the number to another
	ctx    context.Context
	waiter *os.File      // ready when the request is
	closed chan struct{} // ends the watch on ctx
}

func open(ctx context.Context, method, url, headers string) (*handle, error) {
	if err := takePlace(ctx); err != nil {
		return nil, err
	}
	id := hostHTTPOpen(method, url, headers)
	if id < 0 {
		defer leavePlace()
		return nil, refusal(id, id)
	}
	h := &handle{ctx: ctx, closed: make(chan struct{})}
	h.id.Store(id)
	var err error
	if h.waiter, err = waiterOf(id); err != nil {
		h.close()
		return nil, err
	}
	if ctx.Done() != nil {
		go func() {
			select {
			case <-ctx.Done():
				h.close()
			case <-h.closed:
			}
		}()
	}
	return h, nil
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
		id := h.id.Load()
		if id < 0 || h.ctx.Err() != nil {
			err = errClosed
			return true
		}
		result := function(id)
		if n = int(result); result < 0 && result != codeAgain {
			err = refusal(id, result)
		}
		return result != codeAgain
	}
	if !try() && await(h.waiter, d, try) != nil {
		err = errClosed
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

// close may be called twice, and while another goroutine waits.
func (h *handle) close() {
	if id := h.id.Swap(-1); id >= 0 {
		hostHTTPClose(id)
		close(h.closed)
		if h.waiter != nil {
			h.waiter.Close()
		}
		unread.Delete(h)
		leavePlace()
	}
}
