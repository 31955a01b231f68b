package api

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

const (
	socketName = "wasched.sock"
	// maxSocketPath is what every system can bind and dial.
	maxSocketPath = 100
)

// Server serves HTTP until it is closed.
type Server struct {
	http.Server
	log    *slog.Logger
	socket string // to remove; empty for TCP
}

// NewServer returns a server that waits only so long for a slow client.
func NewServer(log *slog.Logger) *Server {
	return &Server{log: log, Server: http.Server{
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: 5 * time.Minute, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug), // strangers can cause these
	}}
}

// Start serves handler on l, in the background.
func (s *Server) Start(l net.Listener, handler http.Handler) {
	s.Handler = handler
	go func() {
		if err := s.Serve(l); !errors.Is(err, http.ErrServerClosed) {
			s.log.Error("no longer listening on "+l.Addr().String(), "error", err)
		}
	}()
}

// ServeSocket serves handler on a Unix socket in the state folder, which only
// its owner can reach. The caller holds the folder's lock, so a socket that is
// there already is a dead daemon's.
func ServeSocket(state string, handler http.Handler, log *slog.Logger) (*Server, error) {
	path := filepath.Join(state, socketName)
	_ = os.Remove(path) // if it stays, binding says so
	l, err := atSocket(state, func(address string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: address, Net: "unix"})
	})
	if err != nil {
		return nil, fmt.Errorf("open the control socket: %w", err)
	}
	l.SetUnlinkOnClose(false) // the address may have been a temporary one
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	s := NewServer(log)
	s.socket = path
	s.Start(l, handler)
	return s, nil
}

// Gone reports whether the server's socket has been deleted, so that commands
// would take its daemon for dead.
func (s *Server) Gone() bool {
	_, err := os.Lstat(s.socket)
	return errors.Is(err, os.ErrNotExist)
}

// Close lets requests in progress finish, briefly.
func (s *Server) Close() {
	if s.socket != "" {
		_ = os.Remove(s.socket) // one that stays is taken for a dead daemon's
	}
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	if s.Shutdown(ctx) != nil {
		s.Server.Close()
	}
}

// atSocket calls f with an address of the state folder's socket. Projects live in
// deeper folders than an address can name; those are reached through a link.
func atSocket[T any](state string, f func(address string) (T, error)) (result T, err error) {
	if address := filepath.Join(state, socketName); len(address) <= maxSocketPath && address[0] != '@' {
		return f(address)
	}
	if state, err = filepath.Abs(state); err != nil {
		return result, err
	}
	temp, err := os.MkdirTemp("", "")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(temp)
	if err := os.Symlink(state, filepath.Join(temp, "s")); err != nil {
		return result, err
	}
	return f(filepath.Join(temp, "s", socketName))
}
