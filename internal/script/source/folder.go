package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/wasched/wasched/internal/spell"
)

// The limits of a script's folder.
const (
	MaxSize  = 256 << 20
	MaxFiles = 50_000
)

// Modules is the name of the folders that hold npm's packages.
const Modules = "node_modules"

// Loadable are the extensions of the files that JavaScript can import, in the order in which they are tried.
var Loadable = []string{".ts", ".js", ".mjs", ".cjs", ".mts", ".cts", ".tsx", ".jsx", ".json"}

// InModules reports whether a path is in one of npm's packages.
func InModules(name string) bool { return strings.Contains("/"+name, "/"+Modules+"/") }

// Mains returns the names of the files in a folder that could be its main one.
func Mains(folder string) (names []string) {
	for _, extension := range Extensions {
		if _, err := os.Stat(filepath.Join(folder, "main"+extension)); err == nil {
			names = append(names, "main"+extension)
		}
	}
	return names
}

// ReadFolder returns the script in a folder. Its errors leave naming the folder to the caller.
func ReadFolder(folder string) (*Source, error) {
	mains := Mains(folder)
	switch {
	case len(mains) == 0:
		return nil, errors.New("this folder has no main.py, main.js, main.mjs or main.ts")
	case len(mains) > 1:
		return nil, fmt.Errorf("this folder has both %s and %s: keep one", mains[0], mains[1])
	}
	s := &Source{Main: mains[0], Files: map[string]string{}, Links: map[string]string{}}
	err := Walk(folder, func(e Entry) (err error) {
		if e.Target != "" {
			s.Links[e.Name] = e.Target
		} else {
			s.Files[e.Name], err = e.read()
		}
		return err
	})
	if _, found := s.Files[s.Main]; err == nil && !found {
		err = fmt.Errorf("%s is not a regular file", s.Main)
	}
	return s, err
}

// Entry is a file of a script, or a link among its packages.
type Entry struct {
	Name   string
	Info   fs.FileInfo // with links followed
	Target string      // of a link

	root *os.Root
	real string // its path in root, with no link on the way
}

func (e Entry) read() (string, error) {
	f, err := e.root.OpenFile(e.real, os.O_RDONLY|syscall.O_NONBLOCK, 0) // should it be a pipe by now
	if err != nil {
		return "", err
	}
	defer f.Close()
	var content strings.Builder
	content.Grow(int(e.Info.Size()))
	_, err = io.Copy(&content, io.LimitReader(f, e.Info.Size()))
	return content.String(), err
}

// Walk visits, in order, all that belongs to the script in a folder. It follows links, and
// refuses one that leads out of the folder.
func Walk(folder string, visit func(Entry) error) error {
	folder, err := filepath.Abs(folder)
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	return (&walker{root: root, visit: visit}).folder(".", []string{"."})
}

type walker struct {
	root  *os.Root
	visit func(Entry) error
	size  int64
	count int
}

// folder walks what the script has at name. The way there is the folders, as they really are, from the top to this one.
func (w *walker) folder(name string, way []string) error {
	here := way[len(way)-1]
	listing, err := fs.ReadDir(w.root.FS(), here)
	if err != nil {
		return err
	}
	if name != "." && slices.ContainsFunc(listing, func(d fs.DirEntry) bool { return d.Name() == "pyvenv.cfg" }) {
		return nil // a virtual environment, for the developer's own machine
	}
	for _, item := range listing {
		e := Entry{Name: path.Join(name, item.Name()), root: w.root, real: path.Join(here, item.Name())}
		if leftOut(e.Name, item) {
			continue
		}
		if w.count++; w.count > MaxFiles {
			return fmt.Errorf("this folder has more than the limit of %d files", MaxFiles)
		}
		isLink := item.Type() == fs.ModeSymlink
		if isLink {
			e.real, e.Info, err = w.follow(e)
		} else {
			e.Info, err = item.Info()
		}
		switch {
		case errors.Is(err, fs.ErrNotExist): // it has gone meanwhile, or is a link to nothing
			err = nil
		case err != nil:
		case e.Info.IsDir() && isLink && InModules(e.Name): // a package finds its own by where it really is
			e.Target = e.real
			err = w.visit(e)
		case e.Info.IsDir() && slices.Contains(way, e.real):
			err = fmt.Errorf("the link %s leads to a folder that holds it", e.Name)
		case e.Info.IsDir():
			err = w.folder(e.Name, append(way, e.real))
		case !e.Info.Mode().IsRegular():
		case e.Info.Size() > MaxSize-w.size:
			err = fmt.Errorf("this folder is over the limit of %s for a plugin", spell.FormatSize(MaxSize))
		default:
			w.size += e.Info.Size()
			err = w.visit(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// follow returns where a link really leads.
func (w *walker) follow(e Entry) (string, fs.FileInfo, error) {
	target, err := filepath.EvalSymlinks(filepath.Join(w.root.Name(), e.real))
	if err != nil {
		return "", nil, err
	}
	if target, err = filepath.Rel(w.root.Name(), target); err != nil || !filepath.IsLocal(target) {
		return "", nil, fmt.Errorf("the link %s leads out of this folder: put a copy in its place", e.Name)
	}
	info, err := w.root.Stat(target)
	return filepath.ToSlash(target), info, err
}

// leftOut passes over hidden files, such as .git and .env, Python's caches, and what could not
// be imported from a package of npm's.
func leftOut(name string, item fs.DirEntry) bool {
	switch base := item.Name(); {
	case strings.HasPrefix(base, "."):
		return !InModules(name) || base == ".bin" || !item.IsDir() // pnpm keeps the packages in a hidden folder
	case InModules(name) && item.Type().IsRegular():
		return !slices.Contains(Loadable, path.Ext(base)) || strings.HasSuffix(base, ".d.ts")
	}
	return item.Name() == "__pycache__"
}
