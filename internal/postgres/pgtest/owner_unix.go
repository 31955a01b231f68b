//go:build unix

package pgtest

import (
	"os"
	"syscall"
)

const nobody = 65534

// handOver gives a file to the user that the server runs as, which must not be
// root, and returns how to start a process as that user. The process has a group
// of its own, so that Ctrl-C leaves it to clean up.
func handOver(path string) (*syscall.SysProcAttr, error) {
	if os.Geteuid() != 0 {
		return &syscall.SysProcAttr{Setpgid: true}, nil
	}
	return &syscall.SysProcAttr{Setpgid: true, Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}, os.Chown(path, nobody, nobody)
}
