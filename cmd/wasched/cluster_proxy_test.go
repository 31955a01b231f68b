//go:build unix

package main

import (
	"bytes"
	"net"
	"sync"
	"testing"
)

// A proxy is one node's network path to the database, on loopback.
type proxy struct {
	address string

	mu        sync.Mutex
	links     []*link
	cut, mute bool
	healed    chan struct{}
}

type link struct {
	client, server net.Conn
	greeting       []byte // the client's first words, which name the application
	dropped        bool   // for good: both ends hear nothing more, not even of a close
}

func newProxy(t *testing.T, target string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &proxy{address: listener.Addr().String()}
	var links sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		p.reset()
		links.Wait()
	})
	links.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			links.Go(func() { p.serve(t, client, target) })
		}
	})
	return p
}

func (p *proxy) serve(t *testing.T, client net.Conn, target string) {
	p.mu.Lock()
	mute, healed := p.mute, p.healed
	p.mu.Unlock()
	if mute { // as a real connect would, this one goes through once the path is back
		select {
		case <-healed:
		case <-t.Context().Done():
		}
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		client.Close()
		return
	}
	p.mu.Lock()
	l := &link{client: client, server: server, dropped: p.mute}
	if p.links = append(p.links, l); p.cut {
		l.close()
	}
	p.mu.Unlock()
	var back sync.WaitGroup
	back.Go(func() { p.carry(l, server, client) })
	p.carry(l, client, server)
	back.Wait()
}

func (p *proxy) carry(l *link, from, to net.Conn) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		p.mu.Lock()
		if l.greeting == nil && from == l.client && bytes.Contains(buffer[:n], []byte("application_name")) {
			l.greeting = bytes.Clone(buffer[:n])
		}
		dropped := l.dropped
		p.mu.Unlock()
		if !dropped && err == nil {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			if !dropped {
				l.close()
			}
			return
		}
	}
}

func (l *link) close() {
	l.client.Close()
	l.server.Close()
}

// reset closes all connections, and new ones until heal.
func (p *proxy) reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = true
	for _, l := range p.links {
		l.close()
	}
}

// drop silences all connections for good, and holds up new ones until heal.
func (p *proxy) drop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.mute, p.healed = true, make(chan struct{})
	for _, l := range p.links {
		l.dropped = true
	}
}

// The beginnings of the application names of a node's connections.
const (
	leadLink  = "wasched leader"
	poolLinks = "wasched\x00"
)

// dropOnly silences some of the connections.
func (p *proxy) dropOnly(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.links {
		l.dropped = l.dropped || bytes.Contains(l.greeting, []byte("application_name\x00"+name))
	}
}

func (p *proxy) heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.mute {
		close(p.healed)
	}
	p.cut, p.mute = false, false
}
