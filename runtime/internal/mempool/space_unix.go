//go:build unix

package mempool

import "golang.org/x/sys/unix"

// reserve maps zero pages, which cost nothing until they are touched.
func reserve(size int) ([]byte, error) {
	return unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
}

func commit([]byte) error { return nil }

func release(space []byte) {
	_ = unix.Munmap(space) // fails only for a range that reserve did not return
}
