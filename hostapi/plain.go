package hostapi

import (
	"context"
	"io"
	"net/http"
	"slices"

	"github.com/wasched/wasched/runtime/descriptor"
)

// Request is one that the host makes for a job with no guest, by the rules for a guest's. Its
// errors never hold a path, a query or a header's value.
type Request struct {
	Method, URL string
	Headers     [][2]string // each a name and a value
	Body        string
}

// Check says why a request could not be sent on any network, or returns nil.
func (r Request) Check() error {
	_, err := r.prepare()
	return err
}

func (r Request) prepare() (*request, error) {
	req, err := parseRequest(r.Method, r.URL)
	for i := 0; err == nil && i < len(r.Headers); i++ {
		err = req.addHeader(r.Headers[i][0], r.Headers[i][1])
	}
	return req, err
}

// Do sends the request on a network, where its own host counts as granted, and has read take the
// response. It returns the error of either. A 301 or 302 that would make a GET of it is not followed.
func (r Request) Do(ctx context.Context, n Network, read func(status int, body io.Reader) error) error {
	req, err := r.prepare()
	if err != nil {
		return err
	}
	n.Hosts, req.network, req.keepMethod = append(slices.Clip(n.Hosts), Grant{origin: req.to}), &n, true
	var account descriptor.Account
	if !n.Client.pay(&account) {
		return errNoDescriptor
	}
	defer n.Client.refund(&account)
	head := req.head.WithContext(ctx)
	if r.Body != "" {
		setBody(head, []byte(r.Body))
	}
	var resp *http.Response
	if resp, err = req.do(head, &account); err == nil {
		defer resp.Body.Close()
		err = read(resp.StatusCode, resp.Body)
	}
	if err != nil {
		return explain(req.to, err)
	}
	return nil
}
