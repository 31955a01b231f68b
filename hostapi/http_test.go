package hostapi_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/runtime"
)

// sites are served by HTTP/1.1 and by HTTP/2.
var sites = []string{"http://a.example.com", "https://a.example.com"}

var chunk = strings.Repeat("x", 1<<20)

func TestRedirectsKeepTheBodyButNotCredentials(t *testing.T) {
	n := newNetwork(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusPermanentRedirect)
			return
		}
		get := r.Header.Get
		fmt.Fprintf(w, "%s %d %s %s [%s%s%s%s]", r.Method, r.ContentLength, body, get("Content-Type"),
			get("Authorization"), get("X-Api-Key"), get("Cookie"), get("Referer"))
	})
	play(t, n.host("*.example.com", "http://*.example.com"), func(s script) {
		for to, want := range map[string]string{
			"/same":                     "[ABC]",
			"https://b.example.com":     "[]",
			"http://a.example.com":      "[]",
			"//b.example.com?to=/again": "[]",
			"https://b.example.com?to=https://a.example.com": "[]",
		} {
			code, got := s.fetch("post", "https://a.example.com?to="+to, "Authorization: A\r\nx-api-key:B\nCookie: C\n\nContent-Type: a/b\n", "body")
			if code != 200 || got != "POST 4 body a/b "+want {
				t.Errorf("to %s: got %d %q", to, code, got)
			}
		}
	})
}

func TestBadRequestsAreRefusedBeforeTheNetwork(t *testing.T) {
	n := newNetwork(t, hello)
	const url = "https://a.example.com"
	play(t, n.host(url), func(s script) {
		for _, headers := range []string{"host: b.example.com", "A: b\rC: d", "A: \x00", "secret", " A: b", "A : b",
			"Transfer-Encoding: chunked", "Upgrade: websocket", "Content-Length: -1", "Content-Length: 1", "Content-Length: 3"} {
			if code, why := s.fetch("PUT", url, headers, "ab"); code != -3 || strings.Contains(why, "secret") {
				t.Errorf("%q: got %d %q", headers, code, why)
			}
		}
		s.want(-3, "http_open", "GET / HTTP/1.1", url, "")
		s.want(-3, "http_open", "connect", url, "")
		s.want(-3, "http_open", "GET", url+"/a\r\nB: c", "")
		s.want(-4, "http_open", "GET", url+"/"+chunk, "")
		s.want(-4, "http_open", "GET", url, "A: "+chunk)
	})
	n.wantDialled()
}

func TestHandles(t *testing.T) {
	n := newNetwork(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Date"], w.Header()["X-Twice"] = nil, []string{"1", "2"}
		w.WriteHeader(http.StatusNotFound)
	})
	play(t, n.host(sites...), func(s script) {
		s.want(-3, "http_send", 0)
		for h := range hostapi.MaxRequests {
			s.want(h, "http_open", "", sites[0], "")
		}
		s.want(-4, "http_open", "GET", sites[0], "")
		s.want(0, "http_close", 3)
		s.want(-3, "http_close", 3)
		s.want(-3, "http_close", -1)
		s.want(3, "http_open", "GET", sites[0], "")
		s.want(-3, "http_read", 3, buffer(1))
		s.want(-3, "http_headers", 3, buffer(1))
		s.want(-3, "http_timeout", 3, 0)
		s.want(404, "http_send", 3)
		s.want(404, "http_send", 3)
		s.want(-3, "http_write", 3, "late")
		s.want(-3, "http_timeout", 3, 1)
		s.want(-3, "http_read", 3, buffer(0))
		s.want(0, "http_read", 3, buffer(1))
		s.want(0, "http_read", 3, buffer(1))
		if got := s.text("http_headers", 3); got != "Content-Length: 0\nX-Twice: 1\nX-Twice: 2" {
			t.Errorf("got %q", got)
		}
	})
}

// Each side waits for the other in the middle of its body, which only streaming gets past.
func TestBothBodiesStream(t *testing.T) {
	for _, site := range sites {
		for headers, length := range map[string]int{"": -1, "Content-Length: 3145728": 3 << 20} {
			arriving, read := make(chan struct{}), make(chan struct{})
			n := newNetwork(t, func(w http.ResponseWriter, r *http.Request) {
				close(arriving)
				size, _ := io.Copy(io.Discard, r.Body)
				fmt.Fprint(w, r.ContentLength, size)
				w.(http.Flusher).Flush()
				<-read
				fmt.Fprint(w, ".")
			})
			play(t, n.host(site), func(s script) {
				s.want(0, "http_open", "PUT", site, headers)
				s.want(1, "http_write", 0, "x")
				s.want(len(chunk)-1, "http_write", 0, chunk[1:])
				<-arriving
				s.want(len(chunk), "http_write", 0, chunk)
				s.want(len(chunk), "http_write", 0, chunk)
				s.want(200, "http_send", 0)
				got := s.text("http_read", 0)
				close(read)
				for piece := s.text("http_read", 0); piece != ""; piece = s.text("http_read", 0) {
					got += piece
				}
				if want := fmt.Sprint(length, 3<<20, "."); got != want {
					t.Errorf("%s: got %q, want %q", site, got, want)
				}
			})
		}
	}
}

func TestAnEarlyAnswerEndsAnUpload(t *testing.T) {
	n := newNetwork(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	// Over HTTP/1.1 the server's close races with its answer.
	play(t, n.host(sites[1]), func(s script) {
		s.want(0, "http_open", "PUT", sites[1], "")
		for range 8 {
			s.want(len(chunk), "http_write", 0, chunk)
		}
		s.want(403, "http_send", 0)
	})
}

func TestABrokenBodyIsNeverTakenForAWholeOne(t *testing.T) {
	for _, site := range sites {
		arriving, upload := make(chan struct{}), make(chan error, 1)
		n := newNetwork(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPut {
				close(arriving)
				_, err := io.Copy(io.Discard, r.Body)
				upload <- err
				return
			}
			w.Header().Set("Content-Length", "10")
			w.(http.Flusher).Flush()
		})
		play(t, n.host(site), func(s script) {
			s.want(0, "http_open", "GET", site, "")
			s.want(200, "http_send", 0)
			s.want(-5, "http_read", 0, buffer(10))
			s.want(-5, "http_read", 0, buffer(10))
			s.want(1, "http_open", "PUT", site, "")
			s.want(len(chunk), "http_write", 1, chunk) // and left open
			<-arriving
		})
		if <-upload == nil {
			t.Errorf("%s: the server saw the upload end well", site)
		}
	}
}

// The bubble also proves that no goroutine, and so no dial or connection, outlives the run.
func TestARequestEndsWithItsTimeoutOrTheBudget(t *testing.T) {
	const head = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n"
	for name, c := range map[string]struct{ url, answer, body string }{
		"dial":      {url: "http://a.test:1"},
		"handshake": {url: "https://a.test"},
		"upload":    {url: "http://a.test", body: chunk},
		"head":      {url: "http://a.test"},
		"body":      {url: "http://a.test", answer: head},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := &network{t: t}
				n.client = hostapi.NewClient(hostapi.ClientOptions{
					Resolve: n.resolve,
					Dial: func(ctx context.Context, addr netip.AddrPort) (net.Conn, error) {
						if addr.Port() == 1 {
							<-ctx.Done()
							return nil, ctx.Err()
						}
						near, far := net.Pipe()
						go func() {
							if _, err := far.Read(make([]byte, 4096)); err == nil && c.answer != "" {
								fmt.Fprint(far, c.answer)
							}
						}()
						return near, nil
					},
				})
				defer n.client.Close()
				start := time.Now()
				result := runScript(t.Context(), t, n.host(c.url), runtime.Spec{Timeout: time.Minute}, func(s script) {
					exchange := func(h int) int {
						code := s.do("http_write", h, c.body)
						if code >= 0 {
							code = s.do("http_send", h)
						}
						if code >= 0 {
							code = s.do("http_read", h, buffer(5))
						}
						return code
					}
					s.want(0, "http_open", "PUT", c.url, "")
					s.want(0, "http_timeout", 0, 2000)
					if code, why := exchange(0), s.text("http_error"); code != -5 || !strings.HasSuffix(why, "timed out after 2s") {
						t.Errorf("got %d %q", code, why)
					}
					s.want(1, "http_open", "PUT", c.url, "")
					t.Errorf("the guest went on, with %d", exchange(1))
				})
				if result.Status != runtime.Timeout || time.Since(start) != time.Minute {
					t.Errorf("%s after %v: %v", result.Status, time.Since(start), result.Err)
				}
			})
		})
	}
}
