package runtime

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const features = api.CoreFeaturesV2 | experimental.CoreFeaturesTailCall | experimental.CoreFeaturesExtendedConst

// An engine is one compiled module in a wazero runtime of its own. Plugins share nothing in
// wazero, so closing one frees all that it used and cannot break another.
type engine struct {
	runtime wazero.Runtime
	cache   wazero.CompilationCache
	module  wazero.CompiledModule
}

// settleVersion has wazero look up its own version, which it keeps in a variable with no lock:
// the first two engines of a process would otherwise race.
var settleVersion = sync.OnceFunc(func() {
	ctx := context.Background()
	_ = wazero.NewRuntime(ctx).Close(ctx) // it holds nothing
})

// newEngine compiles a rewritten module, through the cache entry in dir unless that is "".
func newEngine(ctx context.Context, wasm []byte, dir string) (*engine, error) {
	settleVersion()
	e := &engine{cache: wazero.NewCompilationCache()}
	var err error
	if dir != "" {
		if e.cache, err = wazero.NewCompilationCacheWithDir(dir); err != nil {
			return nil, err
		}
	}
	e.runtime = wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().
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
