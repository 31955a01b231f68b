//go:build unix

package runtime

import (
	"io/fs"
	"os"
	"syscall"
)

// ownProcessGroup keeps the terminal's Ctrl-C from a child, whose death would look like a bad plugin.
func ownProcessGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func isOurs(info fs.FileInfo) bool { return int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() }

// makePrivate closes a folder of this user's to all others, and reports whether it is closed.
// It leaves alone one that is meant to be shared, such as /tmp.
func makePrivate(dir string) bool {
	info, err := os.Stat(dir)
	if err != nil || !isOurs(info) || info.Mode()&fs.ModeSticky != 0 {
		return false
	}
	return info.Mode()&0o077 == 0 || os.Chmod(dir, info.Mode()&0o700) == nil
}
