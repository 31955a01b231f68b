package sqlite

import "golang.org/x/sys/windows"

// freeBytes returns the room on the volume of dir. One that does not say has plenty.
func freeBytes(dir string) int64 {
	var free uint64
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil || windows.GetDiskFreeSpaceEx(name, &free, nil, nil) != nil {
		return plenty
	}
	return int64(min(free, plenty))
}
