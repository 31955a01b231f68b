//go:build !wasip1

package wasched

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strconv"
)

// testSocket is a socket of a [TestHost].
type testSocket struct {
	net.Conn          // raw, or TLS on that
	raw      net.Conn // never changes, so that it can be closed during a handshake
	config   *tls.Config
}

func connect(ctx context.Context, name string, port int) (stream, error) {
	unlock := lock()
	dial, config := host.Dial, &tls.Config{ServerName: name, RootCAs: host.RootCAs}
	unlock()
	if dial == nil {
		if !isLoopback(name) {
			return nil, networkError{"outside wasched, set TestHost.Dial or use a loopback address", ErrDenied}
		}
		dial = new(net.Dialer).DialContext
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(name, strconv.Itoa(port)))
	if err != nil {
		return nil, asFromHost(ctx, err)
	}
	return &testSocket{conn, conn, config}, nil
}

// asFromHost leaves of an error what a plugin would learn: its text, and its kind.
func asFromHost(ctx context.Context, err error) error {
	kind := ErrIO
	if errors.Is(err, ErrDenied) {
		kind = ErrDenied
	}
	return cmp.Or[error](ctx.Err(), networkError{err.Error(), kind})
}

func (s *testSocket) startTLS(ctx context.Context) error {
	if _, started := s.Conn.(*tls.Conn); started {
		return networkError{"TLS has been started already", ErrInvalid}
	}
	secure := tls.Client(s.raw, s.config)
	if err := secure.HandshakeContext(ctx); err != nil {
		return asFromHost(ctx, err)
	}
	s.Conn = secure
	return nil
}

func (s *testSocket) closeWrite() error {
	if half, ok := s.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

func (s *testSocket) Close() error { return s.raw.Close() }
