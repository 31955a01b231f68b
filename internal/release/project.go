package release

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/runtime"
)

// Project is the places that wasched reads and writes.
type Project struct {
	Config  string // the file of schedules
	Plugins string // the folder of plugins
	State   string // the folder of records
	Cache   string // the folder of compiled code
	Tmp     string // the folder that holds each run's /tmp

	// Guard is the command that compiles new plugins first; the cache folder is
	// added to it. With none, they are compiled in this process alone.
	Guard []string
	// Bundler is the command that bundles JavaScript. With none, this process does.
	Bundler []string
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
	p.Tmp = filepath.Join(p.Cache, "tmp") // a command leaves the state folder alone
	return p
}

// OrNone returns the project or, if neither its file nor its state folder is there, one that
// has only the cache for grants to keep away from.
func (p Project) OrNone() Project {
	for _, path := range []string{p.Config, p.State} {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return p
		}
	}
	return Project{Cache: p.Cache}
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

// Written returns when a release's file was last written on this machine, or the zero time.
func (p Project) Written(name string) time.Time { return lookerOf(name)(p.Path(name)).written }

// Runs is [Release.Runs] by what the disk has now.
func (p Project) Runs(job *config.Job) string {
	if job.Plugin == "" || job.Exact {
		return job.Runs()
	}
	return cmp.Or(locate(p.Path(PluginOf(job))).script, job.Plugin)
}

// Load reads the file, and checks its grants against this machine.
func (p Project) Load() (*config.File, error) {
	data, err := config.Read(p.Config)
	if err != nil {
		return nil, err
	}
	return config.Parse(p.Config, data, p.CheckDir)
}

// CheckDir refuses a grant whose folder is missing, or through which a job could
// read the state or alter what wasched runs. It goes by what folders are, not by
// their names, so neither a link nor letter case deceives it.
func (p Project) CheckDir(m runtime.Mount) error {
	switch err := CheckFolder(m.Host); {
	case err != nil:
		return err
	case overlap(m.Host, p.State):
		return fmt.Errorf("it would expose the state folder %s: grant a narrower one, or move that with --state", p.State)
	case !m.Writable:
		return nil
	}
	guarded := [][2]string{{"the file", p.Config}, {"the plugins in", p.Plugins}, {"the compiled code in", p.Cache}}
	links, _ := os.ReadDir(p.Plugins) // with no folder there are none
	for _, link := range links {
		if link.Type() == fs.ModeSymlink {
			guarded = append(guarded, [2]string{"the plugin", filepath.Join(p.Plugins, link.Name())})
		}
	}
	for _, g := range guarded {
		if overlap(m.Host, g[1]) {
			return fmt.Errorf("it would let the job change %s %s: grant a narrower folder, or leave off :rw", g[0], g[1])
		}
	}
	return nil
}

// CheckFolder says why there is no folder at a path, or returns nil.
func CheckFolder(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no folder %s: create it", path)
	case err == nil && !info.IsDir():
		return fmt.Errorf("%s is not a folder: grant the one that holds it", path)
	}
	return err
}

func overlap(a, b string) bool { return b != "" && (holds(a, b) || holds(b, a)) }

// holds reports whether outer is inner, or lies on the way to it: either as that
// is written, or as its links lead. Inner need not exist yet.
func holds(outer, inner string) bool {
	folder, err := os.Stat(outer)
	if err != nil {
		return false
	}
	inner, _ = filepath.Abs(inner) // else it is "", which holds nothing
	for written := range upwards(inner) {
		for step := range upwards(resolve(written)) {
			if info, err := os.Stat(step); err == nil && os.SameFile(folder, info) {
				return true
			}
		}
	}
	return false
}

// resolve returns a path in full and without links, or "" if it leads nowhere.
func resolve(path string) string {
	path, err := filepath.Abs(path)
	if err == nil {
		path, _ = filepath.EvalSymlinks(path)
	}
	return path
}

// upwards yields a path, and then each folder above it.
func upwards(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for step := path; step != "" && yield(step) && filepath.Dir(step) != step; {
			step = filepath.Dir(step)
		}
	}
}
