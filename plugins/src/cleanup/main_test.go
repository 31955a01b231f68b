package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var now = time.Date(2027, 6, 1, 0, 0, 0, 0, time.UTC)

func TestOldFilesThatMatchAreDeleted(t *testing.T) {
	t.Chdir(t.TempDir())
	ages := map[string]int{"old.log": 31, "deep/older.log": 400, "edge.log": 30, "new.log": 1, "old.txt": 31}
	for path, days := range ages {
		changed := now.AddDate(0, 0, -days)
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte("12345"), 0o666), os.Chtimes(path, changed, changed))
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, step := range [][2]string{
		{"-dry-run .", "would delete deep/older.log\nwould delete old.log\nwould delete 2 files, 10 bytes\n"},
		{".", "deleted deep/older.log\ndeleted old.log\ndeleted 2 files, 10 bytes\n"},
		{".", "deleted 0 files, 0 bytes\n"},
	} {
		var out strings.Builder
		if err := run(strings.Fields("-days 30 -match *.log "+step[0]), now, &out); err != nil || filepath.ToSlash(out.String()) != step[1] {
			t.Errorf("%s: got %q and %v, want %q", step[0], &out, err, step[1])
		}
	}
	if left, _ := filepath.Glob("*.*"); strings.Join(left, " ") != "edge.log new.log old.txt" {
		t.Errorf("these are left: %q", left)
	}
}

func TestMistakesAreRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, args := range []string{".", "-days 30", "-days 30 . -dry-run", "-days 30 -match [ .", "-days 30 missing"} {
		if run(strings.Fields(args), now, io.Discard) == nil {
			t.Errorf("%q was accepted", args)
		}
	}
}
