package release

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/runtime"
)

func TestEachContentIsCompiledOnceAndNoChangeIsNoRelease(t *testing.T) {
	withLoader(t, func(f *fixture) {
		compiles := 0
		f.guard = func() error { compiles++; return nil }
		f.start(Main, jobA+"jobs.b.schedule = 'manual'", "plugins/a.wasm", f.module("1"), "plugins/b.wasm", f.module("1"))
		first := f.r
		write(t, "plugins/a.wasm", f.module("1"))
		f.rest()
		if f.r != first {
			t.Error("the same content has made a new release")
		}
		write(t, "plugins/a.wasm", f.module("2")) // of the same size, and perhaps the same time
		f.rest()
		f.want(f.module("2"), "")
		if f.r.Files["plugins/b.wasm"] != first.Files["plugins/b.wasm"] || compiles != 2 {
			t.Errorf("after %d compiles the release has %+v", compiles, f.r.Files)
		}
	})
}

func TestLastGoodVersionStaysWithItsFault(t *testing.T) {
	withLoader(t, func(f *fixture) {
		good := f.module()
		f.start(Main, jobA, "plugins/a.wasm", good)
		for _, c := range []struct {
			harm  func()
			fault string
		}{
			{func() { write(t, "plugins/a.wasm", good[:len(good)/2]) }, "plugins/a.wasm: "},
			{func() { write(t, "plugins/a.wasm", "") }, "plugins/a.wasm: "},
			{func() { write(t, "plugins/a.wasm", "\x00asm\x01\x00\x00\x00") }, "plugins/a.wasm: "}, // which has no entry
			{func() { must(t, os.Truncate("plugins/a.wasm", 257<<20)) }, "plugins/a.wasm: 257MiB is over the limit of 256MiB for a plugin"},
			{func() { must(t, os.RemoveAll("plugins")) }, "plugins/a.wasm: no such file"},
			{func() { must(t, os.MkdirAll("plugins/a.wasm", 0o755)) }, "plugins/a.wasm: this is a folder, not a WebAssembly file"},
		} {
			c.harm()
			f.rest()
			f.want(good, c.fault)
			told := f.r
			if f.rest(); f.r != told {
				t.Fatalf("%q has made a second release", c.fault)
			}
		}
		must(t, os.Remove("plugins/a.wasm"))
		write(t, "plugins/a.wasm", good)
		f.rest()
		f.want(good, "")
	})
}

func TestMissingPluginGetsANearMatchAndHoldsUpNothing(t *testing.T) {
	withLoader(t, func(f *fixture) {
		began := time.Now()
		f.start(Main, "jobs.a.schedule = 'manual'\njobs.helo.schedule = 'manual'", "plugins/hello.wasm", f.module(), "plugins/a.wasm", f.module())
		f.want(f.module(), "")
		_, err := f.r.Plugin(f.r.Config.Find("helo"))
		if want := `plugins/helo.wasm: no such file (did you mean "hello.wasm"?)`; err == nil || filepath.ToSlash(err.Error()) != want || time.Since(began) > 0 {
			t.Errorf("after %s: %v", time.Since(began), err)
		}
	})
}

func TestFailedCompileIsTriedAgainWhenThatMayHelp(t *testing.T) {
	withLoader(t, func(f *fixture) {
		f.guard = func() error { return errors.New("out of time") }
		f.start(Main, jobA, "plugins/a.wasm", f.module())
		f.guard = func() error { return fmt.Errorf("cannot start the compiler: %w", syscall.EMFILE) }
		f.rest()
		f.want("", "plugins/a.wasm: out of time")

		must(t, os.Chtimes("plugins/a.wasm", time.Unix(1e9, 0), time.Unix(1e9, 0)))
		f.rest()
		f.want("", "plugins/a.wasm: cannot start the compiler")
		f.guard = nil
		f.rest()
		f.want(f.module(), "")
	})
}

func TestSaveInPlaceHasNoEffectUntilItIsWhole(t *testing.T) {
	withLoader(t, func(f *fixture) {
		f.start(Main, jobA+"jobs.a.keep = 1000\njobs.a.enabled = true\n", "plugins/a.wasm", f.module("1"))
		wasm := f.module("2", "3")
		for path, steps := range map[string][]string{
			Main:             {"", jobA, jobA + "jobs.a.keep = 1000\n", jobA + "jobs.a.keep = 1000\njobs.a.timeout = '1h'\n"},
			"plugins/a.wasm": {"", wasm[:9], f.module(), f.module("2"), wasm},
		} {
			before := f.r
			for _, content := range steps {
				write(t, path, content)
				for range 20 {
					if f.look(); f.r != before || f.Refusal() != nil {
						t.Fatalf("%s has had an effect with %d bytes: %+v, %v", path, len(content), f.r.Files, f.Refusal())
					}
					time.Sleep(settle/20 - time.Millisecond)
				}
			}
			f.rest()
		}
		f.want(wasm, "")
		if job := f.r.Config.Find("a"); job.Timeout != time.Hour || job.Keep != 1000 {
			t.Errorf("the job is %+v", job)
		}
	})
}

func TestFilesThatAreSavedTogetherSettleTogether(t *testing.T) {
	withLoader(t, func(f *fixture) {
		f.start(Main, jobA, "plugins/a.wasm", f.module("1"))
		write(t, "plugins/a.wasm", f.module("22"))
		write(t, Main, jobA+"workers = 1\n")
		f.rest()
		f.want(f.module("22"), "")
	})
}

func TestOnlyJobsWhosePluginIsCompilingWait(t *testing.T) {
	withLoader(t, func(f *fixture) {
		f.start(Main, jobA, "plugins/a.wasm", f.module("1"))
		finish := make(chan struct{})
		f.guard = func() error { <-finish; return nil }
		loading := func(want string) {
			t.Helper()
			got := ""
			for _, job := range f.r.Config.Jobs {
				if f.r.Files[PluginOf(job)].Loading {
					got += job.Name
				}
			}
			if got != want {
				t.Fatalf("the jobs that wait are %q, want %q", got, want)
			}
		}

		write(t, "plugins/b.wasm", f.module("b"))
		write(t, Main, jobA+"jobs.b.schedule = 'manual'\n")
		f.rest()
		f.rest()
		loading("b")
		write(t, "plugins/a.wasm", f.module("2"))
		f.rest()
		f.want(f.module("1"), "") // nothing says that it needs the new version
		write(t, Main, jobA+"jobs.a.args = ['--new']\njobs.b.schedule = 'manual'\n")
		f.rest()
		loading("ab")

		close(finish)
		f.look()
		loading("")
		f.want(f.module("2"), "")
	})
}

func TestFileThatChangesDuringItsCompileIsPassedOver(t *testing.T) {
	withLoader(t, func(f *fixture) {
		f.guard = func() error { return os.WriteFile("plugins/a.wasm", []byte(f.module("rest")), 0o644) }
		write(t, Main, jobA)
		write(t, "plugins/a.wasm", f.module())
		var err error
		f.r, err = f.Look(f.Context(), f.r, true)
		must(t, err)
		synctest.Wait()
		f.look()
		if file := f.r.Files["plugins/a.wasm"]; file.Hash != "" || !file.Loading {
			t.Errorf("the release has %+v", file)
		}
		f.guard = nil
		f.start() // which waits until it is whole
		f.want(f.module("rest"), "")
	})
}

func TestDisabledJobKeepsItsPluginButDoesNotNeedIt(t *testing.T) {
	withLoader(t, func(f *fixture) {
		f.start(Main, jobA, "plugins/a.wasm", f.module())
		write(t, Main, jobA+"jobs.a.enabled = false")
		must(t, os.Remove("plugins/a.wasm"))
		f.rest()
		f.want(f.module(), "")
		write(t, Main, jobA)
		f.rest()
		f.want(f.module(), "plugins/a.wasm: no such file")
	})
}

func TestRefusalIsOneErrorForEachContent(t *testing.T) {
	withLoader(t, func(f *fixture) {
		f.start(Main, jobA, "plugins/a.wasm", f.module())
		good, told := f.r, f.Refusal()
		for _, harm := range []func(){
			func() { write(t, Main, jobA+"jobs.a.timout = 1") },
			func() { write(t, Main, jobA+"jobs.a.timout = 2") },
			func() { must(t, os.Remove(Main)) },
		} {
			harm()
			f.rest()
			refusal := f.Refusal()
			f.rest()
			if refusal == nil || errors.Is(refusal, told) || !errors.Is(f.Refusal(), refusal) || f.r != good {
				t.Fatalf("after %v came %v, and then %v", told, refusal, f.Refusal())
			}
			told = refusal
		}
		write(t, Main, jobA)
		if f.rest(); f.Refusal() != nil || f.r != good {
			t.Errorf("the file is as it was, but: %v", f.Refusal())
		}
	})
}

func TestAbsentFolderRefusesNothingAndExposedOneIsLookedAtAgain(t *testing.T) {
	withLoader(t, func(f *fixture) {
		write(t, "state/x", "")
		f.start(Main, jobA+"jobs.a.dirs = ['in:/in', 'plugins/a.wasm:/file']", "plugins/a.wasm", f.module())
		must(t, f.Refusal())
		link(t, "state", "out")
		write(t, Main, jobA+"jobs.a.dirs = ['out:/out']")
		if f.rest(); !errors.Is(f.Refusal(), config.ErrDir) {
			t.Fatalf("the refusal is %v", f.Refusal())
		}
		link(t, "plugins", "out")
		if f.rest(); f.Refusal() != nil || len(f.r.Config.Find("a").Dirs) != 1 {
			t.Errorf("the refusal is %v", f.Refusal())
		}
	})
}

func TestGateKeepsFilesOutWithoutBlamingThem(t *testing.T) {
	withLoader(t, func(f *fixture) {
		f.start(Main, jobA, "plugins/a.wasm", f.module("1"))
		f.Gate = func(_ context.Context, _ *Release, name, _ string, _ *config.File) (bool, error) {
			return name == Main, nil
		}
		write(t, Main, jobA+"jobs.b.schedule = 'manual'")
		write(t, "plugins/a.wasm", f.module("2"))
		write(t, "plugins/b.wasm", f.module("b"))
		f.rest()
		f.rest()
		f.want(f.module("1"), "")
		if _, err := f.r.Plugin(f.r.Config.Find("b")); !strings.Contains(fmt.Sprint(err), "held back") || len(f.Held()) != 2 {
			t.Errorf("held %q, and b has the error %v", f.Held(), err)
		}
	})
}

func TestUnnamedIsToldOnceWhileItStaysSo(t *testing.T) {
	withLoader(t, func(f *fixture) {
		for _, name := range []string{"a.wasm", "b.wasm", "._a.wasm", "notes.txt"} {
			write(t, "plugins/"+name, f.module())
		}
		for i, c := range []struct{ named, want string }{{"a", "b.wasm"}, {"a", ""}, {"b", "a.wasm"}, {"c", "b.wasm"}, {"c", ""}} {
			f.start(Main, "jobs."+c.named+" = { schedule = 'manual', enabled = false }")
			if got := strings.Join(f.Unnamed(), " "); got != c.want {
				t.Errorf("call %d: got %q, want %q", i+1, got, c.want)
			}
		}
	})
}

func TestReleaseFromElsewhereCompilesWhatItIsAskedFor(t *testing.T) {
	withLoader(t, func(f *fixture) {
		file, err := ParseIn(Main, []byte(jobA+"jobs.b.schedule = 'manual'"), "UTC")
		must(t, err)
		r := &Release{Config: file, Files: map[string]File{"plugins/a.wasm": {Hash: Hash(f.idle)}, "plugins/b.wasm": {Hash: "tidied"}}}
		back := time.Now().Add(3 * time.Second)
		f.cache.Attach(r, func(_ context.Context, hash string) ([]byte, error) {
			switch {
			case time.Now().Before(back):
				return nil, errors.New("the database is away")
			case hash == Hash(f.idle):
				return f.idle, nil
			}
			return nil, ErrGone
		})
		if _, err := r.Plugin(file.Find("a")); !errors.Is(err, ErrNotReady) {
			t.Errorf("at first: %v", err)
		}
		r.Compile(f.Context(), file.Jobs)
		_, errA := r.Plugin(file.Find("a"))
		if _, errB := r.Plugin(file.Find("b")); errA != nil || !errors.Is(errB, ErrGone) {
			t.Errorf("in the end: %v and %v", errA, errB)
		}
	})
}

// The runtime holds on to a plugin until it is released, so one that was collected was released.
func TestPluginLastsAsLongAsARelease(t *testing.T) {
	withLoader(t, func(f *fixture) {
		f.start(Main, jobA, "plugins/a.wasm", f.module())
		first, job := f.r, f.r.Config.Find("a")
		var loaded []weak.Pointer[runtime.Plugin]
		for i := range 200 {
			write(t, "plugins/a.wasm", f.module(fmt.Sprint(i)))
			f.rest()
			plugin, err := f.r.Plugin(job)
			must(t, err)
			loaded = append(loaded, weak.Make(plugin.(*runtime.Plugin)))
		}
		for tries := 0; len(loaded) > 1; tries++ { // cleanups run some time after a collection
			if tries == 1000 {
				t.Fatalf("%d versions are still held", len(loaded))
			}
			goruntime.GC()
			loaded = slices.DeleteFunc(loaded, func(p weak.Pointer[runtime.Plugin]) bool { return p.Value() == nil })
		}
		for _, r := range []*Release{first, f.r} {
			plugin, err := r.Plugin(job)
			must(t, err)
			must(t, plugin.Run(f.Context(), runtime.Spec{}).Err)
			goruntime.KeepAlive(r)
		}
	})
}

// With real events and real time. The loader is only asked whether it would wait.
func TestOnlyARenamedFileIsWholeAtOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, Main, "one")
	w, file := watch(t, Main, "plugins"), &tracked{lookAt: lookAt, path: Main}
	file.observe(w.renamed)
	for _, c := range []struct {
		how    string
		save   func()
		atOnce bool
	}{
		{"by a rename", func() { write(t, "new", "two"); must(t, os.Rename("new", Main)) }, true},
		{"in place", func() { write(t, Main, "three") }, false},
		{"as a new file", func() { must(t, os.Rename(Main, "backup")); write(t, Main, "four") }, false},
	} {
		c.save()
		<-w.stirred
		for deadline := time.Now().Add(limit); time.Now().Before(deadline); {
			if time.Sleep(2 * quiet); w.renamed(Main) == c.atOnce {
				break
			}
		}
		if whole := file.observe(w.renamed); whole != c.atOnce {
			t.Errorf("a file that is saved %s is whole at once: %v", c.how, whole)
		}
	}
}
