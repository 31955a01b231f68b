// Package folder is the host's side of a guest's files. No path or symbolic link leads out of
// the folder that a lookup starts from, even if others change that folder meanwhile.
//
// A [Handle] works on one name in one folder, and never follows a link. A [Finder] gets from
// a path to that folder. Linux has handles of its own, for speed; other systems use [os.Root].
// The build tag "portable" tests the latter on Linux.
package folder

import "syscall"

// WASI has no modes. These are a shell's, before the umask.
const (
	fileMode   = 0o666
	folderMode = 0o777
)

// EntryCost is the room that a name is taken to need on a disk.
const EntryCost = 4 << 10

// errEscape is the error of a path that leads out.
const errEscape = syscall.EPERM

// Kind is a type of file, by WASI's numbers.
type Kind uint8

// The kinds. FIFOs and the like are Other.
const (
	Other Kind = iota
	BlockDevice
	CharacterDevice
	Directory
	Regular
	_
	Socket
	Symlink
)

// Ordinary is false for links, FIFOs, devices and sockets.
func (k Kind) Ordinary() bool { return k == Regular || k == Directory }

// Stat describes a file. Its times are Unix nanoseconds.
type Stat struct {
	Device, Inode, Links        uint64
	Kind                        Kind
	Size                        int64
	Accessed, Modified, Changed int64
}

// Name is one entry of a listing.
type Name struct {
	Name  string
	Inode uint64
	Kind  Kind
}

// Open opens a folder through whatever links lead to it or, given a base that path is
// relative to, by a way that stays in that.
func Open(base, path string) (Handle, error) {
	if base == "" {
		return openRoot(path)
	}
	outer, err := openRoot(base)
	if err != nil {
		return Handle{}, err
	}
	defer outer.Close()
	return outer.subRoot(path)
}
