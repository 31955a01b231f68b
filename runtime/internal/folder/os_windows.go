package folder

import (
	"math"
	"syscall"

	"golang.org/x/sys/windows"
)

// neverWait is empty: Windows keeps its pipes outside folders, and os.Root refuses devices.
const neverWait = 0

// SetAppend refuses, since a handle's rights are fixed when it is opened.
func (Handle) SetAppend(bool) error { return syscall.ENOTSUP }

func (h Handle) volume() (volume, error) {
	v := volume{freeFiles: math.MaxUint32}
	name, err := windows.UTF16PtrFromString(h.root.Name())
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &v.free, &v.size, nil)
	}
	return v, err
}
