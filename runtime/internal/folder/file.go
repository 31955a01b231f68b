package folder

import (
	"io/fs"
	"os"

	"github.com/tetratelabs/wazero/experimental/sys"
	wasi "github.com/tetratelabs/wazero/sys"
)

// file implements [sys.File] for a regular file or a folder.
type file struct {
	mount   *mount
	host    *os.File
	name    string      // when it was opened
	info    fs.FileInfo // likewise
	appends bool
}

func (f *file) errno(err error) sys.Errno { return f.mount.set.errno(err) }

func (f *file) Dev() (uint64, sys.Errno)     { return wasi.NewStat_t(f.info).Dev, 0 }
func (f *file) Ino() (wasi.Inode, sys.Errno) { return wasi.NewStat_t(f.info).Ino, 0 }
func (f *file) IsDir() (bool, sys.Errno)     { return f.info.IsDir(), 0 }
func (f *file) IsAppend() bool               { return f.appends }
func (f *file) Sync() sys.Errno              { return f.errno(f.host.Sync()) }
func (f *file) Datasync() sys.Errno          { return f.Sync() }

func (f *file) SetAppend(enable bool) sys.Errno {
	if enable == f.appends {
		return 0
	}
	if err := setAppend(f.host, enable); err != nil {
		return f.errno(err)
	}
	f.appends = enable
	return 0
}

func (f *file) Stat() (wasi.Stat_t, sys.Errno) {
	info, err := f.host.Stat()
	if err != nil {
		return wasi.Stat_t{}, f.errno(err)
	}
	return wasi.NewStat_t(info), 0
}

func (f *file) Read(b []byte) (int, sys.Errno) {
	return f.transfer(b, 0, func(chunk []byte, _ int64) (int, error) { return f.host.Read(chunk) })
}

func (f *file) Write(b []byte) (int, sys.Errno) {
	return f.transfer(b, 0, func(chunk []byte, _ int64) (int, error) { return f.host.Write(chunk) })
}

func (f *file) Pread(b []byte, offset int64) (int, sys.Errno) {
	return f.transfer(b, offset, f.host.ReadAt)
}

func (f *file) Pwrite(b []byte, offset int64) (int, sys.Errno) {
	if f.appends { // systems disagree on where the bytes would go
		return 0, sys.EINVAL
	}
	return f.transfer(b, offset, f.host.WriteAt)
}

// transfer reads or writes in chunks. It calls Check even for an empty buffer, since one
// call of the guest's may bring millions.
func (f *file) transfer(b []byte, offset int64, move func([]byte, int64) (int, error)) (int, sys.Errno) {
	if offset < 0 {
		return 0, sys.EINVAL
	}
	for done := 0; ; {
		f.mount.set.Check()
		n, err := move(b[done:min(done+chunkSize, len(b))], offset+int64(done))
		if done += n; err != nil || n < chunkSize || done == len(b) {
			return done, f.errno(err)
		}
	}
}

// position keeps go vet from taking Seek, whose signature is wazero's, for a faulty [io.Seeker].
type position = int64

func (f *file) Seek(offset position, whence int) (position, sys.Errno) {
	at, err := f.host.Seek(offset, whence)
	return at, f.errno(err)
}

// Readdir must return all n entries, or wazero sees the end, so it is for the caller to keep n small.
func (f *file) Readdir(n int) ([]sys.Dirent, sys.Errno) {
	infos, err := f.host.Readdir(n)
	entries := make([]sys.Dirent, len(infos))
	for i, info := range infos {
		entries[i] = sys.Dirent{Name: info.Name(), Ino: wasi.NewStat_t(info).Ino, Type: info.Mode().Type()}
	}
	return entries, f.errno(err)
}

func (f *file) Truncate(size int64) sys.Errno {
	if !f.mount.writable {
		return sys.EROFS
	}
	return f.errno(f.host.Truncate(size))
}

// Utimens goes by name, as Go cannot set the times of an open file. It must not return
// EPERM, on which wazero tries again with a name that may be another file's.
func (f *file) Utimens(atim, mtim int64) sys.Errno {
	errno := f.mount.change(f.name, func(name string) error {
		if info, err := f.mount.root.Stat(name); err != nil || !os.SameFile(info, f.info) {
			return sys.ENOENT
		}
		return f.mount.root.Chtimes(name, timeOf(atim), timeOf(mtim))
	})
	if errno == sys.EPERM {
		return sys.EACCES
	}
	return errno
}

// Close succeeds the second time, for wazero keeps a descriptor whose Close failed.
func (f *file) Close() sys.Errno {
	if _, open := f.mount.set.files[f]; !open {
		return 0
	}
	delete(f.mount.set.files, f)
	defer f.mount.set.Descriptors.Release()
	return f.errno(f.host.Close())
}
