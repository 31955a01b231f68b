//go:build !wasip1

package wasched

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"
)

// TestHost stands in for wasched in a native build. A test sets its fields, calls the job's
// code, and reads them. It enforces no grant or quota, and keeps the state of a failed run.
type TestHost struct {
	State map[string]string
	Logs  []Message
	Wakes []string // what was passed to Wake

	Jobs []Job                // what JobInfo and ListJobs know
	Next map[string]time.Time // the answer of NextTime and Wake for each schedule; never, for others

	// Handler answers every HTTP request. If it is nil, requests go over the network, but
	// only to a loopback address, such as an httptest.Server's.
	Handler http.Handler

	// Dial opens every socket. If it is nil, only a loopback address is reached.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// RootCAs are the authorities that StartTLS trusts. Default: the machine's.
	RootCAs *x509.CertPool

	echo    bool
	calls   []*call // by handle; nil once closed
	failure string
}

// Message is one call of [Log].
type Message struct {
	Level Level
	Text  string
}

var (
	hostMu sync.Mutex // guards host and its fields; not held while a request waits
	host   = &TestHost{State: map[string]string{}, echo: true}
)

// NewTestHost puts an empty host in place until the test ends. A program has one host at a
// time, so such tests cannot be parallel.
func NewTestHost(t interface{ Cleanup(func()) }) *TestHost {
	defer lock()()
	previous := host
	t.Cleanup(func() {
		defer lock()()
		host = previous
	})
	host = &TestHost{State: map[string]string{}}
	return host
}

func lock() (unlock func()) {
	hostMu.Lock()
	return hostMu.Unlock
}

const (
	codeNotFound = -1
	codeDenied   = -2
	codeInvalid  = -3
	codeIO       = -5
)

func answer(text string, buf *byte, size int32) int32 {
	if len(text) <= int(size) {
		copy(unsafe.Slice(buf, size), text)
	}
	return int32(len(text))
}

func answerJSON[T Job | []string](value T, buf *byte, size int32) int32 {
	text, err := json.Marshal(value)
	if err != nil {
		return codeIO
	}
	return answer(string(text), buf, size)
}

func hostLog(level int32, text string) {
	defer lock()()
	if host.echo {
		fmt.Fprintln(os.Stderr, text)
		return
	}
	host.Logs = append(host.Logs, Message{Level(level), text})
}

func hostNextTime(schedule string, _ int64) int64 {
	defer lock()()
	return max(host.Next[schedule].UnixMilli(), 0)
}

func hostWake(when string) int64 {
	defer lock()()
	host.Wakes = append(host.Wakes, when)
	return max(host.Next[when].UnixMilli(), 0)
}

func hostJobInfo(name string, buf *byte, size int32) int32 {
	defer lock()()
	for _, job := range host.Jobs {
		if job.Name == name || name == "" && job.Name == Current().Job {
			return answerJSON(job, buf, size)
		}
	}
	return codeNotFound
}

func hostListJobs(buf *byte, size int32) int32 {
	defer lock()()
	var names []string
	for _, job := range host.Jobs {
		names = append(names, job.Name)
	}
	return answerJSON(names, buf, size)
}

func hostKVGet(key string, buf *byte, size int32) int32 {
	defer lock()()
	value, ok := host.State[key]
	if !ok {
		return codeNotFound
	}
	return answer(value, buf, size)
}

func hostKVSet(key, value string) int32 {
	defer lock()()
	host.State[key] = value
	return 0
}

func hostKVDelete(key string) int32 {
	defer lock()()
	if _, ok := host.State[key]; !ok {
		return codeNotFound
	}
	delete(host.State, key)
	return 0
}

func hostKVKeys(buf *byte, size int32) int32 {
	defer lock()()
	return answerJSON(slices.Sorted(maps.Keys(host.State)), buf, size)
}

// call is one HTTP request.
type call struct {
	method, url, headers string
	body                 bytes.Buffer
	client               http.Client
	ctx                  context.Context
	cancel               context.CancelFunc
	response             *http.Response
}

// testTransport is asked again at each redirect, as the grant is.
type testTransport struct{ handler http.Handler }

func (t testTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if t.handler != nil {
		served := r.Clone(r.Context())
		if served.Body == nil {
			served.Body = http.NoBody
		}
		recorder := httptest.NewRecorder()
		t.handler.ServeHTTP(recorder, served)
		return recorder.Result(), nil
	}
	if !isLoopback(r.URL.Hostname()) {
		return nil, fmt.Errorf("%w: outside wasched, set TestHost.Handler or use a loopback address", ErrDenied)
	}
	return http.DefaultTransport.RoundTrip(r)
}

func isLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback()
}

func fail(code int32, err error) int32 {
	defer lock()()
	host.failure = err.Error()
	return code
}

func withCall(handle int32, use func(*call) int32) int32 {
	var c *call
	unlock := lock()
	if handle >= 0 && int(handle) < len(host.calls) {
		c = host.calls[handle]
	}
	unlock()
	if c == nil {
		return fail(codeInvalid, errors.New("the request is closed"))
	}
	return use(c)
}

func hostHTTPOpen(method, url, headers string) int32 {
	defer lock()()
	client := http.Client{Transport: testTransport{host.Handler}}
	ctx, cancel := context.WithCancel(context.Background())
	host.calls = append(host.calls, &call{method: method, url: url, headers: headers, client: client, ctx: ctx, cancel: cancel})
	return int32(len(host.calls) - 1)
}

func hostHTTPTimeout(handle, millis int32) int32 {
	return withCall(handle, func(c *call) int32 {
		c.client.Timeout = time.Duration(millis) * time.Millisecond
		return 0
	})
}

func hostHTTPNoRedirect(handle int32) int32 {
	return withCall(handle, func(c *call) int32 {
		c.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		return 0
	})
}

// waiterOf returns none, since other goroutines run here while a call waits.
func waiterOf(int32) (*os.File, error) { return nil, nil }

func hostHTTPWrite(handle int32, data *byte, size int32) int32 {
	return withCall(handle, func(c *call) int32 {
		c.body.Write(unsafe.Slice(data, size))
		return size
	})
}

func hostHTTPSend(handle int32) int32 {
	return withCall(handle, func(c *call) int32 {
		request, err := http.NewRequestWithContext(c.ctx, c.method, c.url, &c.body)
		if err != nil {
			return fail(codeInvalid, err)
		}
		for name, values := range parseHeader(c.headers) {
			request.Header[http.CanonicalHeaderKey(name)] = values
		}
		if c.response, err = c.client.Do(request); errors.Is(err, ErrDenied) {
			return fail(codeDenied, err)
		} else if err != nil {
			return fail(codeIO, err)
		}
		return int32(c.response.StatusCode)
	})
}

func hostHTTPHeaders(handle int32, buf *byte, size int32) int32 {
	return withCall(handle, func(c *call) int32 {
		var lines strings.Builder
		_ = c.response.Header.Write(&lines) // a Builder takes all
		return answer(lines.String(), buf, size)
	})
}

func hostHTTPRead(handle int32, buf *byte, size int32) int32 {
	return withCall(handle, func(c *call) int32 {
		n, err := io.ReadAtLeast(c.response.Body, unsafe.Slice(buf, size), 1)
		if err != nil && !errors.Is(err, io.EOF) {
			return fail(codeIO, err)
		}
		return int32(n)
	})
}

func hostHTTPClose(handle int32) int32 {
	return withCall(handle, func(c *call) int32 {
		c.cancel()
		defer lock()()
		host.calls[handle] = nil
		return 0
	})
}

func hostHTTPError(buf *byte, size int32) int32 {
	defer lock()()
	return answer(host.failure, buf, size)
}
