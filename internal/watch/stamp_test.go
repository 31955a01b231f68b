package watch

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestStampDistrustsAFileForOneGrain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "file")
		write(t, path, "one")
		var s Stamp
		for range 3 { // at the start, the middle and the end of the grain
			if !s.Stale(path) {
				t.Fatalf("trusted after %v, when a second write could have left the same times", s.Age())
			}
			time.Sleep(grain / 2)
		}
		if s.Stale(path) || s.Moved(path) {
			t.Fatal("an untouched file must be read again")
		}
	})
}

func TestStampSeesChanges(t *testing.T) {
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
				var s Stamp
				trust := func() {
					s.Stale(path)
					time.Sleep(grain)
					s.Stale(path)
					if s.Stale(path) {
						t.Fatal("the stamp never came to rest")
					}
				}
				trust()
				change(t, path)
				if !s.Moved(path) || !s.Stale(path) {
					t.Fatal("the change was missed")
				}
				trust()
			})
		})
	}
}
