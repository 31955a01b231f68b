package wasched

import (
	"cmp"
	"context"
	"os"
	"syscall"
)

// Socket is a TCP connection to a "tcp://" host of the job's `hosts` grant. It reads, writes and
// takes deadlines as a net.Conn does; for one of those, use the package web.
type Socket struct {
	*os.File
	fd int32
}

// Dial connects to a host, by the name under which it is granted.
func Dial(ctx context.Context, host string, port int) (*Socket, error) {
	fd, err := httpResult(hostTCPBegin(host, int32(min(max(port, 0), 1<<16))))
	if err != nil {
		return nil, err
	}
	s := &Socket{os.NewFile(uintptr(fd), host), int32(fd)}
	if err := s.finish(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// StartTLS has the host do TLS from here on, checked against the name that was dialled.
// If that fails, the socket is closed.
func (s *Socket) StartTLS(ctx context.Context) error {
	if err := s.control(func() error { _, err := httpResult(hostTLSBegin(s.fd)); return err }); err != nil {
		s.Close()
		return err
	}
	return s.finish(ctx)
}

// CloseWrite tells the peer that no more is coming.
func (s *Socket) CloseWrite() error {
	return s.control(func() error { return syscall.Shutdown(int(s.fd), syscall.SHUT_WR) })
}

// control calls f unless the socket is closed, when its number may be another's.
func (s *Socket) control(f func() error) (err error) {
	raw, closed := s.SyscallConn()
	if closed == nil {
		closed = raw.Control(func(uintptr) { err = f() })
	}
	return cmp.Or(closed, err)
}

// finish waits for the connection or the handshake.
func (s *Socket) finish(ctx context.Context) (err error) {
	stop := context.AfterFunc(ctx, func() { s.Close() })
	waited := false
	closed := await(s.File, writing, func() bool {
		if waited {
			_, err = httpResult(hostTCPFinish(s.fd))
		}
		done := waited
		waited = true
		return done
	})
	if !stop() {
		return ctx.Err()
	}
	if err = cmp.Or(closed, err); err != nil {
		s.Close()
	}
	return err
}

// waiterOf sets a request not to wait, and returns the descriptor to wait for instead.
func waiterOf(handle int32) (*os.File, error) {
	fd, err := httpResult(hostHTTPNonblock(handle))
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "request"), nil
}
