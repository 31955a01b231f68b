package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"

	wasched "github.com/wasched/wasched/sdk/go"
)

// DialContext connects to a "tcp://" host of the job's `hosts` grant. It is what database
// drivers take in place of a [net.Dialer], and its connection is what smtp.NewClient takes.
func DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	socket, err := dial(ctx, network, address)
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Addr: name(address), Err: err}
	}
	return &conn{socket, name(address)}, nil
}

func dial(ctx context.Context, network, address string) (*wasched.Socket, error) {
	if network != "tcp" && network != "tcp4" && network != "tcp6" {
		return nil, fmt.Errorf("%w: a plugin has only TCP", wasched.ErrInvalid)
	}
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := strconv.Atoi(portText)
	if err != nil {
		return nil, fmt.Errorf("%w: give the port as a number", wasched.ErrInvalid)
	}
	return wasched.Dial(ctx, host, port)
}

// DialTLSContext is [DialContext] and then [StartTLS].
func DialTLSContext(ctx context.Context, network, address string) (net.Conn, error) {
	c, err := DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	if err := StartTLS(ctx, c); err != nil {
		return nil, err
	}
	return c, nil
}

// StartTLS has the host do TLS on a connection from [DialContext], checked against the name that
// was dialled. It is faster than crypto/tls in a plugin, which works too.
func StartTLS(ctx context.Context, c net.Conn) error {
	if c, ok := c.(*conn); ok {
		return c.wrap("tls", c.StartTLS(ctx))
	}
	return fmt.Errorf("%w: the connection is not from DialContext", wasched.ErrInvalid)
}

// LookupHost returns the name itself. A plugin has no resolver, and its grant goes by names:
// give this to a driver that looks a name up before it dials, such as pgx.
func LookupHost(_ context.Context, host string) ([]string, error) { return []string{host}, nil }

// name is an address as it was dialled.
type name string

func (name) Network() string  { return "tcp" }
func (n name) String() string { return string(n) }

// conn gives a socket the addresses and the errors of a [net.Conn].
type conn struct {
	*wasched.Socket
	remote name
}

func (c *conn) LocalAddr() net.Addr  { return &net.TCPAddr{IP: net.IPv4zero} }
func (c *conn) RemoteAddr() net.Addr { return c.remote }
func (c *conn) Close() error         { return c.wrap("close", c.Socket.Close()) }

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Socket.Read(p)
	return n, c.wrap("read", err)
}

func (c *conn) Write(p []byte) (int, error) {
	n, err := c.Socket.Write(p)
	return n, c.wrap("write", err)
}

func (c *conn) wrap(op string, err error) error {
	var ofFile *os.PathError
	var ofTestHost *net.OpError
	switch {
	case err == nil || op == "read" && errors.Is(err, io.EOF):
		return err
	case errors.Is(err, os.ErrClosed):
		err = net.ErrClosed
	case errors.As(err, &ofFile):
		err = ofFile.Err
	case errors.As(err, &ofTestHost):
		err = ofTestHost.Err
	}
	return &net.OpError{Op: op, Net: "tcp", Addr: c.remote, Err: err}
}
