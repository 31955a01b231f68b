package mempool

import (
	"encoding/binary"
	"os"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wasched/wasched/runtime/internal/rewrite"
)

// Shared is the start of many memories, which the kernel copies a page at a time as each writes
// to it. Runs at once then hold only what they change, and only that is put back for the next.
//
// A page that was missed would pass from one run to another. So the kernel is asked which pages
// are no longer the file's, any doubt counts as a change, and the method is proved before its first use.
type Shared struct {
	file  *os.File
	bytes []byte // a view of the file
}

// Share returns the start of a memory of that size and data, or nil if this system cannot share one.
func Share(size int, data []rewrite.Segment) *Shared {
	if !proved() {
		return nil
	}
	return share(size, data)
}

func share(size int, data []rewrite.Segment) *Shared {
	fd, err := unix.MemfdCreate("wasched image", unix.MFD_CLOEXEC)
	if err != nil {
		return nil
	}
	s := &Shared{file: os.NewFile(uintptr(fd), "image")}
	err = unix.Fallocate(fd, 0, 0, int64(size)) // or a later want of memory would be a signal
	for i := 0; err == nil && i < len(data); i++ {
		_, err = s.file.WriteAt(data[i].Content, data[i].Address)
	}
	if err == nil {
		s.bytes, err = unix.Mmap(fd, 0, size, unix.PROT_READ, unix.MAP_SHARED)
	}
	if err != nil {
		_ = s.file.Close()
		return nil
	}
	runtime.AddCleanup(s, release, s.bytes)
	return s
}

// mapInto has a space begin with the shared bytes.
func (s *Shared) mapInto(space []byte) error {
	defer runtime.KeepAlive(s)
	_, err := unix.MmapPtr(int(s.file.Fd()), 0, unsafe.Pointer(&space[0]), uintptr(len(s.bytes)),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_FIXED|unix.MAP_NORESERVE)
	return err
}

// restore puts back the pages of such a space that have been written to, and returns how many bytes that was.
func (s *Shared) restore(space []byte) (copied int) {
	defer runtime.KeepAlive(s)
	// The bits of a page's entry: see the kernel's pagemap.rst.
	const present, swapped, ofFile = 1 << 63, 1 << 62, 1 << 61
	var batch [8 << 10]byte
	page := os.Getpagesize()
	for at := 0; at < len(s.bytes); {
		entries := batch[:min(len(batch), (len(s.bytes)-at)/page*8)]
		n, err := unix.Pread(pagemap(), entries, int64(uintptr(unsafe.Pointer(&space[at]))/uintptr(page)*8))
		if err != nil || n != len(entries) || n == 0 {
			return copied + copy(space[at:], s.bytes[at:])
		}
		for ; len(entries) > 0; entries, at = entries[8:], at+page {
			if entry := binary.NativeEndian.Uint64(entries); entry&swapped != 0 || entry&(present|ofFile) == present {
				copied += copy(space[at:at+page], s.bytes[at:])
			}
		}
	}
	return copied
}

// pagemap returns a descriptor that stays open, or -1.
var pagemap = sync.OnceValue(func() int {
	fd, _ := unix.Open("/proc/self/pagemap", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return fd
})

// proved reports whether, of a page that is written to, one that is read and one that is left
// alone, just the first is put back. Some sandboxes have no page map, or one of zeros.
var proved = sync.OnceValue(func() bool {
	page := os.Getpagesize()
	s := share(3*page, []rewrite.Segment{{Content: []byte{1}}})
	space, err := reserve(3 * page)
	if err != nil {
		return false
	}
	defer release(space)
	if s == nil || s.mapInto(space) != nil {
		return false
	}
	space[0] = 2 + space[page]
	return s.restore(space) == page && space[0] == 1
})
