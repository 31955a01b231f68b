package wasched

import (
	"context"
	"io"
	"time"
)

// Socket is a TCP connection to a "tcp://" host of the job's `hosts` grant. It reads, writes and
// takes deadlines as a net.Conn does; for one of those, use the package web. Other goroutines
// run while it waits.
type Socket struct{ stream }

// stream is what a socket is in each kind of build.
type stream interface {
	io.ReadWriteCloser
	SetDeadline(time.Time) error
	SetReadDeadline(time.Time) error
	SetWriteDeadline(time.Time) error
	startTLS(context.Context) error
	closeWrite() error
}

// Dial connects to a host, by the name under which it is granted. The context limits only that.
func Dial(ctx context.Context, host string, port int) (*Socket, error) {
	if port < 1 || port > 65535 {
		return nil, networkError{"a port is a number from 1 to 65535", ErrInvalid}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s, err := connect(ctx, host, port)
	if err != nil {
		return nil, err
	}
	return &Socket{s}, nil
}

// StartTLS has the host do TLS from here on, checked against the name that was dialled.
// If that fails, the socket is closed.
func (s *Socket) StartTLS(ctx context.Context) error {
	err := s.startTLS(ctx)
	if err != nil {
		s.Close()
	}
	return err
}

// CloseWrite tells the peer that no more is coming.
func (s *Socket) CloseWrite() error { return s.closeWrite() }
