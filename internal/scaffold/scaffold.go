// Package scaffold writes the files that get a newcomer going.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/BurntSushi/toml"

	"github.com/wasched/wasched/internal/config"
)

//go:embed starter/schedules.toml starter/hello.wasm starter/gitignore
var starter embed.FS

// Init writes a project that runs as it is, and returns the paths that it
// wrote. It replaces nothing.
func Init(dir string) ([]string, error) {
	if path := filepath.Join(dir, "schedules.toml"); exists(path) {
		return nil, fmt.Errorf("%s is there already: start it with \"wasched run\", or choose another folder", path)
	}
	var written []string
	for _, file := range [][2]string{{"hello.wasm", "plugins/hello.wasm"}, {"gitignore", ".gitignore"}, {"schedules.toml", "schedules.toml"}} {
		data, err := starter.ReadFile("starter/" + file[0])
		if err != nil {
			return nil, err
		}
		path := filepath.Join(dir, file[1])
		if err := create(path, data); err == nil {
			written = append(written, path)
		} else if !errors.Is(err, fs.ErrExist) {
			return written, err
		}
	}
	return written, nil
}

// ShellWord quotes text for a POSIX shell, if it needs that.
func ShellWord(text string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./", r)
	}
	if !strings.ContainsFunc(text, special) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// create writes a new file, with the folders above it.
func create(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}

// Entry returns the lines that make a job of a plugin's file, under a name that
// file does not have yet.
func Entry(plugin string, file *config.File) string {
	stem := strings.TrimSuffix(strings.TrimSuffix(plugin, filepath.Ext(plugin)), "/")
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' {
			return r
		}
		return '-'
	}, stem)
	for base, n := name, 2; file.Find(name) != nil; n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	entry := fmt.Sprintf("[%s]\nschedule = \"every 1m\"", toml.Key{"jobs", name})
	if extension := filepath.Ext(plugin); name != stem || extension != strings.ToLower(extension) {
		entry += fmt.Sprintf("\nplugin = %q", plugin)
	}
	return entry
}
