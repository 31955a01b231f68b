package hostapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/runtime/descriptor"
)

const (
	maxURL = 16 << 10
	// maxHeld is the largest body that is held back until it is whole, so that it goes with a
	// Content-Length and can be sent again after a redirect.
	maxHeld = 256 << 10
)

// token is the form of a method, and of a header's name.
var token = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")

// request is one exchange. It is used on the run's goroutine; another one waits for the
// response's head, and sets resp and err before it closes answered.
type request struct {
	network *Network
	account *descriptor.Account // has paid for its connection
	to      origin
	head    *http.Request
	length  int64 // as its Content-Length header has it, or -1
	timeout time.Duration

	held    []byte
	written int64
	pipe    *io.PipeWriter // of a body that outgrew held
	sent    bool           // the body has ended

	ctx      context.Context // nil until it starts
	cancel   context.CancelFunc
	answered chan struct{}
	resp     *http.Response
	err      error
}

// newRequest checks a request against the grant, and touches no network. Its errors, like all
// of a request's, never hold a path, a query or a header's value: each may be a secret.
func newRequest(n *Network, method, address string) (*request, error) {
	if len(address) > maxURL {
		return nil, failf(codeLimit, "the URL is longer than %s", spell.FormatSize(maxURL))
	}
	method = cmp.Or(strings.ToUpper(method), http.MethodGet)
	if !token.MatchString(method) || method == http.MethodConnect {
		return nil, failf(codeInvalid, "the method must be one word such as GET or POST, and not CONNECT")
	}
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Host == "" {
		return nil, failf(codeInvalid, `the URL is not valid: write it like "https://example.com/path", with %%-escapes for special characters`)
	}
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20") // net/http would send the space
	to, err := originOf(u)
	if err != nil {
		return nil, failf(codeInvalid, "the URL is not valid: %v", err)
	}
	if err := n.check(to); err != nil {
		return nil, err
	}
	return &request{network: n, to: to, length: -1, head: &http.Request{Method: method, URL: u, Header: http.Header{}}}, nil
}

func (r *request) addHeader(name, value string) error {
	if !token.MatchString(name) {
		return failf(codeInvalid, `a header is not of the form "Name: value"`)
	}
	name, value = http.CanonicalHeaderKey(name), strings.Trim(value, " \t")
	if strings.ContainsFunc(value, func(c rune) bool { return c < ' ' && c != '\t' || c == 0x7f }) {
		return failf(codeInvalid, "the value of the header %s holds a line break or another control character", clip(name, 80))
	}
	switch name {
	case "Host", "Transfer-Encoding", "Upgrade", "Trailer":
		return failf(codeInvalid, "a plugin cannot set the header %s: leave it out", name)
	case "Connection", "Keep-Alive", "Proxy-Connection", "Te": // connections are the host's business
	case "Content-Length":
		length, err := strconv.ParseUint(value, 10, 63)
		if err != nil {
			return failf(codeInvalid, "the header Content-Length is not a number of bytes")
		}
		r.length = int64(length)
	default:
		r.head.Header.Add(name, value)
	}
	return nil
}

// open charges the run for a connection. A request that is open must be closed, once.
func (r *request) open(account *descriptor.Account) error {
	if !r.network.Client.pay(account) {
		return failf(codeLimit, "all runs together have too many files and connections open: close some first")
	}
	r.account = account
	return nil
}

// start begins the exchange, with a body that is whole or, if stream is not nil, to come.
func (r *request) start(run context.Context, stream *io.PipeReader) {
	if r.timeout > 0 {
		r.ctx, r.cancel = context.WithTimeoutCause(run, r.timeout,
			failf(codeIO, "%s: the request timed out after %s", r.to, spell.FormatDuration(r.timeout)))
	} else {
		r.ctx, r.cancel = context.WithCancel(run)
	}
	req, held := r.head.WithContext(r.ctx), r.held
	switch {
	case stream != nil:
		req.Body, req.ContentLength = stream, r.length
		context.AfterFunc(r.ctx, func() { stream.CloseWithError(context.Canceled) })
	case len(held) > 0:
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(held)), nil }
		req.Body, _ = req.GetBody()
		req.ContentLength = int64(len(held))
	}
	if _, set := req.Header["User-Agent"]; !set {
		req.Header.Set("User-Agent", "wasched")
	}
	r.held, r.answered = nil, make(chan struct{})
	go func() {
		defer close(r.answered)
		client := http.Client{Transport: gate{r.network, r.account}, CheckRedirect: redirect}
		resp, err := client.Do(req)
		if err != nil {
			r.err = r.explain(err)
			return
		}
		r.resp = resp
		if stream != nil && resp.StatusCode >= http.StatusMultipleChoices {
			_ = stream.Close() // a server that has refused may never read the rest
		}
	}()
}

// write adds to the body, and keeps no reference to p.
func (r *request) write(run context.Context, p []byte) error {
	switch {
	case r.sent:
		return failf(codeInvalid, "the request has been sent: write its body first")
	case r.length >= 0 && r.written+int64(len(p)) > r.length:
		return failf(codeInvalid, "the body is longer than its Content-Length of %d", r.length)
	}
	r.written += int64(len(p))
	if r.pipe == nil {
		if r.written <= maxHeld {
			r.held = append(r.held, p...)
			return nil
		}
		var stream *io.PipeReader
		stream, r.pipe = io.Pipe()
		held := r.held
		r.start(run, stream)
		_, _ = r.pipe.Write(held) // if this fails, so does the next
	}
	if _, err := r.pipe.Write(p); err != nil {
		// A server may answer without reading it all. Then the rest is dropped, so that the
		// guest gets to see the answer.
		<-r.answered
		return r.err
	}
	return nil
}

// send ends the body, and waits for the response's head.
func (r *request) send(run context.Context) error {
	if r.written < r.length {
		return failf(codeInvalid, "the body has %d bytes, but its Content-Length is %d", r.written, r.length)
	}
	if r.pipe != nil {
		_ = r.pipe.Close()
	} else if !r.sent {
		r.start(run, nil)
	}
	r.sent = true
	<-r.answered
	return r.err
}

// response returns the error that keeps a guest from the response, if there is one.
func (r *request) response() error {
	if !r.sent {
		return failf(codeInvalid, "there is no response yet: send the request first")
	}
	return r.err
}

// read returns 0 only at the end of the response's body, or with an error. p is not empty.
func (r *request) read(p []byte) (n int, err error) {
	if r.err != nil {
		return 0, r.err
	}
	for n == 0 && err == nil {
		n, err = r.resp.Body.Read(p)
	}
	if err != nil && err != io.EOF {
		r.err = r.explain(err)
	}
	if n > 0 {
		return n, nil
	}
	return 0, r.err
}

// close abandons what is left. A body that has not ended is broken off, never completed.
func (r *request) close() {
	defer r.network.Client.refund(r.account)
	if r.ctx == nil {
		return
	}
	r.cancel()
	<-r.answered
	if r.resp != nil {
		_ = r.resp.Body.Close()
	}
}

// explain words an error of net/http for the guest.
func (r *request) explain(err error) error {
	if f, ok := errors.AsType[*failure](errors.Join(err, context.Cause(r.ctx))); ok {
		return f
	}
	if u, ok := errors.AsType[*url.Error](err); ok {
		err = u.Err
	}
	// What net/http quotes came from the server, which may have echoed the URL.
	text, _, _ := strings.Cut(err.Error(), ` "`)
	return failf(codeIO, "%s: %s", r.to, spell.Printable(text))
}
