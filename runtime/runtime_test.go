package runtime

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const wasmHeader = "\x00asm\x01\x00\x00\x00"

// The types func() and func(i64), and a module of one import, given its kind and type.
func importing(module, name, description string) []byte {
	entry := fmt.Sprintf("\x01%c%s%c%s%s", len(module), module, len(name), name, description)
	return fmt.Appendf(nil, "%s\x01\x08\x02\x60\x00\x00\x60\x01\x7e\x00\x02%c%s", wasmHeader, len(entry), entry)
}

// illTyped is well formed, but its one function drops a value that is not there.
var illTyped = []byte(wasmHeader + "\x01\x04\x01\x60\x00\x00\x03\x02\x01\x00\x0a\x05\x01\x03\x00\x1a\x0b")

func TestRefusals(t *testing.T) {
	random := make([]byte, 4096)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	r := newRuntime(t, Options{CacheDir: t.TempDir()})
	for _, c := range []struct {
		wasm []byte
		want string
	}{
		{nil, "empty"},
		{random, "not a WebAssembly module"},
		{slices.Concat([]byte(wasmHeader), random), ""},
		{[]byte(wasmHeader + "\x01\x05\xff\xff\xff\xff\x0f"), ""}, // four billion types
		{[]byte("\x00asm\x0d\x00\x01\x00"), "component"},
		{make([]byte, MaxPluginSize+1), "larger than the limit of 256MiB"},
		{illTyped, "not a valid WebAssembly module"},
		{importing("wasched", "lgo", "\x00\x00"), `imports wasched.lgo, which the host does not offer (did you mean "wasched.log"?)`},
		{importing("env", "log", "\x00\x00"), `(did you mean "wasched.log"?)`},
		{importing("wasched", "log", "\x00\x01"), "imports wasched.log as func(i64), but it is func(i32, i32, i32)"},
		{importing("gojs", "runtime.wasmExit", "\x00\x00"), "build with GOOS=wasip1"},
		{importing("env", "memory", "\x02\x00\x01"), "imports the memory env.memory"},
		{importing("a\x1b", "\n", "\x00\x00"), `imports a\x1b.\n,`},
	} {
		_, err := r.Load(t.Context(), c.wasm)
		wantError(t, err, c.want)
	}
	if len(r.plugins)+len(r.loading) > 0 {
		t.Errorf("left behind: %v, %v", r.plugins, r.loading)
	}
}

func TestFileCutShortIsRefused(t *testing.T) {
	r, wasm := newRuntime(t, Options{}), fixture(t, "hello")
	wasm = wasm[:bytes.LastIndex(wasm, []byte("hello\n"))+len("hello\n")] // the names that follow are optional
	// With no data count section, a cut just before the data leaves a valid module.
	wholeButForData := bytes.LastIndex(wasm, []byte("\x1a\x0b")) + 2
	for size := range len(wasm) {
		p, err := r.Load(t.Context(), wasm[:size])
		if err == nil && p.CheckEntry("") == nil && size != wholeButForData {
			t.Errorf("the first %d bytes of %d were accepted", size, len(wasm))
		}
	}
	code := bytes.LastIndex(wasm, []byte("_start")) + len("_start") + 2
	counted := slices.Concat(wasm[:code], []byte("\x0c\x01\x02"), wasm[code:])
	p, err := r.Load(t.Context(), counted)
	must(t, err)
	wantHello(t, p)
	_, err = r.Load(t.Context(), counted[:wholeButForData+3])
	wantError(t, err, "data")
}

func TestSameBytesAreCompiledOnce(t *testing.T) {
	var compiles atomic.Int32
	r := newRuntime(t, Options{Guard: func(context.Context, []byte) error { compiles.Add(1); return nil }})
	wasm := fixture(t, "hello")
	plugins := make([]*Plugin, 16)
	var loads sync.WaitGroup
	for i := range plugins {
		loads.Go(func() { plugins[i], _ = r.Load(t.Context(), wasm) })
	}
	loads.Wait()
	p := plugins[0]
	if compiles.Load() != 1 || len(slices.Compact(slices.Clone(plugins))) != 1 || p.Hash() != fmt.Sprintf("%x", sha256.Sum256(wasm)) {
		t.Fatalf("%d compiles gave %v", compiles.Load(), plugins)
	}

	p.Retain()
	for range plugins {
		p.Release()
	}
	wantHello(t, p)
	p.Release()
	if got := p.Run(t.Context(), Spec{}); !errors.Is(got.Err, ErrClosed) || len(r.plugins) > 0 {
		t.Errorf("after the last release: got %+v, with %d plugins", got, len(r.plugins))
	}

	again := load(t, r, "hello")
	p.Release() // once too often, which must not touch its successor
	wantHello(t, again)
}

func TestCanceledLoadDoesNotFailThoseWhoWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRuntime(t, Options{Guard: func(ctx context.Context, _ []byte) error {
			time.Sleep(time.Minute)
			return ctx.Err()
		}})
		wasm := fixture(t, "hello")
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for range 2 { // one that compiles, and one that waits
			go func() {
				if _, err := r.Load(ctx, wasm); !errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("got %v", err)
				}
			}()
			synctest.Wait()
		}
		wantHello(t, load(t, r, "hello"))
	})
}

func TestRunOutlivesReleaseAndClose(t *testing.T) {
	r := newRuntime(t, Options{})
	p := load(t, r, "probe")
	got := p.Run(withHook(t.Context(), func(*Guest) {
		p.Release()
		if err := r.Close(); err != nil || p.freed {
			t.Errorf("close: %v; freed: %v", err, p.freed)
		}
	}), Spec{Entry: "hook_and_exit", Timeout: ample})
	if got.Status != OK || !p.freed {
		t.Errorf("got %+v; freed: %v", got, p.freed)
	}
	if _, err := r.Load(t.Context(), fixture(t, "hello")); !errors.Is(err, ErrClosed) {
		t.Errorf("load after close: %v", err)
	}
}

func TestCloseDuringLoad(t *testing.T) {
	var r *Runtime
	r = newRuntime(t, Options{Guard: func(context.Context, []byte) error { return r.Close() }})
	if _, err := r.Load(t.Context(), fixture(t, "hello")); !errors.Is(err, ErrClosed) || len(r.plugins) > 0 {
		t.Errorf("got %v, with %d plugins", err, len(r.plugins))
	}
}
