package runtime

import (
	"io/fs"
	"syscall"
)

// ownProcessGroup keeps the console's Ctrl-C from a child, whose death would look like a bad plugin.
func ownProcessGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// On Windows the cache has the access list of the folder that it is in.

func isOurs(fs.FileInfo) bool { return true }

func makePrivate(string) bool { return true }
