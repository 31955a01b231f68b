package release

import (
	"os"
	"path/filepath"
	"testing"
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

func TestWaitEndsAtThePollAnEventOrAWake(t *testing.T) {
	withLoader(t, func(f *fixture) {
		f.start(Main, "# no jobs")
		for _, c := range []struct {
			after string
			cause func()
			want  time.Duration
		}{
			{"nothing", func() {}, poll},
			{"an event", func() { signal(f.stirred) }, 0},
			{"a wake", f.Wake, 0},
			{"half a save", func() { write(t, Main, "#"); f.look(); signal(f.stirred) }, quiet},
		} {
			c.cause()
			if began := time.Now(); !f.Wait(f.Context()) || time.Since(began) != c.want {
				t.Errorf("after %s it waited %s, want %s", c.after, time.Since(began), c.want)
			}
		}
	})
}

func TestOverflowIsDrainedAndHintedAt(t *testing.T) {
	w := &watcher{source: &fsnotify.Watcher{Errors: make(chan error)}, stirred: make(chan struct{}, 1)}
	w.appeared.Store("file", time.Time{})
	go w.drain()
	defer close(w.source.Errors)
	for range 2 {
		w.source.Errors <- fsnotify.ErrEventOverflow
		<-w.stirred
	}
	if _, still := w.appeared.Load("file"); still {
		t.Error("a write may have been lost, yet the file counts as renamed")
	}
}

func watch(t *testing.T, file, dir string) *watcher {
	w := &watcher{file: file, dir: dir, stirred: make(chan struct{}, 1)}
	t.Cleanup(w.Watch())
	if w.source == nil {
		t.Skip("no file events here")
	}
	return w
}

func TestOnlyWritesToOurFilesMatter(t *testing.T) {
	root := resolve(t.TempDir())
	t.Chdir(root)
	write(t, Main, "")
	w := watch(t, Main, "plugins")
	for name, want := range map[string]bool{
		"schedules.toml":      true,
		"plugins/a.wasm":      true,
		"wasched.log":         false,
		".schedules.toml.swp": false,
		"plugins/.a.wasm":     false,
		"plugins/a.wasm.part": false,
	} {
		if got := w.matters(fsnotify.Event{Name: filepath.Join(root, name), Op: fsnotify.Write}); got != want {
			t.Errorf("a write to %s matters = %v, want %v", name, got, want)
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
		"project made again": {project, []step{func(t *testing.T) { remove("app")(t); project(t) }, save(file), save(dir + "/b.wasm")}},
		"nothing there yet":  {save("app/other"), []step{save(file), save(dir + "/a.wasm"), save(dir + "/b.wasm")}},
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
			w := watch(t, file, dir)
			for i, step := range c.steps {
				step(t)
				select {
				case <-w.stirred:
				case <-time.After(limit):
					t.Fatalf("step %d was not heard", i+1)
				}
				// The test plays Wait's part, so that aiming follows the whole step. Late events
				// of this step could only let the next one pass, never fail it.
				time.Sleep(quiet / 5)
				w.aim()
				select {
				case <-w.stirred:
				default:
				}
			}
		})
	}
}
