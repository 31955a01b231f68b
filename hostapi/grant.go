package hostapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// Grant is one entry of a job's hosts: a scheme, a host and a port. Grants that mean the same
// are equal. The zero Grant covers nothing.
type Grant struct {
	origin
	below bool // the names below host, and not host itself
}

// origin is where a request goes, in its one spelling.
type origin struct {
	scheme string
	host   string // in lower case, with no final dot or brackets
	port   uint16
}

const tcp = "tcp"

var defaultPorts = map[string]uint16{"http": 80, "https": 443}

// ParseGrant reads "api.example.com" (HTTPS on 443), "*.example.org" (every name below that
// one), "example.com:8443", "http://127.0.0.1:9000" or, for a socket, "tcp://db.internal:5432".
// Its error says what to write instead, and never repeats a password, path or query.
func ParseGrant(text string) (Grant, error) {
	scheme, rest, found := strings.Cut(strings.TrimSpace(text), "://")
	if !found || strings.ContainsAny(scheme, "/?#@") {
		scheme, rest = "https", strings.TrimSpace(text)
	}
	if addr, err := netip.ParseAddr(rest); err == nil && addr.Is6() {
		rest = "[" + rest + "]"
	}
	u, err := url.Parse(scheme + "://" + rest)
	if err != nil {
		return Grant{}, errors.New(`not a host: write it like "api.example.com", "http://127.0.0.1:9000" or "tcp://db.internal:5432"`)
	}
	var g Grant
	if u.Host, g.below = strings.CutPrefix(u.Host, "*."); strings.Contains(u.Host, "*") {
		return Grant{}, fmt.Errorf(`%q is too wide: name each host, or all below one domain as "*.example.org"`, u.Host)
	}
	if g.origin, err = originOf(u); err != nil {
		return Grant{}, err
	}
	switch {
	case g.below && isAddress(g.host):
		return Grant{}, fmt.Errorf("an address has no names below it: write %q", g.origin)
	case u.User != nil:
		return Grant{}, fmt.Errorf("a grant takes no user or password: write %q, and pass those as secrets", g)
	case u.Path != "" && u.Path != "/" || u.RawQuery != "" || u.Fragment != "":
		return Grant{}, fmt.Errorf("a grant covers a whole host, with no path, query or range: write %q", g)
	}
	return g, nil
}

// String returns the shortest text that [ParseGrant] reads as g.
func (g Grant) String() string {
	if g.below {
		g.host = "*." + g.host
	}
	return g.origin.String()
}

func (g Grant) covers(o origin) bool {
	if !g.below {
		return g.origin == o
	}
	return g.scheme == o.scheme && g.port == o.port && strings.HasSuffix(o.host, "."+g.host)
}

// String returns the entry of hosts that grants o.
func (o origin) String() string {
	text := o.host
	if strings.Contains(text, ":") {
		text = "[" + text + "]"
	}
	if o.port != defaultPorts[o.scheme] {
		text += ":" + strconv.Itoa(int(o.port))
	}
	if o.scheme != "https" {
		text = o.scheme + "://" + text
	}
	return text
}

var (
	// A name is ASCII, so that no later conversion can make another name of it.
	hostName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)
	// Some resolvers take "127.1" and "0x7f000001" for addresses. Refusing them also means
	// that no address ends in a name, so no wildcard covers one.
	endsInNumber = regexp.MustCompile(`(?i)(^|\.)(\d+|0x[\da-f]*)$`)
)

const maxHostName = 253

// webOriginOf is originOf for the URL of a request.
func webOriginOf(u *url.URL) (origin, error) {
	if defaultPorts[u.Scheme] == 0 {
		return origin{}, errors.New("only https:// and http:// can be used")
	}
	return originOf(u)
}

// originOf is the only reader of a host, for grants, sockets, requests and redirects alike.
func originOf(u *url.URL) (origin, error) {
	o := origin{scheme: u.Scheme, port: defaultPorts[u.Scheme]}
	if o.port == 0 && o.scheme != tcp {
		return origin{}, errors.New(`only https://, http:// and tcp:// can be used: a database or a mail server is "tcp://host:port"`)
	}
	if o.scheme == tcp && u.Port() == "" {
		return origin{}, errors.New(`a socket needs a port: write it like "tcp://db.internal:5432"`)
	}
	if port := u.Port(); port != "" {
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil || n == 0 {
			return origin{}, fmt.Errorf("the port %s is not from 1 to 65535", clip(port, 20))
		}
		o.port = uint16(n)
	}
	if addr, err := netip.ParseAddr(u.Hostname()); err == nil && addr.Zone() == "" {
		o.host = addr.Unmap().String()
		return o, nil
	}
	name := strings.TrimSuffix(u.Hostname(), ".")
	if len(name) > maxHostName || !hostName.MatchString(name) || endsInNumber.MatchString(name) {
		return origin{}, fmt.Errorf(`%q is not a host: write a name in ASCII, like "api.example.com" or "xn--bcher-kva.example", or a whole IP address`,
			clip(cmp.Or(name, u.Host), 80))
	}
	o.host = strings.ToLower(name)
	return o, nil
}

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}
