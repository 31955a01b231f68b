//go:build !wasip1

package wasched

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"time"
	"unsafe"
)

// This file makes the requests of a [TestHost].

const maxRequests = math.MaxInt32 // a test host has no quotas

// call is one HTTP request.
type call struct {
	method, url, headers string
	body                 bytes.Buffer
	client               http.Client
	ctx                  context.Context
	cancel               context.CancelFunc
	response             *http.Response
	failure              string
}

// The open requests, guarded by hostMu. One may outlast its test, so no handle is used twice.
var (
	calls      = map[int32]*call{}
	lastHandle int32
)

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
		if err := r.Context().Err(); err != nil { // the handler gave up, which is no answer
			return nil, err
		}
		return recorder.Result(), nil
	}
	if !isLoopback(r.URL.Hostname()) {
		return nil, fmt.Errorf("%w: outside wasched, set TestHost.Handler or use a loopback address", ErrDenied)
	}
	return http.DefaultTransport.RoundTrip(r)
}

func isLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || host == "localhost"
}

func (c *call) fail(code int32, err error) int32 {
	defer lock()()
	c.failure = err.Error()
	return code
}

func reasonOf(handle int32) string {
	defer lock()()
	if c := calls[handle]; c != nil {
		return c.failure
	}
	return errClosed.reason
}

func withCall(handle int32, use func(*call) int32) int32 {
	unlock := lock()
	c := calls[handle]
	unlock()
	if c == nil {
		return codeInvalid
	}
	return use(c)
}

func hostHTTPOpen(method, url, headers string) int32 {
	defer lock()()
	client := http.Client{Transport: testTransport{host.Handler}}
	ctx, cancel := context.WithCancel(context.Background())
	lastHandle++
	calls[lastHandle] = &call{method: method, url: url, headers: headers, client: client, ctx: ctx, cancel: cancel}
	return lastHandle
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
			return c.fail(codeInvalid, err)
		}
		for name, values := range parseHeader(c.headers) {
			request.Header[http.CanonicalHeaderKey(name)] = values
		}
		if c.response, err = c.client.Do(request); errors.Is(err, ErrDenied) {
			return c.fail(codeDenied, err)
		} else if err != nil {
			return c.fail(codeIO, err)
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
			return c.fail(codeIO, err)
		}
		return int32(n)
	})
}

func hostHTTPClose(handle int32) int32 {
	return withCall(handle, func(c *call) int32 {
		c.cancel()
		defer lock()()
		delete(calls, handle)
		return 0
	})
}
