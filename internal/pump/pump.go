// Package pump does blocking calls in the background, so that one goroutine can wait for
// many at once. A value of these types belongs to that one goroutine.
package pump

import (
	"io"

	"github.com/wasched/wasched/internal/bell"
)

// Size is the most bytes that a [Reader] or a [Writer] holds.
const Size = 32 << 10

// Task does calls one after the other. Its zero value is idle.
type Task struct{ done chan struct{} }

// Start calls f once the earlier calls have ended, and then rings the bell. What f sets may be read when the task is not busy.
func (t *Task) Start(ended bell.Bell, f func()) {
	earlier, done := *t, make(chan struct{})
	t.done = done
	go func() {
		earlier.Wait()
		f()
		close(done)
		ended.Ring()
	}()
}

// Busy reports whether a call has yet to end.
func (t *Task) Busy() bool {
	if t.done == nil {
		return false
	}
	select {
	case <-t.done:
		return false
	default:
		return true
	}
}

// Wait waits for the calls to end.
func (t *Task) Wait() {
	if t.done != nil {
		<-t.done
	}
}

// Reader reads from a source when it is asked whether it is ready, and never ahead of that.
type Reader struct {
	Task
	Source io.Reader
	Bell   bell.Bell

	buffer, unread []byte
	err            error
}

// Ready reports whether there are bytes, or an error. If not, a read is under way.
func (r *Reader) Ready() bool {
	if r.Busy() {
		return false
	}
	if len(r.unread) > 0 || r.err != nil {
		return true
	}
	if r.buffer == nil {
		r.buffer = make([]byte, Size)
	}
	r.Start(r.Bell, func() {
		n := 0
		for n == 0 && r.err == nil {
			n, r.err = r.Source.Read(r.buffer)
		}
		r.unread = r.buffer[:n]
	})
	return false
}

// Peek is Read that leaves the bytes there.
func (r *Reader) Peek(p []byte) (int, error) {
	if len(r.unread) == 0 {
		return 0, r.err
	}
	return copy(p, r.unread), nil
}

// Read takes what has arrived. The task must not be busy.
func (r *Reader) Read(p []byte) (int, error) {
	n, err := r.Peek(p)
	r.unread = r.unread[n:]
	return n, err
}

// Writer takes a piece at once, and writes it in the background.
type Writer struct {
	Task
	Target io.Writer
	Bell   bell.Bell

	piece []byte
	err   error
}

// Err returns the error of an earlier write. The task must not be busy.
func (w *Writer) Err() error { return w.err }

// Put takes the start of p, unless an earlier write has failed. The task must not be busy.
func (w *Writer) Put(p []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	w.piece = append(w.piece[:0], p[:min(len(p), Size)]...)
	w.Start(w.Bell, func() { _, w.err = w.Target.Write(w.piece) })
	return len(w.piece), nil
}
