//go:build !wasip1

package wasched

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strconv"
)

// Socket is a TCP connection to a "tcp://" host of the job's `hosts` grant. It reads, writes and
// takes deadlines as a net.Conn does; for one of those, use the package web.
type Socket struct {
	net.Conn
	host string
}

// Dial connects to a host, by the name under which it is granted.
func Dial(ctx context.Context, name string, port int) (*Socket, error) {
	unlock := lock()
	dial := host.Dial
	unlock()
	if dial == nil && !isLoopback(name) {
		return nil, fmt.Errorf("%w: outside wasched, set TestHost.Dial or use a loopback address", ErrDenied)
	} else if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(name, strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrIO, err)
	}
	return &Socket{conn, name}, nil
}

// StartTLS has the host do TLS from here on, checked against the name that was dialled.
// If that fails, the socket is closed.
func (s *Socket) StartTLS(ctx context.Context) error {
	unlock := lock()
	secure := tls.Client(s.Conn, &tls.Config{ServerName: s.host, RootCAs: host.RootCAs})
	unlock()
	if err := secure.HandshakeContext(ctx); err != nil {
		s.Close()
		return fmt.Errorf("%w: %w", ErrIO, err)
	}
	s.Conn = secure
	return nil
}

// CloseWrite tells the peer that no more is coming.
func (s *Socket) CloseWrite() error {
	if half, ok := s.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}
