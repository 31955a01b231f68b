package release

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/script/source"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/runtime"
)

var errMissing = errors.New("no such file")

func readerOf(name string) func(path string) ([]byte, error) {
	if strings.HasPrefix(name, pluginFolder) {
		return readPlugin
	}
	return config.Read
}

// located is what the path of a plugin stands for.
type located struct {
	path   string
	script string // the name of the script that takes the place of a missing module, with a slash if it is a folder
	err    error
}

func isModule(path string) bool { return strings.EqualFold(filepath.Ext(path), ".wasm") }

// locate looks for a script of the same name, if there is no module at a path.
func locate(path string) located {
	found := located{path: path}
	if _, err := os.Lstat(path); !isModule(path) || !errors.Is(err, fs.ErrNotExist) {
		return found
	}
	var scripts []string
	for _, extension := range source.Extensions {
		if _, err := os.Lstat(stem(path) + extension); err == nil {
			scripts = append(scripts, filepath.Base(stem(path)+extension))
		}
	}
	if isScriptFolder(stem(path)) {
		scripts = append(scripts, filepath.Base(stem(path))+"/")
	}
	if len(scripts) > 0 {
		found = located{path: filepath.Join(filepath.Dir(path), scripts[0]), script: scripts[0]}
	}
	if len(scripts) > 1 {
		found.err = fmt.Errorf("there is also %s: remove one, or choose with plugin = %q", scripts[1], scripts[0])
	}
	return found
}

func isScriptFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir() && len(source.Mains(path)) > 0
}

// readPlugin returns the module that a path stands for, or its script as [source.Source.Pack] has it.
// Its errors leave naming the path to the caller.
func readPlugin(path string) ([]byte, error) {
	found := locate(path)
	switch info, err := os.Stat(found.path); {
	case found.err != nil:
		return nil, found.err
	case err == nil && info.IsDir() && !isModule(found.path):
		script, err := source.ReadFolder(found.path)
		if err != nil {
			return nil, err
		}
		return script.Pack()
	case !source.IsScript(found.path):
		return readFile(found.path)
	}
	text, err := readFile(found.path)
	if err != nil {
		return nil, err
	}
	return source.Single(filepath.Base(found.path), string(text)).Pack()
}

// readFile refuses, without reading, a file that is over the limit or is not a regular one.
func readFile(path string) ([]byte, error) {
	// Opening a named pipe would otherwise wait for a writer.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, reason(err)
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, reason(err)
	case info.IsDir():
		return nil, errors.New("this is a folder, not a WebAssembly file")
	case !info.Mode().IsRegular():
		return nil, errors.New("this is a pipe or a device, not a file")
	case info.Size() > runtime.MaxPluginSize:
		return nil, fmt.Errorf("%s is over the limit of %s for a plugin",
			spell.FormatSize(info.Size()), spell.FormatSize(runtime.MaxPluginSize))
	}
	content := make([]byte, info.Size())
	if _, err := io.ReadFull(f, content); err != nil {
		return nil, reason(err)
	}
	return content, nil
}

// reason strips a file error of its operation and path.
func reason(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errMissing
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

// listPlugins returns the names of a folder's plugins, in order. That of a folder ends in a slash.
func listPlugins(folder string) (files []string) {
	found, _ := os.ReadDir(folder) // a folder that cannot be read shows in each plugin's error
	for _, file := range found {
		switch name := file.Name(); {
		case isPlugin(name) && !file.IsDir():
			files = append(files, name)
		case !file.Type().IsRegular() && !strings.HasPrefix(name, ".") && isScriptFolder(filepath.Join(folder, name)):
			files = append(files, name+"/")
		}
	}
	return files
}

// isPlugin reports whether a file's name is that of a plugin. Hidden files are not: they are
// the temporary copies of editors and rsync, and the resource forks of macOS.
func isPlugin(name string) bool {
	return (isModule(name) || source.IsScript(name)) && !strings.HasPrefix(name, ".")
}

// suggest is [spell.Suggest] for the plugins beside a path. It leaves out the extension, which
// would make all short names look alike.
func suggest(path string) string {
	name, files := filepath.Base(path), map[string]string{}
	for _, file := range listPlugins(filepath.Dir(path)) {
		if file != name { // which would be a dangling link
			files[stem(file)] = file
		}
	}
	near, ok := spell.Nearest(stem(name), slices.Sorted(maps.Keys(files)))
	if !ok {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", files[near])
}

func stem(file string) string {
	return strings.TrimSuffix(strings.TrimSuffix(file, filepath.Ext(file)), "/")
}
