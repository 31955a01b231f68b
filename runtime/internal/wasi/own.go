package wasi

import (
	"path"
	"slices"
)

// This file serves a script's own files, from memory.

// OwnPath is where a guest finds [System.Own].
const OwnPath = "/plugin"

// Folder is a tree of files that never changes.
type Folder struct {
	files map[string]string   // by the guest's path
	names map[string][]string // of what each folder holds
}

// NewFolder returns a folder of these contents, by their clean, relative paths.
func NewFolder(files map[string]string) *Folder {
	f := &Folder{files: make(map[string]string, len(files)), names: map[string][]string{}}
	for name, content := range files {
		at := path.Join(OwnPath, name)
		f.files[at] = content
		for known := false; !known && len(at) > len(OwnPath); at = path.Dir(at) {
			above := path.Dir(at)
			known = f.names[above] != nil
			f.names[above] = append(f.names[above], path.Base(at))
		}
	}
	for _, names := range f.names {
		slices.Sort(names)
	}
	return f
}

func (f *Folder) locate(path string) place {
	if content, isFile := f.files[path]; isFile {
		return place{path: path, special: &special{content: &content}}
	}
	return place{path: path, names: f.names[path]}
}
