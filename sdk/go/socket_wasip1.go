package wasched

import (
	"context"
	"os"
	"syscall"
)

// descriptor is a socket of the host. It is set not to wait, so Go's poller serves it.
type descriptor struct{ *os.File }

func connect(ctx context.Context, host string, port int) (stream, error) {
	fd := hostTCPBegin(host, int32(port))
	if fd < 0 {
		return nil, refusal(fd, fd)
	}
	d := descriptor{os.NewFile(uintptr(fd), host)}
	if err := d.finish(ctx); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d descriptor) startTLS(ctx context.Context) error {
	if err := d.callHost(hostTLSBegin); err != nil {
		return err
	}
	return d.finish(ctx)
}

func (d descriptor) closeWrite() error {
	return d.control(func(fd uintptr) error { return syscall.Shutdown(int(fd), syscall.SHUT_WR) })
}

// control calls f unless the socket is closed, when its number may be another's.
func (d descriptor) control(f func(fd uintptr) error) (err error) {
	raw, closed := d.SyscallConn()
	if closed == nil {
		closed = raw.Control(func(fd uintptr) { err = f(fd) })
	}
	if closed != nil {
		return os.ErrClosed
	}
	return err
}

func (d descriptor) callHost(function func(fd int32) int32) error {
	return d.control(func(fd uintptr) error {
		if result := function(int32(fd)); result < 0 {
			return refusal(int32(fd), result)
		}
		return nil
	})
}

// finish waits for the connection or the handshake. If the context ends first, it closes the socket.
func (d descriptor) finish(ctx context.Context) error {
	stop := context.AfterFunc(ctx, func() { d.Close() })
	tries := 0
	err := await(d.File, writing, func() bool { // the first try comes before any wait
		tries++
		return tries > 1
	})
	if !stop() {
		return ctx.Err()
	}
	if err != nil {
		return err
	}
	return d.callHost(hostTCPFinish)
}
