package wasi

import (
	"os"
	"syscall"

	"github.com/wasched/wasched/runtime/internal/folder"
)

// file is an open file or folder of the host.
type file struct {
	folder.Handle
	system  *System
	mount   *mount
	inode   uint64
	appends bool
}

// openEntry opens what a look has found to be ordinary, or missing. Merely opening a device
// or a FIFO has effects, so it comes to that only if one has been swapped in since.
func (s *System) openEntry(m *mount, e folder.Entry, flags int) (*file, folder.Stat, error) {
	if !s.Descriptors.Take() {
		return nil, folder.Stat{}, ErrTooMany
	}
	handle, err := e.Folder.OpenFile(e.Name, flags)
	if err != nil {
		s.Descriptors.Release()
		return nil, folder.Stat{}, err
	}
	stat, err := handle.Stat()
	if err == nil && !stat.Kind.Ordinary() {
		err = syscall.EPERM
	}
	if err != nil {
		_ = handle.Close()
		s.Descriptors.Release()
		return nil, stat, err
	}
	return &file{Handle: handle, system: s, mount: m, inode: stat.Inode, appends: flags&os.O_APPEND != 0}, stat, nil
}

func (f *file) Close() error {
	if f.mount.quota != nil {
		if stat, err := f.Stat(); err == nil && stat.Links == 0 {
			f.system.refundContent(f.mount, stat)
		}
	}
	defer f.system.Descriptors.Release()
	return f.Handle.Close()
}

func (f *file) WriteAt(p []byte, offset int64) (n int, err error) {
	if err := f.system.spareReserve(f.Handle, int64(len(p))); err != nil {
		return 0, err
	}
	if f.mount.quota == nil {
		return f.Handle.WriteAt(p, offset)
	}
	stat, err := f.Stat()
	if err != nil {
		return 0, err
	}
	if f.appends {
		offset = stat.Size
	}
	growth := max(offset+int64(len(p)), stat.Size) - stat.Size
	err = f.system.charge(f.mount, growth, func() (err error) {
		n, err = f.Handle.WriteAt(p, offset)
		return err
	})
	return n, err
}

// onFile adapts a function whose first parameter is a regular file of the host.
func onFile(call func(*System, *opening, *file, params) error) func(*System, params) error {
	return onOpen(func(s *System, o *opening, p params) error {
		switch object := o.object.(type) {
		case *file:
			return call(s, o, object, p)
		case *directory:
			return syscall.EISDIR
		}
		return syscall.EINVAL
	})
}

// fdAdvise takes no advice.
func (*System) fdAdvise(_ *opening, _ *file, p params) error {
	const lastAdvice = 5
	if p.u32(3) > lastAdvice {
		return syscall.EINVAL
	}
	return nil
}

// fdAllocate makes the file long enough. The disk's room is taken only when it is written.
func (*System) fdAllocate(o *opening, f *file, p params) error {
	offset, length := int64(p[1]), int64(p[2])
	if offset < 0 || length < 0 || offset+length < 0 {
		return syscall.EINVAL
	}
	if stat, err := f.Stat(); err != nil || o.writable && stat.Size >= offset+length {
		return err
	}
	return f.truncate(o, offset+length)
}

func (s *System) fdSetSize(o *opening, p params) error {
	if _, isOutput := o.object.(*outputFile); isOutput && o.writable && int64(p[1]) >= 0 {
		return s.resizeOutput(int64(p[1]))
	}
	return onFile(func(_ *System, o *opening, f *file, p params) error { return f.truncate(o, int64(p[1])) })(s, p)
}

func (f *file) truncate(o *opening, size int64) error {
	switch {
	case !f.mount.writable:
		return syscall.EROFS
	case !o.writable || size < 0:
		return syscall.EINVAL
	}
	stat, err := f.Stat()
	if err != nil {
		return err
	}
	return f.system.charge(f.mount, size-stat.Size, func() error { return f.Truncate(size) })
}

func (s *System) fdSync(o *opening, _ params) error {
	switch object := o.object.(type) {
	case *file:
		return object.sync()
	case *outputFile:
		return nil
	case *directory:
		if err := s.openDirectory(object); err != nil || object.host == nil {
			return err
		}
		return object.host.sync()
	}
	return syscall.EINVAL
}

// sync spares /tmp the wait, since nothing there outlives a crash.
func (f *file) sync() error {
	if f.mount.quota != nil {
		return nil
	}
	return f.Sync()
}
