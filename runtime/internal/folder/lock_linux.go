package folder

import "golang.org/x/sys/unix"

// TryLock locks a range of a file until this handle is closed, unless another has it.
func (h Handle) TryLock(at, length int64, exclusive bool) bool {
	lock := unix.Flock_t{Type: unix.F_RDLCK, Start: at, Len: length}
	if exclusive {
		lock.Type = unix.F_WRLCK
	}
	return h.control(func(fd uintptr) error { return unix.FcntlFlock(fd, unix.F_OFD_SETLK, &lock) }) == nil
}
