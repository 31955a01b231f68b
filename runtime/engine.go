package runtime

import (
	"context"
	"errors"
	"fmt"
	goruntime "runtime"
	"sync"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"golang.org/x/sys/cpu"
)

const features = api.CoreFeaturesV2 | experimental.CoreFeaturesTailCall | experimental.CoreFeaturesExtendedConst

// An engine is one compiled module in a wazero runtime of its own. Plugins share nothing in
// wazero, so closing one frees all that it used and cannot break another.
type engine struct {
	runtime wazero.Runtime
	cache   wazero.CompilationCache
	module  wazero.CompiledModule
}

// nativeCode says why plugins cannot be compiled to native code here, or returns nil. Left to
// itself, wazero would interpret them without a word.
//
// It also has wazero look up its own version, which it keeps in a variable with no lock: the
// first two engines of a process would otherwise race.
var nativeCode = sync.OnceValue(func() (err error) {
	ctx := context.Background()
	_ = wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigInterpreter()).Close(ctx) // it holds nothing
	if goruntime.GOARCH != "arm64" && (goruntime.GOARCH != "amd64" || !cpu.X86.HasSSE41) {
		return errors.New("the compiler needs an arm64 processor, or an amd64 one with SSE4.1")
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("memory cannot be made executable (%v): look for MemoryDenyWriteExecute in the unit, or a rule of SELinux or seccomp", cause)
		}
	}()
	_ = wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigCompiler()).Close(ctx) // it maps code of its own, or panics
	return nil
})

// newEngine compiles a rewritten module, through the cache entry in dir unless that is "".
func newEngine(ctx context.Context, wasm []byte, dir string) (*engine, error) {
	config := wazero.NewRuntimeConfig()
	if nativeCode() != nil {
		config = wazero.NewRuntimeConfigInterpreter()
	}
	e := &engine{cache: wazero.NewCompilationCache()}
	var err error
	if dir != "" {
		if e.cache, err = wazero.NewCompilationCacheWithDir(dir); err != nil {
			return nil, err
		}
	}
	e.runtime = wazero.NewRuntimeWithConfig(ctx, config.
		WithCoreFeatures(features).
		WithCompilationCache(e.cache).
		WithDebugInfoEnabled(false)) // the rewrite moves the code that DWARF points to
	if err := e.compile(ctx, wasm); err != nil {
		return nil, errors.Join(err, e.close())
	}
	return e, nil
}

func (e *engine) compile(ctx context.Context, wasm []byte) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("the compiler failed on this module: %s", oneLine(fmt.Sprint(r)))
		}
	}()
	e.module, err = e.runtime.CompileModule(experimental.WithCompilationWorkers(ctx, compileWorkers()), wasm)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return fmt.Errorf("not a valid WebAssembly module: %s", oneLine(err.Error()))
	}
	return nil
}

func (e *engine) close() error {
	ctx := context.Background()
	return errors.Join(e.runtime.Close(ctx), e.cache.Close(ctx))
}
