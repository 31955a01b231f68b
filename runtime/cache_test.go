package runtime

import (
	"context"
	"os"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// loadMisses runs hello in a new runtime, and reports whether the cache lacked it.
func loadMisses(t *testing.T, dir string) (missed bool) {
	t.Helper()
	r := newRuntime(t, Options{CacheDir: dir, Guard: func(context.Context, []byte) error { missed = true; return nil }})
	p, err := r.Load(t.Context(), fixture(t, "hello"))
	if err != nil {
		t.Error(err)
		return missed
	}
	wantHello(t, p)
	return missed
}

// codeFile returns the path of the only compiled code in a cache.
func codeFile(t *testing.T, dir string) string {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(dir, "*", "wazero-*", "*"))
	if len(files) != 1 {
		t.Fatalf("the cache holds %v, want one file", files)
	}
	return files[0]
}

func TestCacheIsPrivateAndReused(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o755))
	if !loadMisses(t, dir) {
		t.Error("an empty cache had the plugin")
	}
	before, err := os.Stat(codeFile(t, dir))
	must(t, err)
	missed := loadMisses(t, dir)
	if after, err := os.Stat(codeFile(t, dir)); missed || err != nil || !os.SameFile(before, after) {
		t.Errorf("compiled again (%v)", err)
	}
	if info, _ := os.Stat(dir); goruntime.GOOS != "windows" && info.Mode().Perm() != 0o700 {
		t.Errorf("the cache has mode %v", info.Mode())
	}
}

func TestCacheHeals(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state", "cache")
	loadMisses(t, dir)
	file := codeFile(t, dir)
	entry := filepath.Dir(filepath.Dir(file))
	code, err := os.ReadFile(file)
	must(t, err)
	flip := func(at int) func() error {
		return func() error {
			damaged := slices.Clone(code)
			damaged[at] ^= 0xff
			return os.WriteFile(file, damaged, 0o600)
		}
	}
	functionCount := len("WAZEVO") + 1 + int(code[len("WAZEVO")])
	for name, damage := range map[string]func() error{
		"a count of billions": flip(functionCount + 3),
		"a wrong jump offset": flip(functionCount + 4),
		"wrong code":          flip(len(code) - 20),
		"cut short":           func() error { return os.Truncate(file, 10) },
		"code deleted":        func() error { return os.Remove(file) },
		"seal deleted":        func() error { return os.Remove(filepath.Join(entry, sealName)) },
		"all deleted":         func() error { return os.RemoveAll(dir) },
	} {
		must(t, damage())
		if !loadMisses(t, dir) {
			t.Errorf("%s: went unnoticed", name)
		}
		if loadMisses(t, dir) {
			t.Errorf("%s: did not heal", name)
		}
	}
}

func TestCacheDeletedUnderALiveRuntime(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "cache")
	r := newRuntime(t, Options{CacheDir: dir})
	p := load(t, r, "probe")
	must(t, os.RemoveAll(dir))
	output(t, p, Spec{})
	load(t, r, "hello")
	if loadMisses(t, dir) {
		t.Error("the cache did not come back")
	}
}

func TestUnwritableCacheIsSkipped(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file") // root can write to any folder
	must(t, os.WriteFile(file, nil, 0o600))
	for _, dir := range []string{file, filepath.Join(file, "cache")} {
		if !loadMisses(t, dir) {
			t.Errorf("%s had the plugin", dir)
		}
	}
}

func TestRuntimesShareACache(t *testing.T) {
	dir := t.TempDir()
	for range 2 { // cold, then warm
		var loads sync.WaitGroup
		for range 8 {
			loads.Go(func() { loadMisses(t, dir) })
		}
		loads.Wait()
	}
	loadMisses(t, dir) // the racers may have spoiled each other's entry
	if left, _ := os.ReadDir(dir); len(left) != 1 || loadMisses(t, dir) {
		t.Errorf("the cache holds %v", left)
	}
}

func TestPruning(t *testing.T) {
	dir := t.TempDir()
	add := func(name string, age time.Duration) string {
		path, then := filepath.Join(dir, name), time.Now().Add(-age)
		must(t, os.Mkdir(path, 0o700))
		must(t, os.WriteFile(filepath.Join(path, "code"), make([]byte, 100), 0o600))
		must(t, os.Chtimes(path, then, then))
		return path
	}
	entry := func(digit string) string { return strings.Repeat(digit, 64) + "-00000000" }
	check := func(kept bool, paths ...string) {
		t.Helper()
		for _, path := range paths {
			if _, err := os.Stat(path); (err == nil) != kept {
				t.Errorf("%s: want kept to be %v, got %v", path, kept, err)
			}
		}
	}
	recent, older, unused := add(entry("1"), time.Hour), add(entry("2"), 24*time.Hour), add(entry("3"), 2*maxUnused)
	busy, abandoned := add(stagingPrefix+"1", 0), add(stagingPrefix+"2", 2*maxStaging)
	foreign := add("notes", 2*maxUnused)

	r := newRuntime(t, Options{CacheDir: dir})
	hello := r.cache.entry(load(t, r, "hello").Hash())
	check(true, hello, recent, older, busy, foreign)
	check(false, unused, abandoned)

	r.cache.prune(sizeOf(hello) + 150)
	check(true, hello, recent, busy, foreign)
	check(false, older)

	// Use makes an entry young again.
	long := time.Now().Add(-2 * maxUnused)
	must(t, os.Chtimes(hello, long, long))
	loadMisses(t, dir)
	check(true, hello)

	// What a busy runtime puts off, it does when it closes.
	load(t, r, "probe")
	r.cache.unpruned = true
	late := add(entry("4"), 2*maxUnused)
	must(t, r.Close())
	check(false, late)
}
