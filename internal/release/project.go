package release

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/wasched/wasched/internal/config"
)

// Project is the places that wasched reads and writes.
type Project struct {
	Config  string // the file of schedules
	Plugins string // the folder of plugins
	State   string // the folder of records
	Cache   string // the folder of compiled code

	// Guard is the command that compiles new plugins first; the cache folder is
	// added to it. With none, they are compiled in this process alone.
	Guard []string
}

// Locate fills in the paths that are empty with their defaults.
func Locate(file, plugins, state string) Project {
	file = cmp.Or(file, "schedules.toml")
	dir := filepath.Dir(file)
	p := Project{
		Config:  file,
		Plugins: cmp.Or(plugins, filepath.Join(dir, "plugins")),
		State:   cmp.Or(state, filepath.Join(dir, ".wasched")),
	}
	// The cache holds native code, so it does not travel with a project's folder
	// unless the user, like many a service account, has no home.
	p.Cache = filepath.Join(p.State, "cache")
	if home, err := os.UserCacheDir(); err == nil {
		p.Cache = filepath.Join(home, "wasched")
	}
	return p
}

// Rehearsal returns the folder of a rehearsal's control socket.
func (p Project) Rehearsal() string { return filepath.Join(p.State, "rehearsal") }

// ClusterMark returns the file whose presence says that a cluster runs these jobs.
func (p Project) ClusterMark() string { return filepath.Join(p.State, "migrated") }

// Path returns where this machine has the file that a release calls name.
func (p Project) Path(name string) string {
	if plugin, ok := strings.CutPrefix(name, pluginFolder); ok {
		return filepath.Join(p.Plugins, plugin)
	}
	return p.Config
}

// Read returns the content of a release's file from the disk, if that still has the hash.
func (p Project) Read(name, hash string) ([]byte, error) {
	content, err := readerOf(name)(p.Path(name))
	if err == nil && Hash(content) != hash {
		err = fmt.Errorf("%s has changed again", p.Path(name))
	}
	return content, err
}

// Load reads the file, and checks its grants against this machine.
func (p Project) Load() (*config.File, error) {
	data, err := config.Read(p.Config)
	if err != nil {
		return nil, err
	}
	return config.ParseChecked(p.Config, data, p.CheckDir)
}
