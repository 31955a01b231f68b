package shelf

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/wasched/wasched/runtime"
)

// fixture is a shelf over the folder "plugins", in fake time.
type fixture struct {
	*testing.T
	*Shelf
	idle  []byte
	loads atomic.Int32
	check func() error // if set, decides on each plugin that loads
}

func withShelf(t *testing.T, test func(f *fixture)) {
	idle, err := os.ReadFile("testdata/idle.wasm")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		rt := runtime.New(runtime.Options{})
		defer rt.Close()
		f := &fixture{T: t, idle: idle}
		f.Shelf = New("plugins", rt, func(string, *runtime.Plugin) error {
			f.loads.Add(1)
			if f.check != nil {
				return f.check()
			}
			return nil
		})
		defer f.Close()
		f.must(os.Mkdir("plugins", 0o755))
		test(f)
	})
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// module returns a valid module with a custom section for each label.
func (f *fixture) module(labels ...string) []byte {
	wasm := slices.Clone(f.idle)
	for _, label := range labels {
		wasm = append(append(wasm, 0, byte(len(label)+1), byte(len(label))), label...)
	}
	return wasm
}

func (f *fixture) write(name string, content []byte) {
	if err := os.WriteFile(filepath.Join("plugins", name), content, 0o644); err != nil {
		f.Error(err)
	}
}

// sync checks that the news, in brief, starts with want; or that there is none.
func (f *fixture) sync(want string, names ...string) {
	f.Helper()
	var news []string
	for _, c := range f.Sync(f.Context(), names) {
		switch {
		case c.Err == nil:
			news = append(news, "loaded "+c.Name)
		case c.KeptOld:
			news = append(news, "kept "+filepath.ToSlash(c.Err.Error()))
		default:
			news = append(news, filepath.ToSlash(c.Err.Error()))
		}
	}
	got := strings.Join(news, "; ")
	if got != want && (!strings.HasSuffix(want, ": ") || !strings.HasPrefix(got, want)) {
		f.Fatalf("Sync said %q, want %q", got, want)
	}
}

// current returns the version in use, to be compared and not run.
func (f *fixture) current(name string) *runtime.Plugin {
	f.Helper()
	p, err := f.Acquire(name)
	f.must(err)
	p.Release()
	return p
}

func TestLoadsEachContentOnce(t *testing.T) {
	withShelf(t, func(f *fixture) {
		f.write("a.wasm", f.module("1"))
		f.write("b.wasm", f.module("1"))
		f.sync("loaded a.wasm; loaded b.wasm", "b.wasm", "a.wasm", "b.wasm")
		first := f.current("a.wasm").Hash()

		f.write("a.wasm", f.module("1"))
		f.sync("", "a.wasm", "b.wasm")
		f.write("a.wasm", f.module("2")) // of the same size, and perhaps the same time
		f.sync("loaded a.wasm", "a.wasm")
		if f.current("a.wasm").Hash() == first || f.current("b.wasm").Hash() != first || f.loads.Load() != 3 {
			f.Errorf("wrong versions after %d loads", f.loads.Load())
		}
	})
}

func TestLastGoodVersionStaysAndEachFaultIsToldOnce(t *testing.T) {
	withShelf(t, func(f *fixture) {
		f.write("a.wasm", f.idle)
		f.sync("loaded a.wasm", "a.wasm")
		good := f.current("a.wasm")
		for _, c := range []struct {
			harm func()
			want string
		}{
			{func() { f.write("a.wasm", []byte("junk")) }, "kept plugins/a.wasm: "},
			{func() { f.write("a.wasm", nil) }, "kept plugins/a.wasm: "},
			{func() { f.must(os.RemoveAll("plugins")) }, "kept plugins/a.wasm: no such file"},
			{func() { f.must(os.MkdirAll("plugins/a.wasm", 0o755)) }, "kept plugins/a.wasm: this is a folder, not a WebAssembly file"},
		} {
			c.harm()
			f.sync(c.want, "a.wasm")
			for range 3 {
				f.sync("", "a.wasm")
				time.Sleep(2 * time.Second)
			}
			if f.current("a.wasm") != good {
				f.Fatalf("after %q the good version is gone", c.want)
			}
		}
		f.must(os.Remove("plugins/a.wasm"))
		f.write("a.wasm", f.idle)
		f.sync("loaded a.wasm", "a.wasm")
	})
}

func TestMissingFileGetsANearMatchAndHoldsUpNothing(t *testing.T) {
	withShelf(t, func(f *fixture) {
		f.write("hello.wasm", f.idle)
		f.write("a.wasm", f.idle)
		const want = `plugins/helo.wasm: no such file (did you mean "hello.wasm"?)`
		f.sync("loaded a.wasm; plugins/b.wasm: no such file; "+want, "a.wasm", "b.wasm", "helo.wasm")
		if _, err := f.Acquire("helo.wasm"); err == nil || filepath.ToSlash(err.Error()) != want {
			f.Errorf("Acquire: %v", err)
		}
	})
}

func TestFailedCheckIsBrokenAndTouchingTriesAgain(t *testing.T) {
	withShelf(t, func(f *fixture) {
		touch := func(second int64) {
			f.must(os.Chtimes("plugins/a.wasm", time.Unix(second, 0), time.Unix(second, 0)))
		}
		f.check = func() error { return errors.New("no entry point") }
		f.write("a.wasm", f.idle)
		f.sync("plugins/a.wasm: no entry point", "a.wasm")
		touch(1e9)
		f.sync("", "a.wasm")
		f.check = nil
		f.sync("", "a.wasm")
		touch(2e9)
		f.sync("loaded a.wasm", "a.wasm")
	})
}

func TestSlowCopyIsNeitherLoadedNorBlamed(t *testing.T) {
	for name, c := range map[string]struct {
		pause time.Duration
		cuts  func(valid int) []int // the lengths that the file passes through
	}{
		"steady":                  {settle * 3 / 10, func(n int) []int { return []int{0, 9, n, n + 1, n + 4} }},
		"with pauses":             {patience * 73 / 100, func(n int) []int { return []int{0, 9, n - 1} }},
		"paused between sections": {patience * 73 / 100, func(n int) []int { return []int{n} }},
	} {
		t.Run(name, func(t *testing.T) {
			withShelf(t, func(f *fixture) {
				f.write("a.wasm", f.module("1"))
				f.sync("loaded a.wasm", "a.wasm")
				whole := f.module("2", "3")
				for i, cuts := 0, append(c.cuts(len(f.idle)), len(whole)); i < len(cuts)-1; i++ {
					f.write("a.wasm", whole[:cuts[i]])
					var copying sync.WaitGroup
					copying.Go(func() {
						time.Sleep(c.pause)
						f.write("a.wasm", whole[:cuts[i+1]])
					})
					f.sync("", "a.wasm")
					copying.Wait()
				}
				f.sync("loaded a.wasm", "a.wasm")
			})
		})
	}
}

func TestFileThatChangesDuringItsCompileIsPassedOver(t *testing.T) {
	withShelf(t, func(f *fixture) {
		f.write("a.wasm", f.idle)
		f.check = func() error { f.write("a.wasm", f.module("rest")); return nil }
		f.sync("", "a.wasm")
		if _, err := f.Acquire("a.wasm"); !errors.Is(err, errUnsettled) {
			f.Errorf("Acquire: %v", err)
		}
		f.check = nil
		f.sync("loaded a.wasm", "a.wasm")
	})
}

func TestCanceledSyncBlamesNoFile(t *testing.T) {
	withShelf(t, func(f *fixture) {
		f.write("a.wasm", f.idle)
		ctx, cancel := context.WithCancel(f.Context())
		cancel()
		if changes := f.Sync(ctx, []string{"a.wasm"}); len(changes) > 0 {
			f.Errorf("got %v", changes)
		}
		f.sync("loaded a.wasm", "a.wasm")
	})
}

func TestAcquireDoesNotWaitForBoundedLoads(t *testing.T) {
	withShelf(t, func(f *fixture) {
		f.write("0.wasm", f.idle)
		f.sync("loaded 0.wasm", "0.wasm")
		old, limit := f.current("0.wasm"), goruntime.GOMAXPROCS(0)

		var names []string
		for i := range limit + 2 {
			names = append(names, fmt.Sprint(i, ".wasm"))
			f.write(names[i], f.module(names[i]))
		}
		finish := make(chan struct{})
		f.check = func() error { <-finish; return nil }
		f.loads.Store(0)
		var syncing sync.WaitGroup
		syncing.Go(func() { f.Sync(f.Context(), names) })
		time.Sleep(patience)
		if got := int(f.loads.Load()); got != limit || f.current("0.wasm") != old {
			f.Errorf("%d loads at once, want %d and the old version meanwhile", got, limit)
		}
		close(finish)
		syncing.Wait()
	})
}

func TestFileOverTheLimitIsRefused(t *testing.T) {
	withShelf(t, func(f *fixture) {
		f.write("a.wasm", f.idle)
		f.must(os.Truncate("plugins/a.wasm", 257<<20))
		f.sync("plugins/a.wasm: 257MiB is over the limit of 256MiB for a plugin", "a.wasm")
	})
}

func TestUnnamedIsToldOnceWhileItStaysSo(t *testing.T) {
	withShelf(t, func(f *fixture) {
		for _, name := range []string{"a.wasm", "b.wasm", "._a.wasm", "notes.txt"} {
			f.write(name, f.idle)
		}
		for i, c := range []struct{ named, want string }{
			{"a.wasm", "b.wasm"}, {"a.wasm", ""}, {"b.wasm", "a.wasm"}, {"", "b.wasm"}, {"", ""},
		} {
			if got := strings.Join(f.Unnamed([]string{c.named}), " "); got != c.want {
				f.Errorf("call %d: got %q, want %q", i+1, got, c.want)
			}
		}
	})
}

func TestAcquiredPluginOutlivesItsPlace(t *testing.T) {
	withShelf(t, func(f *fixture) {
		f.write("a.wasm", f.idle)
		f.write("b.wasm", f.module("b"))
		f.sync("loaded a.wasm; loaded b.wasm", "a.wasm", "b.wasm")
		p, err := f.Acquire("a.wasm")
		f.must(err)
		defer p.Release()
		f.Keep([]string{"b.wasm"})
		f.current("b.wasm")
		if _, err := f.Acquire("a.wasm"); !errors.Is(err, errNotLoaded) {
			f.Errorf("Acquire after Keep: %v", err)
		}
		f.Close()
		f.sync("", "a.wasm")
		if result := p.Run(f.Context(), runtime.Spec{}); result.Status != runtime.OK {
			f.Errorf("the run ended as %s: %v", result.Status, result.Err)
		}
	})
}

// The runtime holds on to a plugin until its last release, so one that was collected was released.
func TestAThousandReloadsLeakNothing(t *testing.T) {
	withShelf(t, func(f *fixture) {
		var loaded []weak.Pointer[runtime.Plugin]
		f.checks = []Check{func(_ string, p *runtime.Plugin) error {
			if loaded = append(loaded, weak.Make(p)); len(loaded)%10 == 0 {
				return errors.New("refused")
			}
			return nil
		}}
		for i := range 1000 {
			names := []string{fmt.Sprint(i/7, ".wasm")}
			f.write(names[0], f.module(fmt.Sprint(i)))
			f.Sync(f.Context(), names)
			f.Keep(names)
		}
		f.Close()
		synctest.Wait() // until Sync's goroutines are gone
		goruntime.GC()
		goruntime.GC() // pools let go only at the second
		if len(loaded) != 1000 {
			f.Fatalf("%d loads", len(loaded))
		}
		for i, p := range loaded {
			if p.Value() != nil {
				f.Fatalf("version %d is still held", i)
			}
		}
	})
}
