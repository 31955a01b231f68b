package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/runtime"
)

// maxLinks is how many symbolic links the way to a folder may take.
const maxLinks = 40

// mounts checks the job's folders again: a link may lead elsewhere by now.
func (r *Runner) mounts(file *config.File, job *config.Job) ([]runtime.Mount, error) {
	mounts := slices.Clone(job.Dirs)
	if len(mounts) > 0 {
		r.writable.learn(file, job)
	}
	for i := range mounts {
		m := &mounts[i]
		m.Writable = m.Writable && !r.NoWrites
		err := r.project.CheckDir(*m)
		if err == nil {
			err = r.exposed.check(file, m.Host)
		}
		if err == nil {
			err = r.writable.anchor(m)
		}
		if err != nil {
			return nil, fmt.Errorf("the folder for %s: %w", m.Guest, err)
		}
	}
	return mounts, nil
}

// writableFolders are those that any job could change. No link in one can be trusted: a
// job cannot make links, but it can move a folder that holds one. A folder stays here when
// its grant is withdrawn, since a run may still have it.
type writableFolders struct {
	mu    sync.Mutex
	file  *config.File // the last that was learned
	paths sync.Map     // with no links, and in lower case for the file systems that ignore it
}

// learn adds the grants of a file, which may be nil, and where the job's own lead now.
func (w *writableFolders) learn(file *config.File, job *config.Job) {
	w.add(job)
	w.mu.Lock()
	defer w.mu.Unlock()
	if file != nil && file != w.file {
		w.file = file
		for _, other := range file.Jobs {
			w.add(other)
		}
	}
}

func (w *writableFolders) add(job *config.Job) {
	for _, m := range job.Dirs {
		if !m.Writable {
			continue
		}
		path, _ := filepath.Abs(m.Host)
		if path, err := filepath.EvalSymlinks(path); err == nil {
			w.paths.Store(strings.ToLower(path), true)
		}
	}
}

// anchor follows the way to a folder only until it enters a writable one. That becomes the
// mount's base, which the rest of the way cannot leave, whatever a job does meanwhile.
func (w *writableFolders) anchor(m *runtime.Mount) error {
	path, err := filepath.Abs(m.Host)
	if err != nil {
		return err
	}
	at, rest := split("", path)
	for links := 0; len(rest) > 0; {
		if _, writable := w.paths.Load(strings.ToLower(at)); writable {
			m.Base, m.Host = at, strings.Join(rest, string(filepath.Separator))
			return checkBelow(m.Base, m.Host)
		}
		next := filepath.Join(at, rest[0])
		target, err := os.Readlink(next)
		if err != nil { // it is no link
			at, rest = next, rest[1:]
			continue
		}
		if links++; links > maxLinks {
			return fmt.Errorf("the way to %s takes more than %d links", m.Host, maxLinks)
		}
		start, names := split(at, target)
		at, rest = start, append(names, rest[1:]...)
	}
	m.Host = at
	return nil
}

// split returns where a path starts, which is from if it is relative, and the names on its way.
func split(from, path string) (start string, names []string) {
	if filepath.IsAbs(path) {
		volume := filepath.VolumeName(path)
		from, path = volume+string(filepath.Separator), path[len(volume):]
	}
	return from, strings.FieldsFunc(filepath.ToSlash(path), func(r rune) bool { return r == '/' })
}

// checkBelow explains a refusal that the runtime would make in any case.
func checkBelow(base, rest string) error {
	root, err := os.OpenRoot(base)
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Stat(rest); err != nil {
		return fmt.Errorf("a job can write to %s, so no link there may be absolute or lead out of it: grant the link's target instead (%w)", base, err)
	}
	return nil
}

// exposures knows which of a file's folders hold the file of a secret. A cluster's file
// is not refused for that at load, since its paths lead elsewhere on each node.
type exposures struct {
	mu    sync.Mutex
	file  *config.File
	found map[string]error
}

// check looks at the disk once for each file, and again for a folder that was not there then.
func (e *exposures) check(file *config.File, folder string) error {
	if file == nil {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, known := e.found[folder]; !known || file != e.file {
		e.file, e.found = file, file.Exposures()
	}
	return e.found[folder]
}
