package release

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wasched/wasched/runtime"
)

// fixture is a loader over the current folder, in fake time and with no file events.
type fixture struct {
	*testing.T
	*Loader
	r     *Release // in force
	idle  []byte
	guard func() error // if set, it meets each content first
}

const jobA = "jobs.a.schedule = 'manual'\n"

func withLoader(t *testing.T, test func(f *fixture)) {
	idle, err := os.ReadFile("testdata/idle.wasm")
	must(t, err)
	t.Chdir(t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, r: &Release{}, idle: idle}
		p := Project{Config: Main, Plugins: "plugins", State: "state"}
		cache := NewCache(p)
		defer cache.Close()
		must(t, cache.runtime.Close())
		cache.runtime = runtime.New(runtime.Options{Guard: func(context.Context, []byte) error {
			if f.guard != nil {
				return f.guard()
			}
			return nil
		}})
		f.Loader = NewLoader(p, cache)
		must(t, os.Mkdir("plugins", 0o755))
		test(f)
	})
}

// module returns a valid module with a custom section for each label.
func (f *fixture) module(labels ...string) string {
	wasm := slices.Clone(f.idle)
	for _, label := range labels {
		wasm = append(append(wasm, 0, byte(len(label)+1), byte(len(label))), label...)
	}
	return string(wasm)
}

// start writes the files, which come as names and contents, and loads them.
func (f *fixture) start(files ...string) {
	f.Helper()
	for pair := range slices.Chunk(files, 2) {
		write(f.T, pair[0], pair[1])
	}
	var err error
	f.r, err = f.Load(f.Context(), f.r)
	must(f.T, err)
}

// look looks, and once more when the compiles have got as far as they can.
func (f *fixture) look() {
	f.Helper()
	for range 2 {
		var err error
		f.r, err = f.Look(f.Context(), f.r, false)
		must(f.T, err)
		synctest.Wait()
	}
}

// rest gives what has been written the time to count as whole.
func (f *fixture) rest() {
	f.Helper()
	f.look()
	time.Sleep(settle)
	f.look()
}

// want checks the release's a.wasm: its content, and the start of its fault.
func (f *fixture) want(content, fault string) {
	f.Helper()
	got, hash := f.r.Files["plugins/a.wasm"], ""
	if content != "" {
		hash = Hash([]byte(content))
	}
	if got.Hash != hash || got.Loading || (got.Fault == "") != (fault == "") || !strings.HasPrefix(filepath.ToSlash(got.Fault), fault) {
		f.Fatalf("the release has %+v, want the hash %q and the fault %q", got, hash, fault)
	}
	if _, err := f.r.Plugin(f.r.Config.Find("a")); (err == nil) != (content != "") {
		f.Fatalf("asking for its plugin gives the error %v", err)
	}
}
