package wasi

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"
	"syscall"

	"github.com/wasched/wasched/internal/bell"
	"github.com/wasched/wasched/internal/pump"
	"github.com/wasched/wasched/runtime/internal/folder"
)

// This file serves what is read and written in order, and may have to be waited for.

// Stream is one end of a conversation. None of its methods waits for the other end.
type Stream interface {
	// CanRead reports whether Read has bytes or an error. If not, the run's bell rings once it may.
	CanRead() bool
	// CanWrite likewise reports whether all that was written has gone on, or failed.
	CanWrite() bool
	// Read is called only if CanRead.
	Read(p []byte) (int, error)
	// Put is called only if CanWrite. It takes the start of p.
	Put(p []byte) (int, error)
	Close() error
}

// Socket is a stream that the sock_ functions work on.
type Socket interface {
	Stream
	// Peek is Read that leaves the bytes there.
	Peek(p []byte) (int, error)
	// Shutdown ends one direction or both, after what has been written.
	Shutdown(read, write bool)
}

// Open gives the guest a descriptor for a stream. The table must not be [System.Full].
func (s *System) Open(stream Stream, nonblocking bool) int {
	o := opening{object: stream, readable: true, writable: true}
	if _, isSocket := stream.(Socket); isSocket {
		o.kind = folder.Socket
	}
	if nonblocking {
		o.flags = flagNonblock
	}
	return s.add(o)
}

// Stream returns the stream that a descriptor stands for, or nil.
func (s *System) Stream(fd uint32) Stream {
	o, err := s.lookup(fd)
	if err != nil {
		return nil
	}
	stream, _ := o.object.(Stream)
	return stream
}

// Bell returns the bell that the run's streams ring.
func (s *System) Bell() bell.Bell {
	if s.bell == nil {
		s.bell = bell.New()
	}
	return s.bell
}

// Await waits until ready, which it asks each time that the bell rings, or ends the run.
func (s *System) Await(ready func() bool) {
	for !ready() {
		s.sleep(never)
		s.Guest.Check()
	}
	s.Forget()
}

// wait is Await for a descriptor, which may be set not to wait.
func (s *System) wait(o *opening, ready func() bool) error {
	switch {
	case ready():
	case o.flags&flagNonblock != 0:
		return syscall.EAGAIN
	default:
		s.Await(ready)
	}
	return nil
}

// readSome waits for a stream, and reads once. At its end it returns 0 and no error.
func (s *System) readSome(o *opening, stream Stream, read func([]byte) (int, error), b []byte) (int, error) {
	s.Forget()
	if err := s.wait(o, stream.CanRead); err != nil {
		return 0, err
	}
	n, err := read(b)
	if n > 0 && o.lastWrite != unwritten {
		o.lastWrite = answered
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

// readStream fills no more than one buffer, since another might have to wait.
func (s *System) readStream(o *opening, stream Stream, read func([]byte) (int, error), buffers vectors) (int, error) {
	for b := range buffers.chunks {
		return s.readSome(o, stream, read, b)
	}
	return 0, nil
}

func (s *System) writeStream(o *opening, stream Stream, buffers vectors) (written int, err error) {
	for b := range buffers.chunks {
		for len(b) > 0 {
			if err := s.wait(o, stream.CanWrite); err != nil {
				o.lastWrite = refused
				return written, err
			}
			n, err := stream.Put(b)
			if written, b, o.lastWrite = written+n, b[n:], taken; err != nil {
				return written, err
			}
		}
	}
	return written, nil
}

// onSocket adapts a function whose first parameter is a socket.
func onSocket(call func(*System, *opening, Socket, params) error) func(*System, params) error {
	return onOpen(func(s *System, o *opening, p params) error {
		if socket, ok := o.object.(Socket); ok {
			return call(s, o, socket, p)
		}
		if d, ok := o.object.(*directory); ok && d.preopened() {
			return syscall.EBADF // to a program, which did not open it, it is not there
		}
		return syscall.ENOTSOCK
	})
}

// sockRecv is sock_recv(fd, buffers, count, flags, read, flags out).
func (s *System) sockRecv(o *opening, socket Socket, p params) error {
	const peek, waitAll = 1, 2
	flagsOut, err := s.view(p.u32(5), 2)
	if err != nil {
		return err
	}
	clear(flagsOut)
	return s.transfer(p, 4, func(buffers vectors) (total int, err error) {
		switch p.u32(3) {
		case 0:
			return s.readStream(o, socket, socket.Read, buffers)
		case peek:
			return s.readStream(o, socket, socket.Peek, buffers)
		case waitAll:
			return s.readWhole(o, socket, buffers)
		}
		return 0, syscall.ENOTSUP
	})
}

func (s *System) readWhole(o *opening, stream Stream, buffers vectors) (total int, err error) {
	for b := range buffers.chunks {
		for len(b) > 0 {
			n, err := s.readSome(o, stream, stream.Read, b)
			if total, b = total+n, b[n:]; n == 0 || err != nil {
				return total, err
			}
		}
	}
	return total, nil
}

// sockSend is sock_send(fd, buffers, count, flags, written).
func (s *System) sockSend(o *opening, socket Socket, p params) error {
	return s.transfer(p, 4, func(buffers vectors) (int, error) { return s.writeStream(o, socket, buffers) })
}

func (s *System) sockShutdown(_ *opening, socket Socket, p params) error {
	const read, write = 1, 2
	how := p.u32(1)
	if how == 0 || how > read|write {
		return syscall.EINVAL
	}
	socket.Shutdown(how&read != 0, how&write != 0)
	return nil
}

// standard opens standard input, output or error. The guest never gets the caller's own
// streams: it could truncate a file, or block on it past the deadline.
func (s *System) standard(fd int) opening {
	if fd == 0 {
		return opening{object: (*input)(s), readable: true}
	}
	if fd == 1 {
		return opening{object: output{&s.Stdout}, writable: true}
	}
	return opening{object: output{&s.Stderr}, writable: true}
}

// input is standard input.
type input System

func (in *input) CanRead() bool {
	switch reader := in.Stdin.(type) {
	case nil, *strings.Reader, *bytes.Reader, *bytes.Buffer: // these cannot block
		return true
	case *pump.Reader:
		return reader.Ready()
	}
	in.Stdin = &pump.Reader{Source: in.Stdin, Bell: (*System)(in).Bell()}
	return in.CanRead()
}

func (in *input) Read(p []byte) (int, error) {
	if in.Stdin == nil {
		return 0, io.EOF
	}
	return in.Stdin.Read(p)
}

func (*input) CanWrite() bool          { return true }
func (*input) Put([]byte) (int, error) { return 0, syscall.EBADF }
func (*input) Close() error            { return nil }

// output is standard output or error.
type output struct{ to *io.Writer }

func (out output) Put(p []byte) (int, error) { return cmp.Or(*out.to, io.Discard).Write(p) }
func (output) CanWrite() bool                { return true }
func (output) CanRead() bool                 { return true }
func (output) Read([]byte) (int, error)      { return 0, syscall.EBADF }
func (output) Close() error                  { return nil }
