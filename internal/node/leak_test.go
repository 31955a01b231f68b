package node

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	goruntime "runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"go.uber.org/goleak"

	"github.com/wasched/wasched/internal/logging"
	"github.com/wasched/wasched/internal/release"
	"github.com/wasched/wasched/internal/scaffold"
	"github.com/wasched/wasched/runtime"
)

const testPatience = 60 * time.Second

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(testPatience); check() != nil; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			must(t, check())
		}
	}
}

// newProject returns what `wasched init` makes, with a cache of its own, and its plugin.
func newProject(t *testing.T) (release.Project, []byte) {
	dir := t.TempDir()
	_, err := scaffold.Init(dir)
	must(t, err)
	p := release.Locate(filepath.Join(dir, "schedules.toml"), "", "")
	p.Cache = filepath.Join(dir, "cache")
	hello, err := os.ReadFile(filepath.Join(p.Plugins, "hello.wasm"))
	must(t, err)
	return p, hello
}

// openFiles is 0 on a system that does not list them.
func openFiles() int {
	files, _ := os.ReadDir("/dev/fd")
	return len(files)
}

// Each reload replaces the one job, and loads a plugin that the file before it did not name.
func TestAThousandReloadsLeakNothing(t *testing.T) {
	const reloads, plugins = 1000, 20
	others := goleak.IgnoreCurrent()
	p, hello := newProject(t)
	pluginName := func(i int) string { return fmt.Sprintf("p%d.wasm", i%plugins) }
	for i := range plugins {
		custom := string([]byte{0, 2, 1, 'a' + byte(i)}) // a section that makes the bytes differ
		must(t, os.WriteFile(filepath.Join(p.Plugins, pluginName(i)), []byte(string(hello)+custom), 0o666))
	}

	r, w := io.Pipe()
	log := logging.New(w, logging.Options{JSON: true})
	lines := bufio.NewScanner(r)
	await := func(text string) {
		defer time.AfterFunc(testPatience, func() { r.Close() }).Stop()
		for lines.Scan() {
			if strings.Contains(lines.Text(), text) {
				return
			}
		}
		t.Fatalf("the log never said %s", text)
	}
	d, err := Start(t.Context(), Options{Project: p, Log: log}, func() { t.Error("it gave up") })
	must(t, err)
	await(`"msg":"hello ok"`)
	goroutines, files := goruntime.NumGoroutine(), openFiles()

	loaded := map[weak.Pointer[runtime.Plugin]]bool{}
	for i := range reloads {
		text := fmt.Sprintf("[jobs.job%d]\nschedule = \"every 10ms\"\nplugin = %q\n", i, pluginName(i))
		must(t, os.WriteFile(p.Config+".new", []byte(text), 0o666))
		must(t, os.Rename(p.Config+".new", p.Config))
		d.Reload()
		await(fmt.Sprintf(`"added":["job%d"]`, i))
		eventually(t, func() error {
			r := d.lead.release.Load()
			plugin, err := r.Plugin(r.Config.Jobs[0])
			if err == nil {
				loaded[weak.Make(plugin.(*runtime.Plugin))] = true
			}
			return err
		})
	}
	await(fmt.Sprintf(`"msg":"job%d ok"`, reloads-1))
	r.Close()

	eventually(t, func() error {
		goruntime.GC()
		alive := 0
		for plugin := range loaded {
			if plugin.Value() != nil {
				alive++
			}
		}
		// The plugin of the file before the last may be kept, and pools may have filled.
		const spare = 10
		if g, f := goruntime.NumGoroutine(), openFiles(); alive > 2 || g > goroutines+spare || f > files+spare {
			return fmt.Errorf("%d plugins are loaded; goroutines went from %d to %d, and open files from %d to %d", alive, goroutines, g, files, f)
		}
		return nil
	})
	must(t, d.Stop(context.Background()))
	log.Close(testPatience)
	eventually(t, func() error { return goleak.Find(others) })
}
