// Package pgtest runs a real PostgreSQL on loopback, for tests and benchmarks.
package pgtest

import (
	"errors"
	"os"
	"testing"
)

// Start returns a server that lasts as long as the test. Without PostgreSQL it
// skips the test, or fails it if WASCHED_TEST_ALL=1.
func Start(t testing.TB, options ...Option) *Server {
	t.Helper()
	s, err := New(options...)
	Require(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// Require treats an error of [New] as [Start] does, for tests that share a server.
func Require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrNotInstalled) && os.Getenv("WASCHED_TEST_ALL") != "1" {
		t.Skip(err)
	}
	check(t, err)
}

// NewDatabase returns the URL of a new, empty database.
func (s *Server) NewDatabase(t testing.TB) string {
	t.Helper()
	url, err := s.CreateDatabase(t.Context())
	check(t, err)
	return url
}

// Stop returns once the server has ended.
func (s *Server) Stop(t testing.TB, mode Mode) {
	t.Helper()
	check(t, s.Down(mode))
}

// Start returns once a stopped server answers again, at the same address.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	check(t, s.Up())
}

// Restart is Stop and then Start.
func (s *Server) Restart(t testing.TB, mode Mode) {
	t.Helper()
	s.Stop(t, mode)
	s.Start(t)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
