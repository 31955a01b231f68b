package wasched

import (
	"bytes"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
)

// Programs forget to close a response's body, or put that off, and net/http lets them. So a
// request is also freed once its body has been read to the end, dropped, or set aside.

// maxSetAside is how much of a body is taken into memory to make room for other requests.
const maxSetAside = 256 << 10

// unread has the download of each open request that has not been set aside, by its handle.
var unread sync.Map

// body is held by the program alone, so the collector can tell when that has dropped it.
type body struct{ *download }

type download struct {
	request *handle
	closed  atomic.Bool
	turn    sync.Mutex // held while the host is read

	mu    sync.Mutex
	ahead bytes.Buffer
	err   error // after ahead
}

func newBody(request *handle) *body {
	b := &body{&download{request: request}}
	if unread.Store(request, b.download); request.id.Load() < 0 {
		unread.Delete(request)
	}
	runtime.AddCleanup(b, (*handle).close, request)
	return b
}

// setAsideUnread begins to take the open bodies into memory, and reports whether there were any.
func setAsideUnread() (some bool) {
	for request, d := range unread.Range {
		unread.Delete(request)
		go d.(*download).setAside()
		some = true
	}
	return some
}

func (d *download) setAside() {
	piece := make([]byte, 16<<10)
	for more := true; more; {
		d.turn.Lock()
		n, err := d.fromHost(piece)
		d.mu.Lock()
		d.ahead.Write(piece[:n])
		more = err == nil && d.ahead.Len() < maxSetAside
		d.mu.Unlock()
		d.turn.Unlock()
	}
}

// fromHost needs the turn. An error, or the end, stays.
func (d *download) fromHost(p []byte) (int, error) {
	n, err := d.request.call(reading, func(id int32) int32 { return hostHTTPRead(id, &p[0], int32(len(p))) })
	if n > 0 {
		return n, nil
	}
	d.request.close()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.err == nil {
		if d.err = err; err == nil {
			d.err = io.EOF
		}
	}
	return 0, d.err
}

// fromMemory returns 0 and no error if the host must be asked.
func (d *download) fromMemory(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ahead.Len() > 0 {
		return d.ahead.Read(p)
	}
	return 0, d.err
}

func (b *body) Read(p []byte) (int, error) {
	defer runtime.KeepAlive(b)
	if b.closed.Load() {
		return 0, errClosed
	}
	if n, err := b.fromMemory(p); n > 0 || err != nil || len(p) == 0 {
		return n, err
	}
	b.turn.Lock()
	defer b.turn.Unlock()
	if n, err := b.fromMemory(p); n > 0 || err != nil {
		return n, err
	}
	return b.fromHost(p)
}

func (b *body) Close() error {
	b.closed.Store(true)
	b.request.close()
	return nil
}
