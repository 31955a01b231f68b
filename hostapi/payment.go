package hostapi

import (
	"context"
	"net"
	"net/netip"
	"sync"

	"github.com/wasched/wasched/runtime/descriptor"
)

// Connections pass from run to run, so it is each open request or socket that its run pays a descriptor
// for. The client keeps its sockets within what is paid for, plus [descriptor.Idle].

var errNoDescriptor = failf(codeLimit, "all runs together have too many files and connections open: close some first")

// pay takes a descriptor from a run's account, and reports whether there was one. It needs a refund.
func (c *Client) pay(account *descriptor.Account) bool {
	if !account.Take() {
		return false
	}
	c.unpaid.Add(-1)
	return true
}

func (c *Client) refund(account *descriptor.Account) {
	c.countUnpaid()
	account.Release()
}

// countUnpaid notes one more socket, or one payment less. The transports' own limit on idle
// connections does not hold for HTTP/2.
func (c *Client) countUnpaid() {
	if c.unpaid.Add(1) > int64(descriptor.Idle()) {
		c.Close()
	}
}

// dial opens a socket that is counted until it is closed.
func (c *Client) dial(ctx context.Context, addr netip.AddrPort) (net.Conn, error) {
	c.countUnpaid()
	uncount := sync.OnceFunc(func() { c.unpaid.Add(-1) })
	conn, err := c.options.Dial(ctx, addr)
	if err != nil {
		uncount()
		return nil, err
	}
	return &counted{conn, uncount}, nil
}

type counted struct {
	net.Conn
	uncount func()
}

func (s *counted) Close() error {
	defer s.uncount()
	return s.Conn.Close()
}

// CloseWrite tells the peer that no more is coming, if the connection can do that alone.
func (s *counted) CloseWrite() error {
	if half, ok := s.Conn.(halfCloser); ok {
		return half.CloseWrite()
	}
	return nil
}

type halfCloser interface{ CloseWrite() error }
