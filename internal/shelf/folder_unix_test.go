//go:build unix

package shelf

import (
	"os"
	"syscall"
	"testing"
)

func TestPipeIsRefusedWithoutWaitingForAWriter(t *testing.T) {
	withShelf(t, func(f *fixture) {
		f.must(syscall.Mkfifo("plugins/a.wasm", 0o644))
		f.sync("plugins/a.wasm: this is a pipe or a device, not a WebAssembly file", "a.wasm")
	})
}

func TestFollowsASwappedLink(t *testing.T) {
	withShelf(t, func(f *fixture) {
		f.must(os.Symlink("..data", "plugins/a.wasm"))
		f.sync("plugins/a.wasm: no such file", "a.wasm")
		for _, version := range []string{"..1", "..2"} {
			f.write(version, f.module(version))
			f.must(os.Symlink(version, "plugins/..next"))
			f.must(os.Rename("plugins/..next", "plugins/..data"))
			f.sync("loaded a.wasm", "a.wasm")
		}
	})
}
