package runtime

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental/sysfs"
)

// MaxOpenFiles is how many files and folders one run may have open. The next open fails with EMFILE,
// as does an earlier one that [Guest.Descriptors] has no room for.
const MaxOpenFiles = 256

// Mount grants a run one folder of the host, and all that is below it. No path or link leads
// out of it, special files cannot be opened, and symbolic links cannot be made.
type Mount struct {
	// Host is the folder, and Guest the path at which the guest finds it, such as "/data".
	Host, Guest string
	// Writable allows changes. Without it, every change is refused.
	Writable bool
	// Base is for a Host below a folder that others can change. It names that folder, and Host
	// is then relative to it: no link on the way leads out of Base, even one made meanwhile.
	Base string
}

// mount opens the run's folders. Even if it fails, g.folders must be closed.
func (g *Guest) mount() (wazero.FSConfig, error) {
	g.folders.Check = g.Check
	config, taken := wazero.NewFSConfig(), map[string]bool{}
	for _, m := range g.spec.Mounts {
		at := path.Join("/", m.Guest)
		switch {
		case m.Guest == "" || strings.IndexByte(at, 0) >= 0:
			return nil, fmt.Errorf(`the folder %q cannot be mounted at %q: give a path such as "/data"`, m.Host, m.Guest)
		case taken[at]:
			return nil, fmt.Errorf("two folders are mounted at %q: give each a path of its own", at)
		}
		folder, err := g.folders.Mount(m.Base, m.Host, m.Writable)
		if err != nil {
			return nil, fmt.Errorf("cannot open the folder %q, granted as %q: %w", filepath.Join(m.Base, m.Host), at, err)
		}
		config, taken[at] = config.(sysfs.FSConfig).WithSysFSMount(folder, at), true
	}
	return config, nil
}
