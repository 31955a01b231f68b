package release

import (
	"fmt"
	"hash/maphash"
	"os"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/script/source"
)

// look is a file's size, times, mode and identity, with links followed.
type look struct {
	path, script     string      // as they were located
	info             os.FileInfo // nil if there is a failure
	changed, written time.Time   // of a script's folder, those of its latest file
	files            uint64      // sums up the looks of that folder's files
	failure          string
}

func lookerOf(name string) func(path string) look {
	if strings.HasPrefix(name, pluginFolder) {
		return lookAtPlugin
	}
	return lookAt
}

func lookAt(path string) look {
	info, err := os.Stat(path)
	if err != nil {
		return look{path: path, failure: err.Error()}
	}
	return look{path: path, info: info, changed: changeTime(info), written: info.ModTime()}
}

var seed = maphash.MakeSeed()

func lookAtPlugin(path string) look {
	found := locate(path)
	l := lookAt(found.path)
	if l.script = found.script; found.err != nil {
		l.info, l.failure = nil, found.err.Error()
	}
	if l.info == nil || !l.info.IsDir() || isModule(l.path) {
		return l
	}
	// The folder's own times also move for what is no part of the script, such as an editor's swap file.
	var files maphash.Hash
	files.SetSeed(seed)
	l.changed, l.written = time.Time{}, time.Time{}
	err := source.Walk(l.path, func(e source.Entry) error {
		changed, written := changeTime(e.Info), e.Info.ModTime()
		fmt.Fprintln(&files, e.Name, e.Target, e.Info.Size(), changed.UnixNano(), written.UnixNano())
		l.changed, l.written = later(l.changed, changed), later(l.written, written)
		return nil
	})
	fmt.Fprint(&files, err) // which reading it will tell
	l.files = files.Sum64()
	return l
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (a look) equal(b look) bool {
	if a.info == nil || b.info == nil {
		return a.failure == b.failure
	}
	return a.path == b.path && a.files == b.files && a.info.Mode() == b.info.Mode() && (a.info.IsDir() || a.info.Size() == b.info.Size()) &&
		a.written.Equal(b.written) && a.changed.Equal(b.changed) && os.SameFile(a.info, b.info)
}
