package runtime

import (
	"io"
	"net"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wasched/wasched/internal/pump"
)

// pipeEnd is a socket on a pipe with no buffer, so its peer decides how long a write takes.
type pipeEnd struct {
	net.Conn
	in  pump.Reader
	out pump.Writer
}

func (e *pipeEnd) CanRead() bool              { return e.in.Ready() }
func (e *pipeEnd) CanWrite() bool             { return !e.out.Busy() }
func (e *pipeEnd) Read(p []byte) (int, error) { return e.in.Read(p) }
func (e *pipeEnd) Peek(p []byte) (int, error) { return e.in.Peek(p) }
func (e *pipeEnd) Put(p []byte) (int, error)  { return e.out.Put(p) }
func (*pipeEnd) Shutdown(bool, bool)          {}

// dial returns a socket whose peer does its part after a delay.
func (p puppet) dial(nonblocking bool, delay time.Duration, peer func(net.Conn)) int {
	near, far := net.Pipe()
	time.AfterFunc(delay, func() { peer(far) })
	return p.Open(&pipeEnd{near, pump.Reader{Source: near, Bell: p.Bell()}, pump.Writer{Target: near, Bell: p.Bell()}}, nonblocking)
}

func says(pieces ...string) func(net.Conn) {
	return func(c net.Conn) {
		for _, piece := range pieces {
			_, _ = io.WriteString(c, piece)
		}
		c.Close()
	}
}

func TestPollWaitsForTheFirstOfSeveralStreams(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		play(t, nil, func(p puppet) {
			slow, quick := p.dial(true, 3*time.Second, says("slow")), p.dial(true, time.Second, says("quick"))
			p.buffer("?")
			p.want(errAgain, "fd_read", quick, iovecAt, 1, resultAt)
			first := func(subscriptions ...[]byte) (tag byte, at time.Duration) {
				p.Write(textAt, slices.Concat(subscriptions...))
				p.want(success, "poll_oneoff", textAt, bufferAt, len(subscriptions), resultAt)
				return p.Read(bufferAt, 1)[0] * byte(p.result()), time.Since(p.started)
			}
			readable := func(fd int) []byte { return subscription(byte(fd), eventFdRead, uint32(fd), 0, 0) }
			if tag, at := first(readable(slow), readable(quick)); tag != byte(quick) || at != time.Second || p.read(quick, 9) != "quick" {
				t.Errorf("first came %d, after %v", tag, at)
			}
			if tag, at := first(readable(slow), subscription(99, eventClock, clockMonotonic, uint64(time.Second), 0)); tag != 99 || at != 2*time.Second {
				t.Errorf("then came %d, after %v", tag, at)
			}
			if tag, at := first(readable(slow)); tag != byte(slow) || at != 3*time.Second || p.read(slow, 9) != "slow" {
				t.Errorf("last came %d, after %v", tag, at)
			}
		})
	})
}

func TestReceiveCanPeekOrWaitForAll(t *testing.T) {
	play(t, nil, func(p puppet) {
		fd := p.dial(false, 0, says("ab", "cd", "ef"))
		for _, c := range []struct {
			flags int
			want  string
		}{{1, "ab"}, {2, "abcde"}, {2, "f"}, {0, ""}} {
			p.buffer("?????")
			p.want(success, "sock_recv", fd, iovecAt, 1, c.flags, resultAt, resultAt+4)
			if got := string(p.Read(bufferAt, uint32(p.result()))); got != c.want {
				t.Errorf("with the flags %d: got %q, want %q", c.flags, got, c.want)
			}
		}
	})
}

func TestWhatAGuestTakesForSentIsSent(t *testing.T) {
	for name, c := range map[string]struct {
		then   func(p puppet, fd int)
		delay  time.Duration // until the peer reads
		status Status
		got    string
	}{
		"return":              {func(puppet, int) {}, time.Second, OK, "text"},
		"close":               {func(p puppet, fd int) { p.want(success, "fd_close", fd) }, time.Second, OK, "text"},
		"fail":                {func(p puppet, _ int) { p.call("proc_exit", 1) }, time.Second, Failed, "text"},
		"never read":          {func(puppet, int) {}, time.Hour, Timeout, ""},
		"behind for a moment": {func(p puppet, fd int) { p.write(errAgain, fd, "more") }, time.Millisecond, OK, "text"},
		"given up":            {func(p puppet, fd int) { p.write(errAgain, fd, "more") }, time.Hour, OK, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			received := make(chan []byte)
			result := runPuppet(t.Context(), t, nil, func(p puppet) {
				fd := p.dial(true, c.delay, func(peer net.Conn) {
					all, _ := io.ReadAll(peer)
					received <- all
				})
				p.write(success, fd, "text")
				c.then(p, fd)
			})
			if got := <-received; result.Status != c.status || string(got) != c.got {
				t.Errorf("%s: got %+v, and the peer %q", name, result, got)
			}
		})
	}
}
