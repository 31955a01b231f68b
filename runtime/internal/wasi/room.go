package wasi

import (
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/runtime/internal/folder"
)

// This file bounds what a guest writes: to /tmp by its quota, and anywhere by the host's reserve.

// quota counts the sizes of a mount's files, and folder.EntryCost for each name. Only its run
// changes that mount, so the count is exact.
type quota struct{ used int64 }

var errReserve = errors.New("the disk is nearly full, and the rest is kept for wasched's records")

// spareReserve refuses a write that would take the room that the host keeps for itself.
func (s *System) spareReserve(to folder.Handle, bytes int64) error {
	if s.Reserve.Allows(to, bytes) {
		return nil
	}
	s.Refusal = errReserve
	return syscall.ENOSPC
}

// charge makes a change that adds so many bytes to a mount, or takes them away.
func (s *System) charge(m *mount, bytes int64, change func() error) error {
	if m.quota == nil {
		return change()
	}
	if bytes > s.TmpQuota-m.quota.used {
		s.Refusal = fmt.Errorf("%s has room for %s: raise tmp", m.at, spell.FormatSize(s.TmpQuota))
		return syscall.ENOSPC
	}
	err := change()
	if err == nil {
		m.quota.used += bytes
	}
	return err
}

// addName makes a change that adds a name to a folder.
func (s *System) addName(m *mount, e folder.Entry, change func() error) error {
	if err := s.spareReserve(e.Folder, folder.EntryCost); err != nil {
		return err
	}
	return s.charge(m, folder.EntryCost, change)
}

// refundName gives back the room of a name that is gone, and that of its file if it was the last.
func (s *System) refundName(m *mount, was folder.Stat) {
	if m.quota == nil {
		return
	}
	if m.quota.used -= folder.EntryCost; was.Links == 1 {
		s.refundContent(m, was)
	}
}

// refundContent gives back the room of a file that has no name, unless the guest still has it open.
func (s *System) refundContent(m *mount, stat folder.Stat) {
	holds := func(o *opening) bool {
		if o == nil {
			return false
		}
		f, ok := o.object.(*file)
		return ok && f.mount == m && f.inode == stat.Inode
	}
	if stat.Kind == folder.Regular && !slices.ContainsFunc(s.open, holds) {
		m.quota.used -= stat.Size
	}
}
