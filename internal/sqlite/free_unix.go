//go:build linux || darwin || freebsd

package sqlite

import "golang.org/x/sys/unix"

// freeBytes returns the room on the volume of dir. One that does not say has plenty.
func freeBytes(dir string) int64 {
	var stat unix.Statfs_t
	if unix.Statfs(dir, &stat) != nil || stat.Blocks == 0 {
		return plenty
	}
	return int64(min(float64(stat.Bavail)*float64(stat.Bsize), plenty))
}
