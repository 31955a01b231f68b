//go:build !linux

package release

// Claim does nothing here: only Linux has a lock that fits.
func (Project) Claim() (release func()) { return func() {} }

// Claimed reports false.
func (Project) Claimed() bool { return false }
