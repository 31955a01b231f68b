package hostapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/wasched/wasched/runtime/descriptor"
)

const (
	// maxHead is the size in bytes of the largest headers, of a request or a response.
	maxHead = 64 << 10
	// dialStagger is the start that one address of a name gets on the next.
	dialStagger = 300 * time.Millisecond
	localhost   = "localhost"
)

// ClientOptions configures a [Client]. The zero value uses the machine's network.
type ClientOptions struct {
	// Resolve returns the addresses of a name. Default: the machine's resolver.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	// Dial opens a TCP connection to an address that has passed every check. Default: [net.Dialer].
	Dial func(ctx context.Context, addr netip.AddrPort) (net.Conn, error)
	// RootCAs are the authorities to trust. Default: the machine's.
	RootCAs *x509.CertPool
}

// Client holds the connections that runs share. It uses no proxy, keeps no cookies, and is
// safe for concurrent use.
type Client struct {
	options ClientOptions

	// Addresses are judged when they are dialled, so a connection is reused only by requests
	// that are judged alike.
	public, anywhere *http.Transport

	unpaid atomic.Int64 // sockets, less the descriptors that runs have paid
}

// NewClient returns a client with no connections. Close it when done.
func NewClient(o ClientOptions) *Client {
	if o.Resolve == nil {
		o.Resolve = func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		}
	}
	if o.Dial == nil {
		o.Dial = func(ctx context.Context, addr netip.AddrPort) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", addr.String())
		}
	}
	c := &Client{options: o}
	c.public, c.anywhere = c.transport(false), c.transport(true)
	return c
}

// Close closes the connections that no run is using.
func (c *Client) Close() {
	c.public.CloseIdleConnections()
	c.anywhere.CloseIdleConnections()
}

// route is what a dial needs to know of the request that caused it.
type route struct {
	to origin
	// net/http lets a dial outlive its request, with which a guest could pile up sockets.
	request context.Context
	account *descriptor.Account
}

type routeKey struct{}

func (c *Client) transport(private bool) *http.Transport {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return c.connect(ctx.Value(routeKey{}).(route), private)
	}
	return &http.Transport{
		DialContext:            dial,
		DialTLSContext:         dial,
		ForceAttemptHTTP2:      true,
		MaxIdleConns:           64,
		IdleConnTimeout:        time.Minute,
		MaxResponseHeaderBytes: maxHead,
		// Without pings, a connection that died unnoticed would take every later run's request.
		HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 1 << 20, SendPingTimeout: 15 * time.Second},
	}
}

func (c *Client) connect(r route, private bool) (net.Conn, error) {
	ctx, to := r.request, r.to
	addrs, err := c.resolve(ctx, to.host)
	if err != nil {
		return nil, err
	}
	if !private {
		first := addrs[0]
		if addrs = slices.DeleteFunc(slices.Clone(addrs), func(a netip.Addr) bool { return !isPublic(a) }); len(addrs) == 0 {
			return nil, failf(codeDenied, "%s resolves to %s, which is not a public address: to allow that, set private_network = true for the job",
				to.host, first.Unmap())
		}
	}
	conn, err := c.dialAny(ctx, r.account, addrs, to.port)
	if err != nil || to.scheme != "https" {
		return conn, err
	}
	secure := c.secure(conn, to, nil, "h2", "http/1.1")
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return secure, nil
}

// secure returns TLS over a connection, checked against the name that was dialled. With nil
// for roots, the client's authorities vouch for it.
func (c *Client) secure(conn net.Conn, to origin, roots *x509.CertPool, protocols ...string) *tls.Conn {
	return tls.Client(conn, &tls.Config{ServerName: to.host, RootCAs: cmp.Or(roots, c.options.RootCAs), NextProtos: protocols})
}

// resolve returns at least one address. A grant of localhost needs no private_network, so no
// resolver has a say in what that means.
func (c *Client) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}, nil
	}
	if host == localhost {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	addrs, err := c.options.Resolve(ctx, host)
	if err == nil && len(addrs) == 0 {
		err = errors.New("the name has no address")
	}
	return addrs, err
}

// dialAny returns the first connection that it gets. An address that stays silent, as one of
// a broken IPv6 route does, holds up the next only briefly, if the run can pay for both.
func (c *Client) dialAny(ctx context.Context, account *descriptor.Account, addrs []netip.Addr, port uint16) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	won, lost := make(chan net.Conn), make(chan error, len(addrs))
	dial := func(addr netip.Addr) {
		conn, err := c.dial(ctx, netip.AddrPortFrom(addr.Unmap(), port))
		if err != nil {
			lost <- err
			return
		}
		select {
		case won <- conn:
		case <-ctx.Done():
			_ = conn.Close()
		}
	}
	var first error
	paid := 1 // by the request
	defer func() {
		for ; paid > 1; paid-- {
			c.refund(account)
		}
	}()
	for started, failed := 0, 0; failed < len(addrs); {
		var next <-chan time.Time
		if started < len(addrs) {
			if started-failed == paid && c.pay(account) {
				paid++
			}
			if started-failed < paid {
				go dial(addrs[started])
				started++
			}
			next = time.After(dialStagger)
		}
		select {
		case conn := <-won:
			return conn, nil
		case err := <-lost:
			first, failed = cmp.Or(first, err), failed+1
		case <-next:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, first
}

// Network is one job's grant of HTTP and sockets.
type Network struct {
	Client  *Client
	Hosts   []Grant
	Private bool // granted names may resolve to addresses that are not public
}

func (n *Network) check(to origin) error {
	if n == nil || n.Client == nil || !slices.ContainsFunc(n.Hosts, func(g Grant) bool { return g.covers(to) }) {
		return failf(codeDenied, "%s is not granted: add %q to the job's hosts", to, to)
	}
	return nil
}

// anywhere reports whether a granted host may have an address that is not public.
func (n *Network) anywhere(to origin) bool {
	return n.Private || to.host == localhost || isAddress(to.host)
}

// gate is the only way to a Client's connections. Each redirect passes it again.
type gate struct {
	*Network
	account *descriptor.Account
}

func (g gate) RoundTrip(req *http.Request) (*http.Response, error) {
	to, err := webOriginOf(req.URL)
	if err == nil {
		err = g.check(to)
	}
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, failf(codeDenied, "a redirect was refused: %v", err) // the first URL passed when it was opened
	}
	transport := g.Client.public
	if g.anywhere(to) {
		transport = g.Client.anywhere
	}
	ctx := req.Context()
	resp, err := transport.RoundTrip(req.WithContext(context.WithValue(ctx, routeKey{}, route{to, ctx, g.account})))
	if err == nil && resp.StatusCode == http.StatusSwitchingProtocols {
		_ = resp.Body.Close() // it is the bare connection, which no deadline would end
		return nil, errors.New("the server switched to another protocol")
	}
	return resp, err
}

const maxRedirects = 10

// harmless are the headers that follow a redirect to another origin. Any other, such as
// X-Api-Key, may be a credential.
var harmless = strings.Fields("Accept Accept-Encoding Accept-Language Content-Encoding Content-Type Range User-Agent")

func redirect(req *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return failf(codeLimit, "more than %d redirects", maxRedirects)
	}
	if via[0].Header.Get("Referer") == "" {
		req.Header.Del("Referer") // net/http's own, which holds the last URL's query
	}
	home, _ := originOf(via[0].URL)
	abroad := func(r *http.Request) bool {
		o, _ := originOf(r.URL)
		return o != home
	}
	if abroad(req) || slices.ContainsFunc(via, abroad) {
		for name := range req.Header {
			if !slices.Contains(harmless, name) {
				delete(req.Header, name)
			}
		}
	}
	return nil
}
