package hostapi

import (
	"bytes"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tetratelabs/wazero/api"

	"github.com/wasched/wasched/internal/spell"
)

// MaxRequests is how many requests a run may have open at once.
const MaxRequests = 16

// networkFunction adapts a function that says why it failed, and keeps that for http_error.
func networkFunction(body func(call) (int, error)) func(call) int64 {
	return func(c call) int64 {
		result, err := body(c)
		c.guest.Check() // a request that ended with the run is not the guest's to handle
		if err != nil {
			c.host.httpError = err.Error()
			return codeOf(err)
		}
		return int64(result)
	}
}

// onHandle adapts a function whose first parameter is a handle.
func onHandle(body func(call, *request) (int, error)) func(call) int64 {
	return networkFunction(func(c call) (int, error) {
		handle, open := int(api.DecodeI32(c.params[0])), c.host.requests
		if handle < 0 || handle >= len(open) || open[handle] == nil {
			return 0, failf(codeInvalid, "%d is not the handle of an open request", handle)
		}
		return body(c, open[handle])
	})
}

// httpOpen is http_open(method, len, url, len, headers, len).
func httpOpen(c call) (int, error) {
	method, address, headers, h := c.span(0), c.span(2), c.span(4), c.host
	if len(headers) > maxHead || len(method) > maxText {
		return 0, failf(codeLimit, "the method or the headers are too long: headers may have %s", spell.FormatSize(maxHead))
	}
	r, err := newRequest(h.Network, string(method), string(address[:min(len(address), maxURL+1)]))
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(headers)) {
		if line = strings.TrimRight(line, "\r\n"); line == "" {
			continue
		}
		name, value, found := strings.Cut(line, ":")
		if !found {
			name = ""
		}
		if err := r.addHeader(name, value); err != nil {
			return 0, err
		}
	}
	if h.requests == nil {
		h.requests = make([]*request, MaxRequests)
	}
	handle := slices.Index(h.requests, nil)
	if handle < 0 {
		return 0, failf(codeLimit, "%d requests are open: close one first", MaxRequests)
	}
	if err := r.open(c.guest); err != nil {
		return 0, err
	}
	h.requests[handle] = r
	return handle, nil
}

// httpTimeout is http_timeout(handle, millis).
func httpTimeout(c call, r *request) (int, error) {
	millis := api.DecodeI32(c.params[1])
	if millis <= 0 || r.written > 0 || r.sent {
		return 0, failf(codeInvalid, "a timeout must be above 0, and be set before the request is written or sent")
	}
	r.timeout = time.Duration(millis) * time.Millisecond
	return 0, nil
}

// httpNoRedirect is http_no_redirect(handle).
func httpNoRedirect(_ call, r *request) (int, error) {
	if r.written > 0 || r.sent {
		return 0, failf(codeInvalid, "redirects must be turned off before the request is written or sent")
	}
	r.noRedirect = true
	return 0, nil
}

// httpNonblock is http_nonblock(handle).
func httpNonblock(c call, r *request) (int, error) {
	if !c.guest.CanOpen() {
		return 0, errTooManyOpen
	}
	r.nonblocking = true
	return c.guest.Open(progress{r}, true), nil
}

// progress is a descriptor that is good only for waiting: it is ready when its request is.
type progress struct{ *request }

func (p progress) CanRead() bool          { return p.closed || p.sent && p.canRead() }
func (p progress) CanWrite() bool         { return p.closed || p.canWrite() }
func (progress) Read([]byte) (int, error) { return 0, syscall.ENOTSUP }
func (progress) Put([]byte) (int, error)  { return 0, syscall.ENOTSUP }
func (progress) Close() error             { return nil }

// httpWrite is http_write(handle, ptr, len).
func httpWrite(c call, r *request) (int, error) {
	p := c.span(1)
	if api.DecodeI32(c.params[2]) < 0 {
		return 0, failf(codeLimit, "one write must be under 2GiB")
	}
	return r.write(p)
}

// httpSend is http_send(handle).
func httpSend(_ call, r *request) (int, error) {
	if err := r.send(); err != nil {
		return 0, err
	}
	return r.resp.StatusCode, nil
}

// httpHeaders is http_headers(handle, buf, cap).
func httpHeaders(c call, r *request) (int, error) {
	buf := c.span(1)
	if err := r.response(); err != nil {
		return 0, err
	}
	var lines bytes.Buffer
	_ = r.resp.Header.Write(&lines) // sorted by name
	answer := bytes.ReplaceAll(bytes.TrimSuffix(lines.Bytes(), []byte("\r\n")), []byte("\r\n"), []byte("\n"))
	return int(reply(buf, answer)), nil
}

// httpURL is http_url(handle, buf, cap).
func httpURL(c call, r *request) (int, error) {
	buf := c.span(1)
	if err := r.response(); err != nil {
		return 0, err
	}
	if r.resp.Request.Response == nil { // no redirect has led to it
		return 0, nil
	}
	return int(reply(buf, []byte(r.resp.Request.URL.String()))), nil
}

// httpRead is http_read(handle, buf, cap).
func httpRead(c call, r *request) (int, error) {
	buf := c.span(1)
	if err := r.response(); err != nil {
		return 0, err
	}
	if len(buf) == 0 {
		return 0, failf(codeInvalid, "a read needs room for at least one byte")
	}
	return r.read(buf)
}

// httpClose is http_close(handle).
func httpClose(c call, r *request) (int, error) {
	r.close()
	c.host.requests[api.DecodeI32(c.params[0])] = nil
	return 0, nil
}

// httpError is http_error(buf, cap).
func httpError(c call) int64 { return reply(c.span(0), []byte(c.host.httpError)) }
