package hostapi

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/wasched/wasched/internal/pump"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/runtime"
	"github.com/wasched/wasched/runtime/descriptor"
)

// This file carries out a request. All that could wait goes on in the background, so that a
// guest can have several under way.

// maxHeld is the largest body that is held back until it is whole, so that it goes with a
// Content-Length and can be sent again after a redirect.
const maxHeld = 256 << 10

var errAgain = failf(codeAgain, "the request is not ready: poll its descriptor")

// exchange is how far a request has got.
type exchange struct {
	guest       *runtime.Guest // has paid for the connection
	nonblocking bool
	closed      bool

	held    []byte
	written int64
	pipe    *io.PipeWriter // of a body that outgrew held
	upload  pump.Writer    // to pipe
	sent    bool           // the body has ended

	ctx    context.Context // nil until it starts
	cancel context.CancelFunc

	answer   pump.Task // waits for the response's head, and sets resp or err
	resp     *http.Response
	err      error
	told     bool // the guest has had the status, or the error
	download pump.Reader
}

// open charges the run for a connection. A request that is open must be closed, once.
func (r *request) open(g *runtime.Guest) error {
	if !r.network.Client.pay(g.Descriptors()) {
		return errNoDescriptor
	}
	r.guest = g
	return nil
}

// wait waits until ready, unless the request is set not to.
func (r *request) wait(ready func() bool) error {
	if r.nonblocking && !ready() {
		return errAgain
	}
	r.guest.Await(ready)
	return nil
}

// start begins the exchange, with a body that is whole or, if rest is not nil, goes on there.
func (r *request) start(rest *io.PipeReader) {
	if r.timeout > 0 {
		r.ctx, r.cancel = context.WithTimeoutCause(r.guest.Context(), r.timeout,
			failf(codeIO, "%s: the request timed out after %s", r.to, spell.FormatDuration(r.timeout)))
	} else {
		r.ctx, r.cancel = context.WithCancel(r.guest.Context())
	}
	req, held := r.head.WithContext(r.ctx), r.held
	switch {
	case rest != nil:
		req.Body, req.ContentLength = stream{io.MultiReader(bytes.NewReader(held), rest), rest}, r.length
		context.AfterFunc(r.ctx, func() { rest.CloseWithError(context.Canceled) })
	case len(held) > 0:
		setBody(req, held)
	}
	r.held, r.download.Bell = nil, r.guest.Bell()
	r.answer.Start(r.guest.Bell(), func() {
		resp, err := r.do(req, r.guest.Descriptors())
		if err != nil {
			r.err = r.explain(err)
			return
		}
		r.resp, r.download.Source = resp, resp.Body
		if rest != nil && resp.StatusCode >= http.StatusMultipleChoices {
			_ = rest.Close() // a server that has refused may never read the rest
		}
	})
}

// setBody gives a request a body that can be sent again after a redirect.
func setBody(req *http.Request, body []byte) {
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	req.Body, _ = req.GetBody()
	req.ContentLength = int64(len(body))
}

// do sends req, which is the head with its body, and waits for the head of the response.
func (r *request) do(req *http.Request, account *descriptor.Account) (*http.Response, error) {
	if _, set := req.Header["User-Agent"]; !set {
		req.Header.Set("User-Agent", "wasched")
	}
	client := http.Client{Transport: gate{r.network, account}}
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if r.noRedirect || r.keepMethod && next.Method != via[len(via)-1].Method && next.Response.StatusCode != http.StatusSeeOther {
			return http.ErrUseLastResponse
		}
		return redirect(next, via)
	}
	return client.Do(req)
}

type stream struct {
	io.Reader
	io.Closer
}

func (r *request) answered() bool { return !r.answer.Busy() }

func (r *request) canWrite() bool { return !r.upload.Busy() && (r.upload.Err() == nil || r.answered()) }

// write adds to the body, and keeps no reference to p. It takes less than all only if it is set not to wait.
func (r *request) write(p []byte) (int, error) {
	switch {
	case r.sent:
		return 0, failf(codeInvalid, "the request has been sent: write its body first")
	case r.length >= 0 && r.written+int64(len(p)) > r.length:
		return 0, failf(codeInvalid, "the body is longer than its Content-Length of %d", r.length)
	case r.pipe == nil && r.written+int64(len(p)) <= maxHeld:
		r.held, r.written = append(r.held, p...), r.written+int64(len(p))
		return len(p), nil
	case r.pipe == nil:
		var rest *io.PipeReader
		rest, r.pipe = io.Pipe()
		r.upload.Target, r.upload.Bell = r.pipe, r.guest.Bell()
		r.start(rest)
	}
	taken := 0
	for taken < len(p) {
		if err := r.wait(r.canWrite); err != nil && taken == 0 {
			return 0, err
		} else if err != nil {
			break
		}
		n, err := r.upload.Put(p[taken:])
		if err != nil {
			if r.err != nil {
				return 0, r.err
			}
			// A server may answer without reading it all. Then the rest is dropped, so that the
			// guest gets to see the answer.
			n = len(p) - taken
		}
		taken += n
		r.guest.Check()
	}
	r.written += int64(taken)
	return taken, nil
}

// send ends the body, and waits for the response's head.
func (r *request) send() error {
	switch {
	case r.written < r.length:
		return failf(codeInvalid, "the body has %d bytes, but its Content-Length is %d", r.written, r.length)
	case r.sent:
	case r.pipe != nil:
		r.upload.Start(r.guest.Bell(), func() { _ = r.pipe.Close() })
	default:
		r.start(nil)
	}
	r.sent = true
	err := r.response()
	r.told = !errors.Is(err, errAgain)
	return err
}

// response returns the error that keeps a guest from the response, if there is one.
func (r *request) response() error {
	if !r.sent {
		return failf(codeInvalid, "there is no response yet: send the request first")
	}
	if err := r.wait(r.answered); err != nil {
		return err
	}
	return r.err
}

// canRead reports whether the guest's next step, to send or to read, would not wait.
func (r *request) canRead() bool {
	return r.answered() && (!r.told || r.err != nil || r.download.Ready())
}

// read returns 0 only at the end of the response's body, or with an error. p is not empty.
func (r *request) read(p []byte) (int, error) {
	r.told = true
	if err := r.wait(r.canRead); err != nil {
		return 0, err
	}
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.download.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = r.explain(err)
	}
	return n, r.err
}

// close abandons what is left. A body that has not ended is broken off, never completed.
func (r *request) close() {
	defer r.network.Client.refund(r.guest.Descriptors())
	if r.closed = true; r.ctx == nil {
		return
	}
	r.cancel()
	r.answer.Wait()
	r.upload.Wait()
	r.download.Wait()
	if r.resp != nil {
		_ = r.resp.Body.Close()
	}
}

func (r *request) explain(err error) error {
	if f, ok := errors.AsType[*failure](context.Cause(r.ctx)); ok {
		return f
	}
	return explain(r.to, err)
}

// explain words an error of the network for the guest.
func explain(to origin, err error) error {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	if u, ok := errors.AsType[*url.Error](err); ok {
		err = u.Err
	}
	// What net/http quotes came from the server, which may have echoed the URL.
	text, _, _ := strings.Cut(err.Error(), ` "`)
	return failf(codeIO, "%s: %s", to, spell.Printable(text))
}
