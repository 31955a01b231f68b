package runtime

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
)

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

// mount grants the run its folders.
func (g *Guest) mount() error {
	taken := map[string]bool{}
	for _, m := range g.spec.Mounts {
		at := path.Join("/", m.Guest)
		switch {
		case m.Guest == "" || strings.IndexByte(at, 0) >= 0:
			return fmt.Errorf(`the folder %q cannot be mounted at %q: give a path such as "/data"`, m.Host, m.Guest)
		case taken[at]:
			return fmt.Errorf("two folders are mounted at %q: give each a path of its own", at)
		}
		taken[at] = true
		err := g.system.Grant(at, m.Base, m.Host, m.Writable)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		if err != nil {
			return fmt.Errorf("cannot open the folder %q, granted as %q: %w", filepath.Join(m.Base, m.Host), at, err)
		}
	}
	return nil
}
