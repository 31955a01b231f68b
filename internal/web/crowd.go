package web

import (
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"sync"
)

// maxConnections leaves most of even a low limit on open files, 1024, to the jobs.
const maxConnections = 256

// crowd bounds a server's connections. It makes room for a new one rather than
// keep it waiting, or idle and slow clients could lock out a health check.
type crowd struct {
	mu    sync.Mutex
	conns []net.Conn // by when they last began or ended a request
}

// track is a [http.Server.ConnState].
func (c *crowd) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.Index(c.conns, conn); i >= 0 {
		c.conns = slices.Delete(c.conns, i, i+1)
	} else if state != http.StateNew {
		return // it has been dropped
	}
	if state == http.StateClosed || state == http.StateHijacked {
		return
	}
	if len(c.conns) == maxConnections {
		drop(c.conns[0])
		c.conns = slices.Delete(c.conns, 0, 1)
	}
	c.conns = append(c.conns, conn)
}

func drop(conn net.Conn) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn() // a goodbye in TLS could wait for the client
	}
	conn.Close()
}
