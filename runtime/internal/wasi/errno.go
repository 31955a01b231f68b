package wasi

import (
	"errors"
	"io/fs"
	"syscall"
)

// Calls return the host's errors, which become WASI's numbers at the very end.
var numbers = map[syscall.Errno]uint16{
	syscall.EACCES: 2, syscall.EAGAIN: 6, syscall.EBADF: 8, syscall.EBUSY: 10,
	syscall.ECONNABORTED: 13, syscall.ECONNREFUSED: 14, syscall.ECONNRESET: 15,
	syscall.EDQUOT: 19, syscall.EEXIST: 20, syscall.EFAULT: 21, syscall.EFBIG: 22,
	syscall.EHOSTUNREACH: 23, syscall.EILSEQ: 25, syscall.EINVAL: 28, syscall.EIO: 29,
	syscall.EISDIR: 31, syscall.ELOOP: 32, syscall.EMLINK: 34, syscall.ENAMETOOLONG: 37,
	syscall.ENETDOWN: 38, syscall.ENETUNREACH: 40, syscall.ENOENT: 44, syscall.ENOMEM: 48,
	syscall.ENOSPC: 51, syscall.ENOSYS: 52, syscall.ENOTCONN: 53, syscall.ENOTDIR: 54,
	syscall.ENOTEMPTY: 55, syscall.ENOTSOCK: 57, syscall.ENOTSUP: 58, syscall.EOVERFLOW: 61,
	syscall.EPERM: 63, syscall.EPIPE: 64, syscall.EROFS: 69, syscall.ESPIPE: 70,
	syscall.ESTALE: 72, syscall.ETIMEDOUT: 73, syscall.ETXTBSY: 74, syscall.EXDEV: 75,
	// The host's own limit is the system's to a guest.
	syscall.EMFILE: 41, syscall.ENFILE: 41,
}

// ErrTooMany is the error of a run that may open no more, and EMFILE to its guest.
var ErrTooMany = errors.New("all runs together have too many files open: raise the limit on open files (ulimit -n, LimitNOFILE)")

func numberOf(err error) uint16 {
	if err == nil {
		return 0
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok && numbers[errno] != 0 {
		return numbers[errno]
	}
	switch {
	case errors.Is(err, ErrTooMany):
		return 33
	// Windows has numbers of its own.
	case errors.Is(err, fs.ErrNotExist):
		return numbers[syscall.ENOENT]
	case errors.Is(err, fs.ErrExist):
		return numbers[syscall.EEXIST]
	case errors.Is(err, fs.ErrPermission):
		return numbers[syscall.EACCES]
	}
	return numbers[syscall.EIO]
}
