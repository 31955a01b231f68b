package pgtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// ErrNotInstalled means that no PostgreSQL was found.
var ErrNotInstalled = errors.New("PostgreSQL is not installed; make test-all installs it")

// Mode is a way to stop a server.
type Mode syscall.Signal

// The modes, as pg_ctl names them.
const (
	Fast      = Mode(syscall.SIGINT)  // ends the sessions, and writes a checkpoint
	Immediate = Mode(syscall.SIGQUIT) // as in a crash: the next start recovers
)

// Option is a setting of the server, as name=value.
type Option string

// Durable makes commits wait for the disk, as they do in production.
const Durable Option = "fsync=on"

const patience = 60 * time.Second

// Server is a PostgreSQL in a temporary folder. One goroutine at a time may stop
// or start it.
type Server struct {
	bin, dir  string
	owner     *syscall.SysProcAttr
	password  string
	port      int
	options   []Option
	databases atomic.Int64

	janitor  *exec.Cmd
	lifeline io.Closer

	process *os.Process // nil while it is stopped
	ended   chan struct{}
}

// New starts a server. It goes, with its files, at Close or when this process dies.
func New(options ...Option) (*Server, error) {
	bin, err := locate()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "wasched-postgres-")
	if err != nil {
		return nil, err
	}
	s := &Server{bin: bin, dir: dir, password: rand.Text(), options: options}
	if err := s.create(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	for range 10 {
		// Below the ports that systems give to outgoing connections, which could
		// take ours while the server is stopped.
		s.port = 15000 + mathrand.IntN(15000)
		if err = s.Up(); err == nil {
			return s, nil
		}
		if !strings.Contains(err.Error(), "could not bind") {
			break
		}
	}
	return nil, errors.Join(err, s.Close())
}

// locate returns the folder of the server's programs, which Debian keeps off PATH.
func locate() (string, error) {
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(debian) > 0 {
		return filepath.Dir(debian[len(debian)-1]), nil
	}
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		return "", ErrNotInstalled
	}
	return filepath.Dir(initdb), nil
}

// The janitor waits for the end of its input, which comes however this process ends.
const janitor = `read -r _; "$1/pg_ctl" stop -D "$2/data" -m immediate; rm -rf "$2"`

func (s *Server) create() (err error) {
	if s.owner, err = handOver(s.dir); err != nil {
		return err
	}
	cmd := s.command("/bin/sh", "-c", janitor, "janitor", s.bin, s.dir)
	if s.lifeline, err = cmd.StdinPipe(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	s.janitor = cmd
	if err := os.WriteFile(filepath.Join(s.dir, "password"), []byte(s.password), 0o600); err != nil {
		return err
	}
	if _, err := handOver(filepath.Join(s.dir, "password")); err != nil {
		return err
	}
	out, err := s.command(filepath.Join(s.bin, "initdb"), "-D", "data", "--no-sync", "--username=wasched", "--pwfile=password",
		"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, out)
	}
	return nil
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.SysProcAttr = s.dir, s.owner
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "TZ=UTC"} // and none of the user's PG variables
	return cmd
}

// Up is [Server.Start] outside a test.
func (s *Server) Up() error {
	if s.process != nil {
		return errors.New("PostgreSQL is running already")
	}
	args := []string{"-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port), "-k", "", "-c", "fsync=off"}
	for _, option := range s.options {
		args = append(args, "-c", string(option))
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.command(filepath.Join(s.bin, "postgres"), args...)
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan struct{})
	s.process, s.ended = cmd.Process, ended
	go func() {
		_ = cmd.Wait() // the log says more
		close(ended)
	}()
	// The log is asked and not the port, where another server might answer.
	for limit := time.After(patience); !strings.Contains(s.Log(), "ready to accept"); {
		select {
		case <-ended:
			s.process = nil
			return fmt.Errorf("PostgreSQL did not start:\n%s", s.Log())
		case <-limit:
			return fmt.Errorf("PostgreSQL is not ready after %v:\n%s", patience, s.Log())
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

// Down is [Server.Stop] outside a test. It does nothing to a stopped server.
func (s *Server) Down(mode Mode) error {
	if s.process == nil {
		return nil
	}
	if err := s.process.Signal(syscall.Signal(mode)); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	select {
	case <-s.ended:
		s.process = nil
		return nil
	case <-time.After(patience):
		return fmt.Errorf("PostgreSQL has not stopped after %v:\n%s", patience, s.Log())
	}
}

// Close stops the server and deletes its files.
func (s *Server) Close() error {
	err := s.Down(Immediate)
	if s.janitor != nil {
		err = errors.Join(err, s.lifeline.Close(), s.janitor.Wait())
		s.janitor = nil
	}
	return cmp.Or(err, os.RemoveAll(s.dir))
}

// Log returns what the server has logged since it last started.
func (s *Server) Log() string {
	log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
	return string(log)
}

// Addr returns the server's host and port, as URLs have them.
func (s *Server) Addr() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(s.port)) }

// URL returns the URL of the database that the server came with.
func (s *Server) URL() string { return s.url("postgres") }

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://wasched:%s@%s/%s?sslmode=disable", s.password, s.Addr(), database)
}

// CreateDatabase is [Server.NewDatabase] outside a test.
func (s *Server) CreateDatabase(ctx context.Context) (url string, err error) {
	conn, err := pgx.Connect(ctx, s.URL())
	if err != nil {
		return "", err
	}
	name := fmt.Sprint("test_", s.databases.Add(1))
	_, err = conn.Exec(ctx, "CREATE DATABASE "+name)
	return s.url(name), errors.Join(err, conn.Close(ctx))
}
