package release

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func never(string) bool { return false }

// reread reads the file as a loader would, and reports whether it had to.
func reread(file *tracked) bool {
	file.observe(never)
	if !file.stale() {
		return false
	}
	file.refresh(os.ReadFile)
	return true
}

func TestFileThatWasReadEarlyIsReadAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := &tracked{path: filepath.Join(t.TempDir(), "file"), lookAt: lookAt}
		write(t, file.path, "one")
		reread(file)
		time.Sleep(settle)
		if !reread(file) {
			t.Fatal("it was trusted while a second write could have left the same times")
		}
		if reread(file) {
			t.Fatal("an untouched file is read again")
		}
	})
}

func TestChangesAreSeenFromOutside(t *testing.T) {
	then := time.Unix(1e9, 0)
	dated := func(t *testing.T, path, text string) {
		write(t, path, text)
		must(t, os.Chtimes(path, then, then))
	}
	for name, change := range map[string]func(t *testing.T, path string){
		"size":    func(t *testing.T, path string) { dated(t, path, "three") },
		"time":    func(t *testing.T, path string) { write(t, path, "two") },
		"mode":    func(t *testing.T, path string) { must(t, os.Chmod(path, 0o400)) },
		"removal": func(t *testing.T, path string) { must(t, os.Remove(path)) },
		"identity": func(t *testing.T, path string) {
			dated(t, path+"2", "two")
			link(t, path+"2", path)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "file")
				dated(t, path, "one")
				file := &tracked{path: path, lookAt: lookAt}
				reread(file)
				time.Sleep(settle)
				reread(file)
				if reread(file) {
					t.Fatal("it never came to rest")
				}
				change(t, path)
				if !reread(file) {
					t.Fatal("the change was missed")
				}
			})
		})
	}
}
