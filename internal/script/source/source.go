// Package source holds a script's files as one value, which a release knows by its hash and a
// cluster passes between machines.
package source

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Extensions are those of the files that a job can run as a script.
var Extensions = []string{".py", ".js", ".mjs", ".ts"}

// IsScript reports whether a file's name is that of a script.
func IsScript(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains(Extensions, path.Ext(name)) && !strings.HasSuffix(name, ".d.ts")
}

// Source is a script. Its paths are relative to its folder, with slashes.
type Source struct {
	Main  string
	Files map[string]string
	Links map[string]string // from a folder in node_modules to the one that it really is
}

// Single returns a script of one file.
func Single(name, text string) *Source {
	return &Source{Main: name, Files: map[string]string{name: text}}
}

// IsPython reports whether the script is in Python. Any other is in JavaScript or TypeScript.
func (s *Source) IsPython() bool { return strings.EqualFold(path.Ext(s.Main), ".py") }

// Code returns a file as UTF-8, without the mark that an editor may have put first.
func (s *Source) Code(name string) string {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), s.Files[name]) // which replaces what it cannot read
	return text
}

// Error is a mistake in one of a script's files.
type Error struct {
	File string `json:"file"`
	Line int    `json:"line"` // 0 if it is not known
	Text string `json:"text"`
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Text
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Text)
}

// A packed script is this line, the name of its main file and a NUL, and then a tar archive.
const magic = "wasched script 1\n"

// IsPacked tells a packed script from a WebAssembly module.
func IsPacked(content []byte) bool { return bytes.HasPrefix(content, []byte(magic)) }

// Pack returns bytes that depend only on the script's paths and contents.
func (s *Source) Pack() ([]byte, error) {
	packed := bytes.NewBufferString(magic + s.Main + "\x00")
	archive := tar.NewWriter(packed)
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		errs = append(errs, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(s.Files[name]))}))
		_, _ = io.WriteString(archive, s.Files[name]) // the next call has its error
	}
	for _, name := range slices.Sorted(maps.Keys(s.Links)) {
		errs = append(errs, archive.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: s.Links[name]}))
	}
	err := errors.Join(append(errs, archive.Close())...)
	return packed.Bytes(), err
}

// Unpack undoes [Source.Pack].
func Unpack(packed []byte) (*Source, error) {
	main, rest, _ := bytes.Cut(bytes.TrimPrefix(packed, []byte(magic)), []byte{0})
	s := &Source{Main: string(main), Files: map[string]string{}, Links: map[string]string{}}
	for archive := tar.NewReader(bytes.NewReader(rest)); ; {
		header, err := archive.Next()
		switch _, hasMain := s.Files[s.Main]; {
		case errors.Is(err, io.EOF) && hasMain:
			return s, nil
		case err != nil || !fs.ValidPath(header.Name) || header.Size > int64(len(rest)):
			return nil, errors.New("the packed script is damaged")
		case header.Typeflag == tar.TypeSymlink:
			s.Links[header.Name] = header.Linkname
		default:
			var content strings.Builder
			_, _ = io.Copy(&content, archive) // the next call has its error
			s.Files[header.Name] = content.String()
		}
	}
}
