package runtime

import (
	"bytes"
	"io"
	"slices"
	"strings"
)

// chunkSize is the most that a host call handles between two looks at the deadline.
const chunkSize = 64 << 10

// wazero gets these types and never the caller's streams, for given an *os.File it would
// let the guest truncate that file, or block on it past the deadline.
type (
	stdout Guest
	stderr Guest
	stdin  struct {
		guest  *Guest
		buffer []byte
	}
)

func (w *stdout) Write(b []byte) (int, error) { return (*Guest)(w).write(w.spec.Stdout, b) }
func (w *stderr) Write(b []byte) (int, error) { return (*Guest)(w).write(w.spec.Stderr, b) }

// write is called for each buffer of an fd_write, which may have millions, all of them empty.
func (g *Guest) write(w io.Writer, b []byte) (int, error) {
	if w == nil || len(b) == 0 {
		g.Check()
		return len(b), nil
	}
	written := 0
	for chunk := range slices.Chunk(b, chunkSize) {
		g.Check()
		n, err := w.Write(chunk)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (s *stdin) Read(b []byte) (int, error) {
	g, source := s.guest, s.guest.spec.Stdin
	g.Check()
	b = b[:min(len(b), chunkSize)]
	switch source.(type) {
	case *strings.Reader, *bytes.Reader, *bytes.Buffer: // these cannot block
		return source.Read(b)
	}

	// A read that is given up may still finish, so it must not hold the guest's memory.
	s.buffer = slices.Grow(s.buffer[:0], len(b))[:len(b)]
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = io.ReadAtLeast(source, s.buffer, 1) // the guest takes no bytes for the end
		done <- err
	}()
	select {
	case err := <-done:
		return copy(b, s.buffer[:n]), err
	case <-g.Context().Done():
		g.Fail(g.Context().Err())
		return 0, io.EOF
	}
}
