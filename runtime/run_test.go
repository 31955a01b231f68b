package runtime

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	goruntime "runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestGuestsEndAsTheirFirstLineSays(t *testing.T) {
	reasons := map[string]string{
		"endless-recursion":    "trap: stack overflow",
		"exit-minus-one":       "exit code -1",
		"grow-memory":          "with a budget of 64MiB",
		"large-initial-memory": "starts with 1GiB of memory, over its budget of 64MiB",
		"large-table":          "table",
		"log-outside-memory":   "4294967295 bytes at address 65000, outside its memory of 64KiB",
		"no-entry-point":       `exports no "_start"`,
		"spin-loop":            "timed out after 200ms",
		"trap":                 "trap: integer divide by zero",
		"undeclared-global":    "global",
		"unknown-import":       "imports env.launch",
	}
	sources, _ := filepath.Glob("testdata/guests/*.wat")
	if len(sources) == 0 {
		t.Fatal("no guests")
	}
	r := newRuntime(t, Options{})
	for _, source := range sources {
		name := strings.TrimSuffix(filepath.Base(source), ".wat")
		t.Run(name, func(t *testing.T) {
			text, err := os.ReadFile(source)
			must(t, err)
			want := Status(strings.Fields(string(text))[2])
			spec := Spec{Memory: 64 << 20, Timeout: ample, Stdout: io.Discard}
			if want == Timeout {
				spec.Timeout = 200 * time.Millisecond
			}
			p, err := r.Load(t.Context(), fixture(t, "guests/"+name))
			if err == nil {
				defer p.Release()
				err = p.CheckEntry("")
			}
			got := Result{Status: "refused", Err: err}
			if err == nil {
				got = p.Run(t.Context(), spec)
			}
			if got.Status != want || (got.Err == nil) != (want == OK) || got.PeakMemory > spec.Memory {
				t.Errorf("got %+v, want %s", got, want)
			}
			if reason, ok := reasons[name]; ok {
				wantError(t, got.Err, reason)
			}
		})
	}
	wantHello(t, load(t, r, "hello"))
}

func TestSpinningGuestsStopNeitherTheCollectorNorOtherRuns(t *testing.T) {
	r := newRuntime(t, Options{})
	p := load(t, r, "probe")
	var started, ended sync.WaitGroup
	shutdown := errors.New("shutting down")
	ctx, cancel := context.WithCancelCause(withHook(t.Context(), func(*Guest) { started.Done() }))
	started.Add(64)
	for range 64 {
		ended.Go(func() {
			result := p.Run(ctx, Spec{Entry: "hook_and_spin", Timeout: ample})
			if result.Status != Canceled || !errors.Is(result.Err, shutdown) || result.Trapped {
				t.Errorf("got %+v, want canceled", result)
			}
		})
	}
	started.Wait()
	goruntime.GC()
	wantHello(t, load(t, r, "hello"))
	cancel(shutdown)
	ended.Wait()
}

func TestCanceledRunDoesNotStart(t *testing.T) {
	ctx, cancel := context.WithCancel(withHook(t.Context(), func(*Guest) { t.Error("the guest ran") }))
	cancel()
	wantResult(t, probe(t).Run(ctx, Spec{Entry: "hook"}), Canceled, "canceled")
}

func TestFinishingLateIsATimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := probe(t)
		ctx := withHook(t.Context(), func(*Guest) { time.Sleep(61 * time.Second) })
		for _, entry := range []string{"hook", "hook_and_exit"} {
			wantResult(t, p.Run(ctx, Spec{Entry: entry}), Timeout, "timed out after 1m")
			if result := p.Run(ctx, Spec{Entry: entry, Timeout: 62 * time.Second}); result.Status != OK {
				t.Errorf("%s in time: got %+v", entry, result)
			}
		}
	})
}

func TestExitCodes(t *testing.T) {
	r := newRuntime(t, Options{})
	for _, c := range []struct {
		plugin, entry string
		code          int
	}{
		{"probe", "exit_3", 3},
		{"guests/exit-minus-one", "", -1},
		{"probe", "initialized", 1}, // the number of times that _initialize ran first
	} {
		got := load(t, r, c.plugin).Run(t.Context(), Spec{Entry: c.entry, Timeout: ample})
		if got.Status != Failed || got.ExitCode != c.code || got.Trapped || got.Err.Error() != fmt.Sprint("exit code ", c.code) {
			t.Errorf("%v: got %+v", c, got)
		}
	}
}

func TestEntries(t *testing.T) {
	p := probe(t)
	for entry, want := range map[string]string{
		"radnom":      `exports no "radnom" function (did you mean "random"?)`,
		"memory":      `exports no "memory" function`,
		"takes_one":   `"takes_one" is func(i32): an entry takes nothing`,
		"gives_float": `"gives_float" is func() f64`,
	} {
		wantError(t, p.CheckEntry(entry), want)
		wantResult(t, p.Run(t.Context(), Spec{Entry: entry}), Failed, want)
	}
}

func TestTrapNamesTheGuestsFunctions(t *testing.T) {
	p := probe(t)
	got := p.Run(t.Context(), Spec{Entry: "outer", Timeout: ample})
	if want := "trap: unreachable\n  at inner\n  at outer"; !got.Trapped || got.Err.Error() != want {
		t.Errorf("got %+v, want %q", got, want)
	}
	got = p.Run(t.Context(), Spec{Entry: "deep_trap", Timeout: ample})
	if want := "trap: unreachable" + strings.Repeat("\n  at clear\\x1b[2J\\nscreen", maxFrames) + "\n  ..."; got.Err.Error() != want {
		t.Errorf("got %q, want %q", got.Err, want)
	}
}

func TestStoppedRunSaysWhereItWas(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	got := probe(t).Run(withHook(ctx, func(*Guest) { cancel() }), Spec{Entry: "hook_and_spin", Timeout: ample})
	if want := "context canceled\n  at hook_and_spin"; got.Err.Error() != want {
		t.Errorf("got %q, want %q", got.Err, want)
	}
}

func TestEachRunHasItsOwnMemoryBudget(t *testing.T) {
	p := probe(t)
	for budget, peak := range map[int64]int64{2 * pageSize: 2 * pageSize, 1 << 20: 1 << 20, 200_000: 3 * pageSize, 0: DefaultMemory, 1 << 40: maxMemory} {
		// A guest that copes with the refusal has not failed.
		got := p.Run(t.Context(), Spec{Entry: "grow_all", Memory: budget, Timeout: ample})
		if got.Status != OK || got.PeakMemory != peak {
			t.Errorf("budget %d: got %+v, want a peak of %d", budget, got, peak)
		}
	}
	got := p.Run(t.Context(), Spec{Entry: "grow_all_and_exit", Memory: 1 << 20, Timeout: ample})
	wantResult(t, got, OutOfMemory, "out of memory: asked for 1.06MiB with a budget of 1MiB (exit code 2)")
	wantResult(t, p.Run(t.Context(), Spec{Memory: 2*pageSize - 1}), OutOfMemory, "starts with 128KiB")
}

func TestNoByteSurvivesARun(t *testing.T) {
	p := probe(t)
	for range 3 {
		failing := withHook(t.Context(), func(g *Guest) { g.Fail(io.EOF) })
		wantResult(t, p.Run(failing, Spec{Entry: "scavenge", Timeout: ample}), Failed, "EOF")
		output(t, p, Spec{Entry: "scavenge"})
		output(t, p, Spec{Entry: "scavenge"})
	}
}

func TestHostFunctionsFailOnlyTheirRun(t *testing.T) {
	p := probe(t)
	for want, hook := range map[string]func(*Guest){
		"2 bytes at address 131071":     func(g *Guest) { g.Write(2*pageSize-1, []byte("ab")) },
		"2 bytes at address 4294967295": func(g *Guest) { g.Read(1<<32-1, 2) },
		`two\nlines`:                    func(g *Guest) { g.Fail(errors.New("two\nlines")) },
		"éé...\n":                       func(g *Guest) { g.Fail(errors.New("x" + strings.Repeat("é", 1<<20))) },
		"trap: a bug\n":                 func(*Guest) { panic("a bug") },
		"index out of range":            func(g *Guest) { g.Read(0, 0)[0] = 1 },
	} {
		got := p.Run(withHook(t.Context(), hook), Spec{Entry: "hook", Timeout: ample})
		wantResult(t, got, Failed, want)
		if !got.Trapped || !strings.HasSuffix(got.Err.Error(), "\n  at test.hook\n  at hook") || len(got.Err.Error()) > 4096 {
			t.Errorf("%s: got %+v", want, got)
		}
	}
}

func TestHostFunctionReadsWhatItWrote(t *testing.T) {
	var read string
	probe(t).Run(withHook(t.Context(), func(g *Guest) {
		g.Write(2*pageSize-3, []byte("abc"))
		read = string(g.Read(2*pageSize-2, 2))
	}), Spec{Entry: "hook", Timeout: ample})
	if read != "bc" {
		t.Errorf("read %q, want bc", read)
	}
}

func TestGuestContextEndsWithTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := probe(t), time.Now()
		blocked := withHook(t.Context(), func(g *Guest) {
			time.Sleep(time.Second)
			<-g.Context().Done()
			g.Fail(g.Context().Err())
		})
		wantResult(t, p.Run(blocked, Spec{Entry: "hook", Timeout: time.Hour}), Timeout, "timed out after 1h")
		if took := time.Since(began); took != time.Hour {
			t.Errorf("took %v", took)
		}

		var kept context.Context
		p.Run(withHook(t.Context(), func(g *Guest) { kept = g.Context() }), Spec{Entry: "hook"})
		if kept.Err() == nil {
			t.Error("the context outlived its run")
		}
	})
}

func TestModuleWithNoMemory(t *testing.T) {
	p := load(t, newRuntime(t, Options{}), "no-memory")
	output(t, p, Spec{})
	wantResult(t, p.Run(t.Context(), Spec{Entry: "write", Timeout: ample}), Failed, fmt.Sprint("exit code ", errFault))
}
