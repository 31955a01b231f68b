package hostapi_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/wasched/wasched/hostapi"
)

// Addresses that exist only in a network's table: no test dials them.
const (
	publicAddr  = "11.0.0.1"
	deadAddr    = "11.0.0.2" // refuses
	silentAddr  = "11.0.0.3" // never answers
	privateAddr = "10.0.0.1"
)

// network is a made-up internet, on which every address leads to the test's own servers:
// port 443 to one with TLS, a port that has a peer to that, and any other to one without TLS.
type network struct {
	t      *testing.T
	client *hostapi.Client
	open   atomic.Int64 // the client's sockets

	tls   *tls.Config
	peers map[uint16]net.Listener

	mu      sync.Mutex
	names   map[string]string // the addresses of names; others have publicAddr
	dialled []string
}

func newNetwork(t *testing.T, handler http.HandlerFunc) *network {
	plain, secure := httptest.NewServer(handler), httptest.NewUnstartedServer(handler)
	secure.EnableHTTP2, secure.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	secure.StartTLS() // as *.example.com
	roots := x509.NewCertPool()
	roots.AddCert(secure.Certificate())

	n := &network{t: t, names: map[string]string{}, tls: secure.TLS, peers: map[uint16]net.Listener{}}
	n.client = hostapi.NewClient(hostapi.ClientOptions{
		RootCAs: roots,
		Resolve: n.resolve,
		Dial: func(ctx context.Context, addr netip.AddrPort) (net.Conn, error) {
			n.mu.Lock()
			n.dialled = append(n.dialled, addr.String())
			n.mu.Unlock()
			server := plain.Listener
			switch {
			case addr.Addr().String() == deadAddr:
				return nil, errors.New("connection refused")
			case addr.Addr().String() == silentAddr:
				<-ctx.Done()
				return nil, ctx.Err()
			case addr.Port() == 443:
				server = secure.Listener
			case n.peers[addr.Port()] != nil:
				server = n.peers[addr.Port()]
			}
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", server.Addr().String())
			if err != nil {
				return nil, err
			}
			n.open.Add(1)
			return countedConn{conn, sync.OnceFunc(func() { n.open.Add(-1) })}, nil
		},
	})
	t.Cleanup(func() {
		n.client.Close()
		plain.Close()
		secure.Close()
	})
	return n
}

type countedConn struct {
	net.Conn
	closed func()
}

func (c countedConn) Close() error {
	c.closed()
	return c.Conn.Close()
}

func (c countedConn) CloseWrite() error { return c.Conn.(*net.TCPConn).CloseWrite() }

func (n *network) resolve(_ context.Context, host string) (addrs []netip.Addr, _ error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	list, ok := n.names[host]
	if !ok {
		list = publicAddr
	}
	for _, text := range strings.Fields(list) {
		addrs = append(addrs, netip.MustParseAddr(text))
	}
	return addrs, nil
}

func (n *network) point(host, addrs string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.names[host] = addrs
}

func (n *network) wantDialled(want ...string) {
	n.t.Helper()
	n.mu.Lock()
	defer n.mu.Unlock()
	if got := slices.Compact(slices.Sorted(slices.Values(n.dialled))); !slices.Equal(got, want) {
		n.t.Errorf("dialled %q, want %q", got, want)
	}
	n.dialled = nil
}

func (n *network) host(grants ...string) *hostapi.Host {
	h := &hostapi.Host{Network: &hostapi.Network{Client: n.client}}
	for _, text := range grants {
		grant, err := hostapi.ParseGrant(text)
		if err != nil {
			n.t.Fatal(err)
		}
		h.Network.Hosts = append(h.Network.Hosts, grant)
	}
	return h
}

// fetch returns a status and the body, or an error's code and its words.
func (s script) fetch(method, url, headers, body string) (int, string) {
	h := s.do("http_open", method, url, headers)
	if h < 0 {
		return h, s.text("http_error")
	}
	defer s.want(0, "http_close", h)
	status := s.do("http_write", h, body)
	if status >= 0 {
		status = s.do("http_send", h)
	}
	if status < 0 {
		return status, s.text("http_error")
	}
	var all strings.Builder
	for piece := s.text("http_read", h); piece != ""; piece = s.text("http_read", h) {
		all.WriteString(piece)
	}
	return status, all.String()
}

// wantGet checks the outcome of a GET. No error may hold the word "secret".
func (s script) wantGet(url string, code int, part string) {
	s.t.Helper()
	if got, text := s.fetch("GET", url, "", ""); got != code || !strings.Contains(text, part) || got < 0 && strings.Contains(text, "secret") {
		s.t.Errorf("%s: got %d %q, want %d with %q", url, got, text, code, part)
	}
}

func hello(w http.ResponseWriter, r *http.Request) {
	if to := r.URL.Query().Get("to"); to != "" {
		w.Header().Set("Location", to)
		w.WriteHeader(http.StatusTemporaryRedirect)
		return
	}
	fmt.Fprint(w, "hello "+r.Host+" "+r.Proto)
}

func TestOnlyGrantedHostsAreDialled(t *testing.T) {
	t.Setenv("HTTP_PROXY", "http://proxy.test:3128")
	t.Setenv("HTTPS_PROXY", "http://proxy.test:3128")
	n := newNetwork(t, hello)
	play(t, &hostapi.Host{}, func(s script) { s.wantGet("https://a.example.com", -2, `add "a.example.com"`) })
	play(t, n.host("a.example.com", "wrong.test", "http://plain.test"), func(s script) {
		s.wantGet("http://me:secret@a.example.com:81/secret?secret", -2, `add "http://a.example.com:81" to the job's hosts`)
		s.wantGet("a.example.com/secret", -3, "https://")
		n.wantDialled()
		s.wantGet("https://a.example.com/?q=two words", 200, "hello a.example.com HTTP/2.0")
		s.wantGet("http://plain.test/?q=two words", 200, "hello plain.test HTTP/1.1")
		s.wantGet("https://wrong.test/secret?secret", -5, "certificate")
		s.wantGet("https://a.example.com/?to=https://b.example.com/secret", -2, `add "b.example.com"`)
		s.wantGet("https://a.example.com/?to=http://a.example.com/secret", -2, `add "http://a.example.com"`)
		s.wantGet("https://a.example.com/?to=file:///secret", -2, "only https://")
		s.wantGet("https://a.example.com/?to=/secret%25zz", -5, "Location")
		s.wantGet("https://a.example.com/?to=%23secret", -4, "10 redirects")
		n.wantDialled(publicAddr+":443", publicAddr+":80")
	})
}

func TestPrivateAddressesNeedTheirGrant(t *testing.T) {
	n := newNetwork(t, hello)
	n.point("in.example.com", "::ffff:"+privateAddr)
	n.point("both.example.com", privateAddr+" "+publicAddr)
	n.point("localhost", publicAddr)
	grants := []string{"*.example.com", "http://*.example.com", "http://localhost:1", "http://10.0.0.2"}

	// This job leaves open connections to the private address in the pool.
	trusted := n.host(grants...)
	trusted.Network.Private = true
	play(t, trusted, func(s script) {
		s.wantGet("https://in.example.com", 200, "hello")
		s.wantGet("http://in.example.com", 200, "hello")
	})
	n.wantDialled(privateAddr+":443", privateAddr+":80")

	play(t, n.host(grants...), func(s script) {
		s.wantGet("https://in.example.com/secret", -2, "private_network = true")
		s.wantGet("http://in.example.com", -2, "resolves to "+privateAddr)
		n.wantDialled()
		s.wantGet("https://both.example.com/?to=http://in.example.com", -2, "private_network")
		n.wantDialled(publicAddr + ":443")

		// A name that has passed once is judged again at its next dial.
		n.point("both.example.com", privateAddr)
		s.wantGet("http://both.example.com", -2, "private_network")
		s.wantGet("http://10.0.0.2", 200, "hello")
		n.wantDialled("10.0.0.2:80")
		s.wantGet("http://localhost:1", 200, "hello")
		n.mu.Lock()
		defer n.mu.Unlock()
		if !slices.Contains(n.dialled, "127.0.0.1:1") && !slices.Contains(n.dialled, "[::1]:1") {
			t.Errorf("localhost was %q", n.dialled)
		}
	})
}

func TestEveryAddressOfANameIsTried(t *testing.T) {
	n := newNetwork(t, hello)
	n.point("last.example.com", silentAddr+" "+deadAddr+" "+publicAddr)
	n.point("dead.example.com", deadAddr+" "+deadAddr)
	n.point("none.example.com", "")
	play(t, n.host("*.example.com"), func(s script) {
		s.wantGet("https://last.example.com", 200, "hello")
		s.wantGet("https://dead.example.com/secret", -5, "dead.example.com: connection refused")
		s.wantGet("https://none.example.com", -5, "no address")
	})
}
