package watch

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fsnotify/fsnotify"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// limit is how long a test waits for something that must happen.
const limit = time.Minute

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

func link(t *testing.T, target, path string) {
	t.Helper()
	if err := os.Symlink(target, path+".new"); err != nil {
		t.Skipf("no symbolic links here: %v", err)
	}
	must(t, os.Rename(path+".new", path))
}

func hinted(w *Watcher) bool {
	synctest.Wait()
	select {
	case <-w.Changed():
		return true
	default:
		return false
	}
}

// paced runs test on a watcher that has no file events, in fake time.
func paced(t *testing.T, test func(*testing.T, *Watcher)) {
	synctest.Test(t, func(t *testing.T) {
		w := newWatcher()
		w.running.Go(func() { w.pace(poll) })
		defer w.Close()
		test(t, w)
	})
}

func TestPollsWithoutEvents(t *testing.T) {
	paced(t, func(t *testing.T, w *Watcher) {
		for range 3 {
			time.Sleep(poll - time.Millisecond)
			if hinted(w) {
				t.Fatal("a hint came before the poll")
			}
			time.Sleep(time.Millisecond)
			if !hinted(w) {
				t.Fatal("the poll gave no hint")
			}
		}
	})
}

func TestWaitsForQuietEvenWhenThePollIsDue(t *testing.T) {
	paced(t, func(t *testing.T, w *Watcher) {
		time.Sleep(poll - quiet)
		for range 10 {
			w.stirred <- struct{}{}
			time.Sleep(quiet / 2)
			if hinted(w) {
				t.Fatal("a hint came in the middle of a save")
			}
		}
		time.Sleep(quiet / 2)
		if !hinted(w) {
			t.Fatal("no hint after quiet")
		}
	})
}

func TestEndlessEventsDoNotStarveHints(t *testing.T) {
	paced(t, func(t *testing.T, w *Watcher) {
		for range poll / (quiet / 2) {
			w.stirred <- struct{}{}
			time.Sleep(quiet / 2)
		}
		if !hinted(w) {
			t.Fatal("no hint in a whole poll interval")
		}
	})
}

func TestOverflowIsDrainedAndHintedAt(t *testing.T) {
	paced(t, func(t *testing.T, w *Watcher) {
		source := &fsnotify.Watcher{Events: make(chan fsnotify.Event), Errors: make(chan error)}
		go (&events{source: source}).drain(w.stirred)
		defer close(source.Errors)
		for range 2 {
			source.Errors <- fsnotify.ErrEventOverflow
			time.Sleep(quiet)
			if !hinted(w) {
				t.Fatal("no hint after an overflow")
			}
		}
	})
}

func TestWhichEventsMatter(t *testing.T) {
	root, err := resolve(t.TempDir())
	must(t, err)
	t.Chdir(root)
	must(t, os.Mkdir("plugins", 0o755))
	targets := locate("schedules.toml", "plugins")
	for name, want := range map[string]bool{
		"schedules.toml":      true,
		"plugins":             true,
		"plugins/a.wasm":      true,
		"..data":              true,
		"plugins/..data":      true,
		"wasched.log":         false,
		".wasched":            false,
		".schedules.toml.swp": false,
		"a.wasm":              false,
		"plugins/.a.wasm":     false,
		"plugins/a.wasm.part": false,
		"plugins/src":         false,
	} {
		event := fsnotify.Event{Name: filepath.Join(root, name), Op: fsnotify.Create | fsnotify.Write}
		if got := targets.touchedBy(event); got != want {
			t.Errorf("an event for %s matters = %v, want %v", name, got, want)
		}
	}
}

// Each case changes the disk in steps. The poll is off, so every hint comes from an event.
func TestHearsEveryWayOfSaving(t *testing.T) {
	const file, dir = "app/schedules.toml", "app/plugins"
	type step func(*testing.T)
	save := func(path string) step { return func(t *testing.T) { write(t, path, "saved") } }
	remove := func(path string) step { return func(t *testing.T) { must(t, os.RemoveAll(path)) } }
	project := func(t *testing.T) { write(t, file, ""); write(t, dir+"/a.wasm", "") }
	byRename := func(t *testing.T) { write(t, file+".tmp", "saved"); must(t, os.Rename(file+".tmp", file)) }
	swapTo := func(folder string) step {
		return func(t *testing.T) { write(t, "app/"+folder+"/schedules.toml", folder); link(t, folder, "app/..data") }
	}
	moveAway := func(t *testing.T) { must(t, os.Rename(dir, "old")) }

	for name, c := range map[string]struct {
		before step
		steps  []step
	}{
		"in place":           {project, []step{save(file), save(dir + "/a.wasm"), save(dir + "/b.wasm")}},
		"by rename":          {project, []step{byRename, byRename, save(file)}},
		"folder made again":  {project, []step{remove(dir), save(dir + "/a.wasm"), save(dir + "/b.wasm")}},
		"folder moved away":  {project, []step{moveAway, save(dir + "/a.wasm"), save(dir + "/b.wasm")}},
		"project made again": {project, []step{remove("app"), project, save(file), save(dir + "/b.wasm")}},
		"nothing there yet":  {func(*testing.T) {}, []step{save(file), save(dir + "/a.wasm"), save(dir + "/b.wasm")}},
		"ConfigMap": {
			func(t *testing.T) { swapTo("..1")(t); link(t, "..data/schedules.toml", file) },
			[]step{swapTo("..2"), swapTo("..3")},
		},
		"links to elsewhere": {
			func(t *testing.T) {
				write(t, "etc/jobs.toml", "")
				write(t, "lib/a.wasm", "")
				must(t, os.Mkdir("app", 0o755))
				link(t, "../etc/jobs.toml", file)
				link(t, "../lib", dir)
			},
			[]step{save("etc/jobs.toml"), save("lib/b.wasm")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			c.before(t)
			source, err := fsnotify.NewWatcher()
			if err != nil {
				t.Skipf("no file events here: %v", err)
			}
			w := newWatcher()
			w.listen(source, file, dir)
			defer w.Close()
			defer source.Close()
			for i, step := range c.steps {
				step(t)
				select {
				case <-w.stirred:
				case <-time.After(limit):
					t.Fatalf("step %d was not heard", i+1)
				}
				// The test plays pace's part, so that aiming follows the whole step. Late events
				// of this step could only let the next one pass, never fail it.
				time.Sleep(quiet / 5)
				w.events.aim()
				select {
				case <-w.stirred:
				default:
				}
			}
		})
	}
}

func TestStartHintsAndCloses(t *testing.T) {
	root := t.TempDir()
	file := filepath.Join(root, "schedules.toml")
	w := Start(file, filepath.Join(root, "plugins"))
	defer w.Close()
	write(t, file, "saved")
	select {
	case <-w.Changed():
	case <-time.After(limit):
		t.Fatal("no hint")
	}
	w.Close()
}
