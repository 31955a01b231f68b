package web

import (
	"crypto/tls"
	"net"
	"net/http"
	"sync"
)

// maxConnections leaves most of even a low limit on open files, 1024, to the jobs.
const maxConnections = 256

// crowd bounds a server's connections. It makes room for a new one rather than
// keep it waiting, or idle clients could lock out a health check.
type crowd struct {
	mu      sync.Mutex
	changes int64
	conns   map[net.Conn]standing
}

// standing says which connection goes first: one without a request, and of those
// the one that has been so the longest.
type standing struct {
	busy  bool
	since int64 // a reading of crowd.changes
}

func (s standing) below(other standing) bool {
	if s.busy != other.busy {
		return other.busy
	}
	return s.since < other.since
}

// track is a [http.Server.ConnState].
func (c *crowd) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, known := c.conns[conn]
	if state == http.StateClosed || state == http.StateHijacked || !known && state != http.StateNew {
		delete(c.conns, conn)
		return
	}
	if !known && len(c.conns) == maxConnections {
		c.evict()
	}
	c.changes++
	c.conns[conn] = standing{busy: state == http.StateActive, since: c.changes}
}

func (c *crowd) evict() {
	var lowest net.Conn
	for conn, s := range c.conns {
		if lowest == nil || s.below(c.conns[lowest]) {
			lowest = conn
		}
	}
	delete(c.conns, lowest)
	if secure, ok := lowest.(*tls.Conn); ok {
		lowest = secure.NetConn() // a goodbye in TLS could wait for the client
	}
	lowest.Close()
}
