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
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/runtime"
)

var errMissing = errors.New("no such file")

func readerOf(name string) func(path string) ([]byte, error) {
	if strings.HasPrefix(name, pluginFolder) {
		return readModule
	}
	return config.Read
}

// readModule returns the bytes of a plugin's file. It refuses, without reading, a file that is
// over the limit or is not a regular one. Its errors leave naming the path to the caller.
func readModule(path string) ([]byte, error) {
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
		return nil, errors.New("this is a pipe or a device, not a WebAssembly file")
	case info.Size() > runtime.MaxPluginSize:
		return nil, fmt.Errorf("%s is over the limit of %s for a plugin",
			spell.FormatSize(info.Size()), spell.FormatSize(runtime.MaxPluginSize))
	}
	wasm := make([]byte, info.Size())
	if _, err := io.ReadFull(f, wasm); err != nil {
		return nil, reason(err)
	}
	return wasm, nil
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

// listPlugins returns the names of a folder's plugins, in order.
func listPlugins(folder string) (files []string) {
	found, _ := os.ReadDir(folder) // a folder that cannot be read shows in each plugin's error
	for _, file := range found {
		if isPlugin(file.Name()) && !file.IsDir() {
			files = append(files, file.Name())
		}
	}
	return files
}

// isPlugin reports whether a file's name is that of a plugin. Hidden files are not: they are
// the temporary copies of editors and rsync, and the resource forks of macOS.
func isPlugin(name string) bool {
	return strings.EqualFold(filepath.Ext(name), ".wasm") && !strings.HasPrefix(name, ".")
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

func stem(file string) string { return strings.TrimSuffix(file, filepath.Ext(file)) }
