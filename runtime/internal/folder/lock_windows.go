package folder

import "golang.org/x/sys/windows"

// TryLock locks a range of a file until this handle is closed, unless another has it.
func (h Handle) TryLock(at, length int64, exclusive bool) bool {
	how := uint32(windows.LOCKFILE_FAIL_IMMEDIATELY)
	if exclusive {
		how |= windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	return h.control(func(fd uintptr) error {
		return windows.LockFileEx(windows.Handle(fd), how, 0, uint32(length), 0, &windows.Overlapped{Offset: uint32(at)})
	}) == nil
}
