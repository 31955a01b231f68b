package logging

import (
	"bytes"
	"io"
	"sync"
	"time"

	"github.com/wasched/wasched/internal/bell"
)

const (
	// queueLimit is the number of waiting bytes at which lines are dropped. As many again
	// may be on their way to the reader.
	queueLimit = 4 << 20

	// outputLimit is the same for guests' lines. It is lower so that a noisy guest cannot
	// crowd out the records of runs.
	outputLimit = 3 << 20

	// chunk is about the most given to one Write, so that a slow reader shows progress.
	chunk = 16 << 10
)

// queue holds whole lines for the one goroutine that may block on the reader.
type queue struct {
	out      io.Writer
	wake     bell.Bell     // there is something to write, or the queue was closed
	progress bell.Bell     // a Write has returned
	done     chan struct{} // closed when run returns

	mu      sync.Mutex // never held during a Write to out
	waiting []byte
	dropped int // lines not yet owned up to
	closed  bool
}

func newQueue(out io.Writer) *queue {
	return &queue{
		out:      out,
		wake:     bell.New(),
		progress: bell.New(),
		done:     make(chan struct{}),
	}
}

// admit reports whether there is room for a line, and counts it as dropped if not. It is
// asked before the line is formatted, which makes dropping cheap.
func (q *queue) admit(fromGuest bool) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) >= queueLimit || fromGuest && len(q.waiting) >= outputLimit {
		q.dropped++
		return false
	}
	return !q.closed
}

// Write adds whole lines. It neither blocks nor fails.
func (q *queue) Write(lines []byte) (int, error) {
	q.mu.Lock()
	first := len(q.waiting) == 0
	q.waiting = append(q.waiting, lines...)
	q.mu.Unlock()
	if first {
		q.wake.Ring()
	}
	return len(lines), nil
}

// run writes batches until the queue is closed. It calls report, which is to add a line,
// at the place in the log where lines are missing.
func (q *queue) run(report func(dropped int)) {
	defer close(q.done)
	var batch []byte
	refused := 0 // lines that out answered with an error, as a full disk does
	for closed := false; !closed; {
		<-q.wake
		q.mu.Lock()
		dropped := q.dropped + refused
		q.dropped, closed = 0, q.closed
		q.mu.Unlock()
		if dropped > 0 {
			report(dropped)
		}

		batch = q.take(batch)
		if refused = q.send(batch); refused > 0 && dropped > 0 {
			refused += dropped - 1 // the report was one of them, so its count is still owed
		}
	}
}

// take returns the waiting lines, and keeps spare's space for the next ones.
func (q *queue) take(spare []byte) []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	// The wake-up for these lines is spent. If a report's own were left standing, a broken
	// writer would be retried without end.
	select {
	case <-q.wake:
	default:
	}
	if q.closed || q.dropped > 0 {
		q.wake.Ring()
	}
	batch := q.waiting
	q.waiting = spare[:0]
	return batch
}

// send writes a batch up to the first error, and returns the number of lines left over.
func (q *queue) send(batch []byte) int {
	for len(batch) > 0 {
		end := min(chunk, len(batch)) - 1
		end += bytes.IndexByte(batch[end:], '\n') + 1
		n, err := q.out.Write(batch[:end])
		if err != nil {
			return bytes.Count(batch[n:], []byte{'\n'})
		}
		batch = batch[end:]
		q.progress.Ring()
	}
	return 0
}

func (q *queue) close(wait time.Duration) {
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	q.wake.Ring()
	for {
		select {
		case <-q.progress:
		case <-q.done:
			return
		case <-time.After(wait):
			return
		}
	}
}
