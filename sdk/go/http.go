package wasched

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"
)

// Header holds the headers of a request or a response.
type Header map[string][]string

// Get returns a header's first value, or "". The name may be in any letter case.
func (h Header) Get(name string) string {
	for key, values := range h {
		if strings.EqualFold(key, name) && len(values) > 0 {
			return values[0]
		}
	}
	return ""
}

// Request is an HTTP request to a host of the job's `hosts` grant.
type Request struct {
	Method  string // GET if empty
	URL     string
	Header  Header
	Body    io.Reader     // nil for none; it streams
	Timeout time.Duration // 0 for the rest of the run's budget
	// NoRedirect has a redirect come back as the response.
	NoRedirect bool
}

// Response is the answer to a [Request], after any redirects.
type Response struct {
	Status int
	Header Header
	Body   io.ReadCloser // it streams; close it, for only 16 requests are open at a time
}

// Send makes the request. A status such as 500 is an answer, not an error. Other goroutines
// run while it waits, which it also does for its turn if 16 requests are open.
func (r Request) Send() (*Response, error) { return r.SendContext(context.Background()) }

// SendContext is [Request.Send] until a context ends, which also breaks off the response's body.
func (r Request) SendContext(ctx context.Context) (*Response, error) {
	var lines strings.Builder
	for name, values := range r.Header {
		for _, value := range values {
			// Either would let the text of one header pass for another.
			if strings.ContainsAny(name, ":\r\n") || strings.ContainsAny(value, "\r\n") {
				return nil, fmt.Errorf("header %.80q: %w", name, ErrInvalid)
			}
			lines.WriteString(name + ": " + value + "\n")
		}
	}
	h, err := open(ctx, cmp.Or(r.Method, "GET"), r.URL, lines.String())
	if err != nil {
		return nil, err
	}
	response, err := h.exchange(r)
	if err != nil {
		h.close()
	}
	return response, err
}

func (h *handle) exchange(r Request) (*Response, error) {
	if r.Timeout > 0 {
		millis := int32(min(max(r.Timeout.Milliseconds(), 1), 1<<31-1))
		if _, err := h.call(writing, func(id int32) int32 { return hostHTTPTimeout(id, millis) }); err != nil {
			return nil, err
		}
	}
	if r.NoRedirect {
		if _, err := h.call(writing, hostHTTPNoRedirect); err != nil {
			return nil, err
		}
	}
	if r.Body != nil {
		if _, err := io.Copy(h, r.Body); err != nil {
			return nil, cmp.Or(h.ctx.Err(), err)
		}
	}
	status, err := h.call(reading, hostHTTPSend)
	if err != nil {
		return nil, err
	}
	lines, err := fetch(func(buf *byte, size int32) int32 { return hostHTTPHeaders(h.id.Load(), buf, size) })
	if err != nil {
		return nil, cmp.Or(h.ctx.Err(), err)
	}
	return &Response{Status: status, Header: parseHeader(string(lines)), Body: newBody(h)}, nil
}

func parseHeader(lines string) Header {
	header := Header{}
	for line := range strings.Lines(lines) {
		if name, value, ok := strings.Cut(line, ":"); ok {
			header[name] = append(header[name], strings.TrimSpace(value))
		}
	}
	return header
}

// networkError is a refusal in the host's own words.
type networkError struct {
	reason string
	kind   error
}

func (e networkError) Error() string { return cmp.Or(e.reason, e.kind.Error()) }
func (e networkError) Unwrap() error { return e.kind }

// refusal returns the error for a negative result of a call on a request or a socket.
func refusal(id, result int32) error { return networkError{reasonOf(id), errorOf(int64(result))} }
