package hostapi

import (
	"context"
	"crypto/x509"
	"io"
	"net"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/tetratelabs/wazero/api"

	"github.com/wasched/wasched/internal/pump"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/runtime"
)

// This file serves TCP sockets, and TLS on them.

const (
	// goodbyeTime is how long a close waits for room to say so in TLS.
	goodbyeTime = 50 * time.Millisecond
	// maxBundle is the size in bytes of the most authorities that a socket can be given.
	maxBundle = 1 << 20
)

var errTooManyOpen = failf(codeLimit, "%d descriptors are open: close one first", runtime.MaxOpenFiles)

// socket implements [runtime.Socket].
type socket struct {
	guest     *runtime.Guest
	client    *Client
	to        origin
	roots     *x509.CertPool // nil for the machine's authorities
	rootsSize int64          // which the run's memory pays for
	ctx       context.Context
	cancel    context.CancelFunc

	setup     pump.Task // connects or shakes hands, and sets what follows
	raw, conn net.Conn  // they differ once TLS has begun
	err       error

	in                  pump.Reader
	out                 pump.Writer
	readShut, writeShut bool
}

// tcpConnect is tcp_connect(host, len, port).
func tcpConnect(c call) (int, error) {
	s, err := dial(c)
	if err != nil {
		return 0, err
	}
	handedOver := false
	defer func() { // also if the run ends meanwhile
		if !handedOver {
			_ = s.Close()
		}
	}()
	if err := s.finish(); err != nil {
		return 0, err
	}
	handedOver = true
	return c.guest.Open(s, false), nil
}

// tcpBegin is tcp_begin(host, len, port).
func tcpBegin(c call) (int, error) {
	s, err := dial(c)
	if err != nil {
		return 0, err
	}
	return c.guest.Open(s, true), nil
}

// onSocket adapts a function whose only parameter is a socket's descriptor.
func onSocket(body func(*socket) error) func(call) int64 {
	return networkFunction(func(c call) (int, error) {
		s, err := c.socket()
		if err != nil {
			return 0, err
		}
		return 0, body(s)
	})
}

// socket returns the one whose descriptor is the first parameter.
func (c call) socket() (*socket, error) {
	s, ok := c.guest.Stream(api.DecodeU32(c.params[0])).(*socket)
	if !ok {
		return nil, failf(codeInvalid, "%d is not the descriptor of a socket", api.DecodeI32(c.params[0]))
	}
	return s, nil
}

// tlsTrust is tls_trust(fd, pem, len).
func tlsTrust(c call) (int, error) {
	s, err := c.socket()
	if err != nil {
		return 0, err
	}
	bundle, roots := c.span(1), x509.NewCertPool()
	switch {
	case len(bundle) > maxBundle:
		return 0, failf(codeLimit, "the authorities are over the limit of %s", spell.FormatSize(maxBundle))
	case !roots.AppendCertsFromPEM(bundle):
		return 0, failf(codeInvalid, "the authorities hold no certificate in PEM")
	case !c.guest.Reserve(int64(len(bundle))):
		return 0, failf(codeLimit, "the job's memory has no room for the authorities")
	}
	c.guest.Unreserve(s.rootsSize)
	s.roots, s.rootsSize = roots, int64(len(bundle))
	return 0, nil
}

// dial checks a host and a port against the grant, and begins to connect. The socket must be closed.
func dial(c call) (*socket, error) {
	name, network := c.span(0), c.host.Network
	host := strings.Trim(string(name[:min(len(name), 2*maxHostName)]), "[]")
	to, err := originOf(&url.URL{Scheme: tcp, Host: net.JoinHostPort(host, strconv.FormatUint(uint64(api.DecodeU32(c.params[2])), 10))})
	if err != nil {
		return nil, failf(codeInvalid, "%v", err)
	}
	if err := network.check(to); err != nil {
		return nil, err
	}
	if !c.guest.CanOpen() {
		return nil, errTooManyOpen
	}
	account := c.guest.Descriptors()
	if !network.Client.pay(account) {
		return nil, errNoDescriptor
	}
	s := &socket{guest: c.guest, client: network.Client, to: to}
	s.ctx, s.cancel = context.WithCancel(c.guest.Context())
	s.in.Bell, s.out.Bell = c.guest.Bell(), c.guest.Bell()
	s.setup.Start(c.guest.Bell(), func() {
		conn, err := s.client.connect(route{to, s.ctx, account}, network.anywhere(to))
		if s.raw = conn; err == nil {
			context.AfterFunc(s.ctx, func() { _ = conn.Close() }) // which ends all that waits on it
		}
		s.use(conn, err)
	})
	return s, nil
}

// use ends a step of the setup.
func (s *socket) use(conn net.Conn, err error) {
	if err != nil {
		s.err = explain(s.to, err)
		return
	}
	s.conn, s.in, s.out.Target = conn, pump.Reader{Source: conn, Bell: s.in.Bell}, conn
}

// finish waits for the connection or the handshake, and returns its error.
func (s *socket) finish() error {
	s.guest.Await(func() bool { return !s.setup.Busy() })
	return s.err
}

func (s *socket) startTLS() error {
	if err := s.beginTLS(); err != nil {
		return err
	}
	return s.finish()
}

// beginTLS begins the handshake, once all that was written in the clear has gone.
func (s *socket) beginTLS() error {
	if err := s.finish(); err != nil {
		return err
	}
	if s.conn != s.raw || s.writeShut {
		return failf(codeInvalid, "%s: TLS has been started already, or the socket is shut down", s.to)
	}
	_ = s.raw.SetReadDeadline(time.Unix(1, 0)) // ends a read that a poll has left under way
	s.in.Wait()
	_ = s.raw.SetReadDeadline(time.Time{})
	if early, _ := s.in.Peek(make([]byte, 1)); early > 0 {
		// The guest would take them for protected, though anybody on the way could have sent them.
		s.err = failf(codeIO, "%s: the server sent more before TLS began: read its whole answer first", s.to)
		return s.err
	}
	written, roots := s.out.Task, s.roots
	s.setup.Start(s.in.Bell, func() {
		written.Wait()
		secure := s.client.secure(s.raw, s.to, roots)
		s.use(secure, secure.HandshakeContext(s.ctx))
	})
	return nil
}

// CanRead implements [runtime.Stream].
func (s *socket) CanRead() bool {
	return !s.setup.Busy() && (s.err != nil || s.readShut || s.in.Ready())
}

// CanWrite implements [runtime.Stream].
func (s *socket) CanWrite() bool { return !s.setup.Busy() && !s.out.Busy() }

// Read implements [runtime.Stream].
func (s *socket) Read(p []byte) (int, error) { return s.take(s.in.Read, p) }

// Peek implements [runtime.Socket].
func (s *socket) Peek(p []byte) (int, error) { return s.take(s.in.Peek, p) }

func (s *socket) take(read func([]byte) (int, error), p []byte) (int, error) {
	switch {
	case s.err != nil:
		return 0, syscall.ENOTCONN
	case s.readShut:
		return 0, io.EOF
	}
	return read(p)
}

// Put implements [runtime.Stream].
func (s *socket) Put(p []byte) (int, error) {
	switch {
	case s.err != nil: // after a failed handshake, above all, nothing goes out in the clear
		return 0, syscall.ENOTCONN
	case s.writeShut:
		return 0, syscall.EPIPE
	}
	return s.out.Put(p)
}

// Shutdown implements [runtime.Socket].
func (s *socket) Shutdown(read, write bool) {
	if s.readShut = s.readShut || read; !write || s.writeShut {
		return
	}
	s.writeShut = true
	setup := s.setup
	s.out.Start(s.guest.Bell(), func() {
		setup.Wait()
		if half, ok := s.conn.(halfCloser); ok {
			_ = half.CloseWrite() // the next read tells of a broken connection
		}
	})
}

// Close implements [runtime.Stream].
func (s *socket) Close() error {
	defer s.client.refund(s.guest.Descriptors())
	s.guest.Unreserve(s.rootsSize)
	if !s.setup.Busy() && s.conn != s.raw && s.err == nil {
		giveUp := time.AfterFunc(goodbyeTime, s.cancel)
		_ = s.conn.Close()
		giveUp.Stop()
	}
	s.cancel()
	s.setup.Wait()
	if s.raw != nil {
		_ = s.raw.Close()
	}
	s.in.Wait()
	s.out.Wait()
	return nil
}
