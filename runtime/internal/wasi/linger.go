package wasi

import (
	"slices"
	"time"
)

// This file keeps a socket that the guest has closed until what it wrote is safely on its way.
// The socket may still hold some of that. And to close one that has unread input resets the
// connection, which throws away what the system has yet to send.

// lingerTime is how long a peer gets to close its side, or to catch up after it has held up a write.
const lingerTime = time.Second

// lastWrite is what became of the guest's last write to a stream.
type lastWrite uint8

const (
	unwritten lastWrite = iota
	taken
	refused  // with EAGAIN
	answered // the guest has read something since
)

// leaving is a socket that the guest has closed.
type leaving struct {
	Socket
	until time.Duration // of the run's time; never while the guest takes unsent bytes for sent
}

// linger takes over the closing of a descriptor, if that has to wait.
func (s *System) linger(o *opening) bool {
	socket, ok := o.object.(Socket)
	if !ok || o.lastWrite == unwritten || o.lastWrite == answered && socket.CanWrite() {
		return false
	}
	socket.Shutdown(false, true)
	l := leaving{socket, never}
	if o.lastWrite == refused {
		l.until = s.lingerEnd()
	}
	s.closing = append(s.closing, l)
	return true
}

// lingerEnd lets no run that is otherwise in time end as a timeout.
func (s *System) lingerEnd() time.Duration {
	return s.Guest.Elapsed() + min(lingerTime, s.Guest.Left()/2)
}

// closeSent closes the sockets that have lingered enough, and returns how soon the next will have.
func (s *System) closeSent() time.Duration {
	soonest := never
	for i := 0; i < len(s.closing); i++ {
		l := &s.closing[i]
		if l.until == never && l.CanWrite() {
			l.until = s.lingerEnd()
		}
		if left := l.until - s.Guest.Elapsed(); left > 0 && (!l.drained() || !l.CanWrite()) {
			soonest = min(soonest, left)
			continue
		}
		_ = l.Close()
		s.closing = slices.Delete(s.closing, i, i+1)
		i--
	}
	return soonest
}

// drained throws away what has arrived, and reports whether the peer has ended its side.
func (l *leaving) drained() bool {
	waste := make([]byte, 4<<10)
	for l.CanRead() {
		if _, err := l.Read(waste); err != nil {
			return true
		}
	}
	return false
}

// sleep waits for d or for the bell, and sees to the sockets that linger.
func (s *System) sleep(d time.Duration) { s.Guest.Sleep(min(d, s.closeSent()), s.bell) }

// Flush closes the guest's sockets, and waits for those that linger, unless the run is over.
func (s *System) Flush() {
	for fd, o := range s.open {
		if o != nil && o.lastWrite != unwritten {
			_ = s.close(uint32(fd))
		}
	}
	for next := s.closeSent(); len(s.closing) > 0 && s.Guest.Sleep(next, s.bell); {
		next = s.closeSent()
	}
}
