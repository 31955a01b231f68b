package wasched_test

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	wasched "github.com/wasched/wasched/sdk/go"
	"github.com/wasched/wasched/sdk/go/web"
)

// bothWays runs a test against a TestHost's Handler, and against a server on loopback.
func bothWays(t *testing.T, handler http.HandlerFunc, test func(t *testing.T, url string)) {
	t.Run("handler", func(t *testing.T) {
		wasched.NewTestHost(t).Handler = handler
		test(t, "https://shop.test")
	})
	t.Run("server", func(t *testing.T) {
		wasched.NewTestHost(t)
		server := httptest.NewServer(handler)
		defer server.Close()
		test(t, server.URL)
	})
}

func TestNoRedirect(t *testing.T) {
	bothWays(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/old" {
			http.Redirect(w, r, "/new", http.StatusFound)
		}
	}, func(t *testing.T, url string) {
		for stay, want := range map[bool]string{false: "200 ", true: "302 /new"} {
			response, err := wasched.Request{URL: url + "/old", NoRedirect: stay}.Send()
			if err != nil {
				t.Fatal(err)
			}
			response.Body.Close()
			if got := fmt.Sprint(response.Status, " ", response.Header.Get("location")); got != want {
				t.Errorf("NoRedirect %v: got %q, want %q", stay, got, want)
			}
		}
		response, err := (&http.Client{Transport: web.Transport{NoRedirect: true}}).Get(url + "/old")
		if err != nil || response.Request.URL.Path != "/new" {
			t.Fatalf("a client that follows for itself got %+v and %v", response, err)
		}
		response.Body.Close()
	})
}

func TestARequestThatIsNotAnswered(t *testing.T) {
	arrived := make(chan struct{}, 1)
	bothWays(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/tell" {
			arrived <- struct{}{}
		}
		<-r.Context().Done()
	}, func(t *testing.T, url string) {
		if _, err := (wasched.Request{URL: url, Timeout: time.Millisecond}).Send(); !errors.Is(err, wasched.ErrIO) {
			t.Errorf("with a timeout: %v", err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			<-arrived
			cancel()
		}()
		for _, when := range []string{"meanwhile", "before"} {
			if _, err := (wasched.Request{URL: url + "/tell"}).SendContext(ctx); !errors.Is(err, context.Canceled) {
				t.Errorf("canceled %s: %v", when, err)
			}
		}
		if len(arrived) > 0 {
			t.Error("a request was sent after its context had ended")
		}
	})
}

func TestAContextBreaksOffBothBodies(t *testing.T) {
	wasched.NewTestHost(t).Handler = http.NotFoundHandler()
	ctx, cancel := context.WithCancel(t.Context())
	response, err := wasched.Request{URL: "https://shop.test"}.SendContext(ctx)
	if err != nil {
		t.Fatal(err)
	}
	endless, source := io.Pipe()
	go func() {
		_, _ = source.Write([]byte("the start"))
		cancel()
	}()
	upload, _ := http.NewRequestWithContext(ctx, http.MethodPut, "https://shop.test", endless)
	if _, err := web.Client.Do(upload); !errors.Is(err, context.Canceled) {
		t.Errorf("the upload: %v", err)
	}
	if _, err := io.ReadAll(response.Body); !errors.Is(err, context.Canceled) {
		t.Errorf("the download: %v", err)
	}
}

func TestRequestsOverlapAndKeepTheirOwnErrors(t *testing.T) {
	const count = 40
	var arrived, requests sync.WaitGroup
	arrived.Add(count)
	wasched.NewTestHost(t).Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		arrived.Done()
		arrived.Wait()
		http.Redirect(w, r, "/%"+r.Host, http.StatusFound) // which does not parse
	})
	for i := range count {
		requests.Go(func() {
			host := fmt.Sprintf("shop%d.test", i)
			if _, err := (wasched.Request{URL: "https://" + host}).Send(); err == nil || !strings.Contains(err.Error(), host) {
				t.Errorf("%s: %v", host, err)
			}
		})
	}
	requests.Wait()
}

func TestARequestMayOutlastItsTestHost(t *testing.T) {
	send := func(t *testing.T) io.ReadCloser {
		wasched.NewTestHost(t).Handler = http.NotFoundHandler()
		response, err := wasched.Request{URL: "https://shop.test"}.Send()
		if err != nil {
			t.Fatal(err)
		}
		return response.Body
	}
	var earlier io.Closer
	t.Run("earlier", func(t *testing.T) { earlier = send(t) })
	later := send(t)
	earlier.Close()
	if _, err := io.ReadAll(later); err != nil {
		t.Error(err)
	}
}

func TestASocketReachesLoopback(t *testing.T) {
	wasched.NewTestHost(t)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if peer, err := listener.Accept(); err == nil {
			_, _ = io.Copy(peer, peer)
			peer.Close()
		}
	}()
	address := listener.Addr().String()
	conn, err := web.DialContext(t.Context(), "tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.SetReadDeadline(time.Now())
	if _, err := conn.Read(make([]byte, 1)); !os.IsTimeout(err) || err.Error() != "read tcp "+address+": i/o timeout" {
		t.Errorf("past the deadline: %v", err)
	}
	_ = conn.SetDeadline(time.Time{})
	fmt.Fprint(conn, "ping")
	shut := conn.(interface{ CloseWrite() error }).CloseWrite()
	echo, err := io.ReadAll(conn)
	if err = errors.Join(shut, err, conn.Close()); string(echo) != "ping" || err != nil {
		t.Errorf("got %q and %v", echo, err)
	}
	if _, err := conn.Write(echo); !errors.Is(err, net.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestDialsThatFail(t *testing.T) {
	host := wasched.NewTestHost(t)
	if _, err := wasched.Dial(t.Context(), "db.test", 5432); !errors.Is(err, wasched.ErrDenied) {
		t.Errorf("with no Dial: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	host.Dial = func(_ context.Context, _, address string) (net.Conn, error) {
		switch address {
		case "denied.test:1":
			return nil, wasched.ErrDenied
		case "silent.test:1":
			cancel()
		}
		return nil, errors.New("no answer")
	}
	for _, c := range []struct {
		network, address string
		want             error
	}{
		{"udp", "db.test:1", wasched.ErrInvalid},
		{"tcp", "db.test:smtp", wasched.ErrInvalid},
		{"tcp", "db.test:65536", wasched.ErrInvalid},
		{"tcp", "db.test:1", wasched.ErrIO},
		{"tcp", "denied.test:1", wasched.ErrDenied},
		{"tcp", "silent.test:1", context.Canceled},
	} {
		if _, err := web.DialContext(ctx, c.network, c.address); !errors.Is(err, c.want) {
			t.Errorf("%s %s: got %v, want %v", c.network, c.address, err, c.want)
		}
	}
}

func TestTLSIsCheckedAgainstTheDialledName(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler()) // its certificate names example.com
	defer server.Close()
	host := wasched.NewTestHost(t)
	host.RootCAs = x509.NewCertPool()
	host.RootCAs.AddCert(server.Certificate())
	host.Dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}
	conn, err := web.DialTLSContext(t.Context(), "tcp", "example.com:443")
	if err != nil {
		t.Fatal(err)
	}
	fmt.Fprint(conn, "GET / HTTP/1.0\r\n\r\n")
	if answer, err := io.ReadAll(conn); !strings.HasPrefix(string(answer), "HTTP/1.0 404") {
		t.Errorf("got %q and %v", answer, err)
	}
	if err := web.StartTLS(t.Context(), conn); !errors.Is(err, wasched.ErrInvalid) {
		t.Errorf("TLS twice: %v", err)
	}

	if conn, err = web.DialContext(t.Context(), "tcp", "other.test:443"); err != nil {
		t.Fatal(err)
	}
	if err := web.StartTLS(t.Context(), conn); !errors.Is(err, wasched.ErrIO) || !strings.Contains(err.Error(), "not other.test") {
		t.Errorf("another name: %v", err)
	}
	if _, err := fmt.Fprint(conn, "secret"); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a write after a failed handshake: %v", err)
	}
}

func TestAContextEndsAHandshake(t *testing.T) {
	ours, theirs := net.Pipe()
	wasched.NewTestHost(t).Dial = func(context.Context, string, string) (net.Conn, error) { return ours, nil }
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = theirs.Read(make([]byte, 1))
		cancel()
	}()
	if _, err := web.DialTLSContext(ctx, "tcp", "db.test:1"); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestTheClientIgnoresTheHeadersThatNetHTTPDoes(t *testing.T) {
	var got http.Header
	wasched.NewTestHost(t).Handler = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { got = r.Header })
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://shop.test", nil)
	request.Header = http.Header{"Host": {"shop.test"}, "Content-Length": {"7"}, "Accept": {"*/*"}}
	if _, err := web.Client.Do(request); err != nil || len(got) != 1 {
		t.Errorf("got %v and %v", got, err)
	}
}
