package hostapi

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/spell"
)

const maxURL = 16 << 10

// token is the form of a method, and of a header's name.
var token = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")

// request is one exchange, from its head to the end of the response. It is used on the run's goroutine.
type request struct {
	network    *Network
	to         origin
	head       *http.Request
	length     int64 // as its Content-Length header has it, or -1
	timeout    time.Duration
	noRedirect bool
	keepMethod bool // a redirect is followed only with the same method, or as a 303

	exchange
}

// newRequest checks a request against the grant, and touches no network. Its errors, like all
// of a request's, never hold a path, a query or a header's value: each may be a secret.
func newRequest(n *Network, method, address string) (*request, error) {
	r, err := parseRequest(method, address)
	if err != nil {
		return nil, err
	}
	r.network = n
	return r, n.check(r.to)
}

func parseRequest(method, address string) (*request, error) {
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
	to, err := webOriginOf(u)
	if err != nil {
		return nil, failf(codeInvalid, "the URL is not valid: %v", err)
	}
	return &request{to: to, length: -1, head: &http.Request{Method: method, URL: u, Header: http.Header{}}}, nil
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
