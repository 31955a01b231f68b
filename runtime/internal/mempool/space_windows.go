package mempool

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// reserve takes address space only: Windows charges for pages when they are committed.
func reserve(size int) ([]byte, error) {
	base, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(unsafe.Add(nil, base)), size), nil
}

func commit(part []byte) error {
	_, err := windows.VirtualAlloc(address(part), uintptr(len(part)), windows.MEM_COMMIT, windows.PAGE_READWRITE)
	return err
}

func release(space []byte) {
	_ = windows.VirtualFree(address(space), 0, windows.MEM_RELEASE) // fails only for a range that reserve did not return
}

func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }
