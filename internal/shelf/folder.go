package shelf

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/internal/watch"
	"github.com/wasched/wasched/runtime"
)

var errMissing = errors.New("no such file")

// Read returns the bytes of a plugin's file. It refuses, without reading, a file that is
// over the limit or is not a regular one. Its errors leave naming the path to the caller.
func Read(path string) ([]byte, error) {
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

func missing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// Unnamed returns the folder's .wasm files that are not among names, in order. A file is
// returned once, and again only if it has been named or gone in between.
func (s *Shelf) Unnamed(names []string) []string {
	files, named := s.list(), set(names)
	s.mu.Lock()
	defer s.mu.Unlock()
	var fresh []string
	unnamed := map[string]bool{}
	for _, file := range files {
		if named[file] {
			continue
		}
		unnamed[file] = true
		if !s.hinted[file] {
			fresh = append(fresh, file)
		}
	}
	s.hinted = unnamed
	return fresh
}

// list returns the names of the folder's plugins, and notes them for near matches.
func (s *Shelf) list() []string {
	found, _ := os.ReadDir(s.dir) // a folder that cannot be read shows in each plugin's error
	var files []string
	for _, file := range found {
		if watch.IsPlugin(file.Name()) && !file.IsDir() {
			files = append(files, file.Name())
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files = files
	return files
}

// suggest is [spell.Suggest] for files. It leaves out the extension, which would make all
// short names look alike.
func suggest(name string, files []string) string {
	files = slices.DeleteFunc(slices.Clone(files), func(file string) bool { return file == name }) // a dangling link
	stems := make([]string, len(files))
	for i, file := range files {
		stems[i] = stem(file)
	}
	near, ok := spell.Nearest(stem(name), stems)
	if !ok {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", files[slices.Index(stems, near)])
}

func stem(file string) string { return strings.TrimSuffix(file, filepath.Ext(file)) }
