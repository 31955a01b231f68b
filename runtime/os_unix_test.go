//go:build unix

package runtime

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"testing"
)

func init() {
	childChecks["own-group"] = func(string) error {
		if syscall.Getpgrp() != os.Getpid() {
			return errors.New("the child is in its parent's process group")
		}
		return nil
	}
}

// A terminal sends Ctrl-C to its foreground process group.
func TestGuardsChildHasItsOwnProcessGroup(t *testing.T) {
	must(t, ChildGuard(childCommand(t, "own-group", "")...)(t.Context(), nil))
}

func TestSharedFolderIsNoCache(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o777|fs.ModeSticky))
	loadMisses(t, dir)
	info, err := os.Stat(dir)
	must(t, err)
	if left, _ := os.ReadDir(dir); len(left) > 0 || info.Mode().Perm() != 0o777 {
		t.Errorf("the folder has mode %v and holds %v", info.Mode(), left)
	}
}
