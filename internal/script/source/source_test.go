package source

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// tree makes a folder of files, and of links where a line has an arrow.
func tree(t *testing.T, lines ...string) string {
	top := filepath.Join(t.TempDir(), "script")
	for _, line := range lines {
		name, target, isLink := strings.Cut(line, " -> ")
		path := filepath.Join(top, name)
		err := os.MkdirAll(filepath.Dir(path), 0o777)
		if err == nil && isLink {
			err = os.Symlink(strings.ReplaceAll(target, "$TOP", top), path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(name), 0o666)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return top
}

func TestWhatBelongsToAScript(t *testing.T) {
	s, err := ReadFolder(tree(t,
		"..data/main.py", "main.py -> ..data/main.py", "..data/lib/a.py", "lib -> ..data/lib", "whole -> $TOP/data.csv", "data.csv", "dangling -> none",
		".env", ".git/HEAD", "__pycache__/main.pyc", "venv/pyvenv.cfg", "venv/bin/python -> /",
		"node_modules/.bin/x -> /", "node_modules/.pnpm/p/index.js", "node_modules/.pnpm/p/index.d.ts", "node_modules/.pnpm/p/README.md", "node_modules/p -> .pnpm/p",
	))
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"data.csv", "lib/a.py", "main.py", "node_modules/.pnpm/p/index.js", "whole"}
	if got := slices.Sorted(maps.Keys(s.Files)); !slices.Equal(got, want) || s.Files["whole"] != "data.csv" || s.Links["node_modules/p"] != "node_modules/.pnpm/p" {
		t.Errorf("got %+v, want %q", s, want)
	}

	packed, err := s.Pack()
	again, _ := s.Pack()
	back, backErr := Unpack(packed)
	if err != nil || backErr != nil || !IsPacked(packed) || !bytes.Equal(packed, again) || !reflect.DeepEqual(back, s) {
		t.Errorf("it came back as %+v (%v, %v)", back, err, backErr)
	}
	if _, err := Unpack(packed[:len(packed)/2+100]); err == nil {
		t.Error("half of it was unpacked")
	}
}

func TestFoldersThatAreRefused(t *testing.T) {
	for want, lines := range map[string][]string{
		"has no main.py":                       {"lib.py"},
		"both main.py and main.ts":             {"main.py", "main.ts"},
		"the link key leads out":               {"main.js", "../key", "key -> ../key"},
		"the link node_modules leads out":      {"main.js", "../modules/a.js", "node_modules -> $TOP/../modules"},
		"the link node_modules/p leads out":    {"main.js", "../p/index.js", "node_modules/p -> ../../p"},
		"the link a/up leads to a folder that": {"main.js", "a/up -> .."},
		"main.js is not a regular file":        {"main.js/x"},
	} {
		if _, err := ReadFolder(tree(t, lines...)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", lines, err, want)
		}
	}
	large := tree(t, "main.py", "large")
	if err := os.Truncate(filepath.Join(large, "large"), MaxSize); err != nil {
		t.Fatal(err)
	}
	if err := Walk(large, func(Entry) error { return nil }); err == nil || !strings.Contains(err.Error(), "over the limit of 256MiB") {
		t.Errorf("got %v", err)
	}
}
