package hostapi_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/runtime"
)

// serve puts a peer on a port of the network. Its connections are closed when it returns.
func (n *network) serve(port uint16, peer func(net.Conn)) {
	listener, err := new(net.ListenConfig).Listen(n.t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		n.t.Fatal(err)
	}
	n.peers[port] = listener
	var all sync.WaitGroup
	all.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			all.Go(func() {
				defer conn.Close()
				peer(conn)
			})
		}
	})
	n.t.Cleanup(func() {
		listener.Close()
		all.Wait()
	})
}

// startTLS returns a peer that answers one line, if it has an answer, and then echoes in TLS.
func (n *network) startTLS(answer string) func(net.Conn) {
	return func(conn net.Conn) {
		if answer != "" {
			_, _ = bufio.NewReader(conn).ReadString('\n')
			_, _ = io.WriteString(conn, answer)
		}
		secure := tls.Server(conn, n.tls)
		_, _ = io.Copy(secure, secure)
		secure.Close()
	}
}

func (n *network) deaf(net.Conn) { <-n.t.Context().Done() }

func (s script) connect(host string, port int) int {
	s.t.Helper()
	fd := s.do("tcp_connect", host, port)
	if fd < 0 {
		s.t.Fatalf("tcp_connect(%s, %d) = %d: %s", host, port, fd, s.text("http_error"))
	}
	return fd
}

func (s script) send(fd int, text string) error {
	stream := s.guest.Stream(uint32(fd))
	s.guest.Await(stream.CanWrite)
	_, err := stream.Put([]byte(text))
	return err
}

func (s script) wantReceived(fd int, want string) {
	s.t.Helper()
	stream, got := s.guest.Stream(uint32(fd)), make([]byte, len(want))
	s.guest.Await(stream.CanRead)
	if n, err := stream.Read(got); string(got[:n]) != want {
		s.t.Errorf("received %q (%v), want %q", got[:n], err, want)
	}
}

func (s script) wantRefused(code int, part, name string, args ...any) {
	s.t.Helper()
	if got, why := s.do(name, args...), s.text("http_error"); got != code || !strings.Contains(why, part) {
		s.t.Errorf("%s%.40v = %d, %q; want %d with %q", name, args, got, why, code, part)
	}
}

func TestSocketsGoOnlyWhereTheyAreGranted(t *testing.T) {
	n := newNetwork(t, nil)
	n.serve(7, n.deaf)
	n.point("inner.example.com", privateAddr)
	n.point("dead.example.com", deadAddr)
	h := n.host("tcp://*.example.com:7", "api.example.org", "http://api.example.org:7", "tcp://[2600::1]:7")
	play(t, h, func(s script) {
		s.wantRefused(-2, `add "tcp://api.example.org:443"`, "tcp_connect", "api.example.org", 443)
		s.wantRefused(-2, `add "tcp://api.example.org:7"`, "tcp_begin", "api.example.org", 7)
		s.wantRefused(-2, "not granted", "tcp_connect", "db.example.com", 8)
		s.wantRefused(-2, "not granted", "tcp_connect", publicAddr, 7)
		s.wantRefused(-2, "not granted", "http_open", "GET", "http://db.example.com:7", "")
		s.wantRefused(-3, "only https", "http_open", "GET", "tcp://db.example.com:7", "")
		s.wantRefused(-2, "private_network", "tcp_connect", "inner.example.com", 7)
		s.wantRefused(-2, "private_network", "tcp_finish", s.do("tcp_begin", "inner.example.com", 7))
		for _, host := range []string{"", "db.example.com:7", "a@db.example.com", "db.example.com/", strings.Repeat("a.", 9000) + "example.com"} {
			s.wantRefused(-3, "is not a host", "tcp_connect", host, 7)
		}
		for _, port := range []int{0, 65536 + 7, -1} {
			s.wantRefused(-3, "port", "tcp_connect", "db.example.com", port)
		}
		s.wantRefused(-3, "not the descriptor of a socket", "tls_start", 1)
		n.wantDialled()

		s.wantRefused(-5, "tcp://dead.example.com:7: connection refused", "tcp_connect", "dead.example.com", 7)
		s.connect("DB.example.com.", 7)
		s.connect("2600::1", 7)
		n.wantDialled(publicAddr+":7", deadAddr+":7", "[2600::1]:7")
		h.Network.Private = true
		s.connect("inner.example.com", 7)
	})
	play(t, &hostapi.Host{}, func(s script) { s.wantRefused(-2, "not granted", "tcp_connect", "db.example.com", 7) })
	if open := n.open.Load(); open != 0 {
		t.Errorf("%d sockets outlive the run", open)
	}
}

func TestTLSOnASocket(t *testing.T) {
	n := newNetwork(t, nil)
	n.serve(1, n.startTLS(""))
	n.serve(2, n.startTLS("ready\n"))
	n.serve(3, n.startTLS("ready\ninjected\n"))
	play(t, n.host("tcp://db.example.com:1", "tcp://db.example.com:2", "tcp://db.example.com:3", "tcp://db.example.net:1"), func(s script) {
		fromTheStart, later := s.connect("db.example.com", 1), s.connect("db.example.com", 2)
		_ = s.send(later, "STARTTLS\n")
		s.wantReceived(later, "ready\n")
		s.guest.Stream(uint32(later)).CanRead() // as a poll would: it leaves a read under way
		for _, fd := range []int{fromTheStart, later} {
			s.want(0, "tls_start", fd)
			_ = s.send(fd, "secret")
			s.wantReceived(fd, "secret")
			s.wantRefused(-3, "already", "tls_start", fd)
		}

		injected, impostor := s.connect("db.example.com", 3), s.connect("db.example.net", 1)
		_ = s.send(injected, "STARTTLS\n")
		s.wantReceived(injected, "ready\n")
		s.wantRefused(-5, "sent more before TLS began", "tls_start", injected)
		s.wantRefused(-5, "not db.example.net", "tls_start", impostor)
		for _, fd := range []int{injected, impostor} {
			if err := s.send(fd, "secret"); !errors.Is(err, syscall.ENOTCONN) {
				t.Errorf("a write after TLS failed: %v", err)
			}
		}
	})
}

func TestAPeerHoldsARunNoLongerThanItLasts(t *testing.T) {
	n := newNetwork(t, nil)
	n.serve(7, n.deaf)
	n.point("silent.example.com", silentAddr)
	for name, wait := range map[string]func(script){
		"connect":   func(s script) { s.do("tcp_connect", "silent.example.com", 7) },
		"handshake": func(s script) { s.do("tls_start", s.connect("db.example.com", 7)) },
		"read":      func(s script) { s.wantReceived(s.connect("db.example.com", 7), "never") },
		"write": func(s script) {
			for fd := s.connect("db.example.com", 7); ; {
				_ = s.send(fd, strings.Repeat("x", 32<<10))
			}
		},
	} {
		h := n.host("tcp://*.example.com:7")
		if result := runScript(t.Context(), t, h, runtime.Spec{Timeout: 100 * time.Millisecond}, wait); result.Status != runtime.Timeout {
			t.Errorf("%s: got %+v", name, result)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		if result := runScript(ctx, t, h, runtime.Spec{Timeout: time.Hour}, wait); result.Status != runtime.Canceled {
			t.Errorf("%s: got %+v", name, result)
		}
		if cancel(); n.open.Load() != 0 {
			t.Errorf("%s: %d sockets outlive the runs", name, n.open.Load())
		}
	}
}

func TestSocketsCountAsDescriptors(t *testing.T) {
	n := newNetwork(t, nil)
	n.point("silent.example.com", silentAddr)
	play(t, n.host("tcp://silent.example.com:7"), func(s script) {
		opened := 0
		for opened <= runtime.MaxOpenFiles && s.do("tcp_begin", "silent.example.com", 7) >= 0 {
			opened++
		}
		if opened == 0 || opened > runtime.MaxOpenFiles {
			t.Errorf("%d sockets were opened", opened)
		}
		s.wantRefused(-4, "open: close", "tcp_connect", "silent.example.com", 7)
	})
}
