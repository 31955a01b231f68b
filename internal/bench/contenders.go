package main

import (
	"context"
	"crypto/rand"
	"io"
	"os/exec"
	"time"

	extism "github.com/extism/go-sdk"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/wasched/wasched/runtime"
)

// The budget of each contender that can have one.
const (
	timeout      = runtime.DefaultTimeout
	memoryBudget = runtime.DefaultMemory
)

var (
	wasched       = contender{"wasched", prepareWasched}
	plainWazero   = contender{"wazero with no timeout", prepareWazero(false)}
	closingWazero = contender{"wazero with `WithCloseOnContextDone`", prepareWazero(true)}
	extismSDK     = contender{"Extism SDK with a timeout", prepareExtism}
	tunedExtism   = contender{"Extism SDK with a timeout and reused memories", prepareTunedExtism}
	shell         = contender{"`sh -c` of a native build", prepareShell}
)

// load builds g and loads it into the sandbox. The caller releases it.
func (l *lab) load(ctx context.Context, g guest) (*runtime.Plugin, error) {
	wasm, err := l.wasm(ctx, g)
	if err != nil {
		return nil, err
	}
	return l.sandbox.Load(ctx, wasm)
}

func prepareWasched(ctx context.Context, l *lab, g guest) (runner, error) {
	plugin, err := l.load(ctx, g)
	if err != nil {
		return runner{}, err
	}
	run := func(stdout io.Writer) error {
		return plugin.Run(ctx, runtime.Spec{Args: []string{"guest"}, Stdout: stdout, Timeout: timeout, Memory: memoryBudget}).Err
	}
	return runner{run, plugin.Release}, nil
}

// moduleConfig gives a peer's guest what wasched gives: real clocks and randomness.
func moduleConfig(stdout io.Writer) wazero.ModuleConfig {
	return wazero.NewModuleConfig().WithName("").WithArgs("guest").WithStdout(stdout).
		WithSysWalltime().WithSysNanotime().WithSysNanosleep().WithRandSource(rand.Reader)
}

func prepareWazero(withTimeout bool) func(context.Context, *lab, guest) (runner, error) {
	return func(ctx context.Context, l *lab, g guest) (runner, error) {
		wasm, err := l.wasm(ctx, g)
		if err != nil {
			return runner{}, err
		}
		engine := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().WithCloseOnContextDone(withTimeout))
		wasi_snapshot_preview1.MustInstantiate(ctx, engine)
		compiled, err := engine.CompileModule(ctx, wasm)
		if err != nil {
			return runner{}, err
		}
		memory, err := newMapping()
		if err != nil {
			return runner{}, err
		}
		mapped := experimental.WithMemoryAllocator(ctx, memory)

		run := func(stdout io.Writer) error {
			ctx := mapped
			if withTimeout {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, timeout)
				defer cancel()
			}
			instance, err := engine.InstantiateModule(ctx, compiled, moduleConfig(stdout))
			if err != nil {
				return err
			}
			return instance.Close(ctx)
		}
		return runner{run, func() { _ = engine.Close(ctx); memory.unmap() }}, nil
	}
}

// prepareExtism uses the SDK as it comes, unless ctx has an allocator.
func prepareExtism(ctx context.Context, l *lab, g guest) (runner, error) {
	wasm, err := l.wasm(ctx, g)
	if err != nil {
		return runner{}, err
	}
	manifest := extism.Manifest{Wasm: []extism.Wasm{extism.WasmData{Data: wasm}}, Timeout: uint64(timeout / time.Millisecond)}
	compiled, err := extism.NewCompiledPlugin(ctx, manifest, extism.PluginConfig{EnableWasi: true}, nil)
	if err != nil {
		return runner{}, err
	}
	run := func(stdout io.Writer) error {
		instance, err := compiled.Instance(ctx, extism.PluginInstanceConfig{ModuleConfig: moduleConfig(stdout)})
		if err != nil {
			return err
		}
		defer instance.Close(ctx)
		_, _, err = instance.CallWithContext(ctx, "_start", nil)
		return err
	}
	return runner{run, func() { _ = compiled.Close(ctx) }}, nil
}

// prepareTunedExtism gives the SDK a mapping for its kernel, and one for the guest.
func prepareTunedExtism(ctx context.Context, l *lab, g guest) (_ runner, err error) {
	var memories [2]*mapping
	for i := range memories {
		if memories[i], err = newMapping(); err != nil {
			return runner{}, err
		}
	}
	turn := 0
	r, err := prepareExtism(experimental.WithMemoryAllocator(ctx, experimental.MemoryAllocatorFunc(func(_, _ uint64) experimental.LinearMemory {
		turn = 1 - turn
		memories[turn].Free() // in case the SDK has not
		return memories[turn]
	})), l, g)
	return runner{r.run, func() { r.close(); memories[0].unmap(); memories[1].unmap() }}, err
}

// prepareShell runs the guest's source as cron would: built for this machine, by way of sh.
func prepareShell(ctx context.Context, l *lab, g guest) (runner, error) {
	program, err := l.build(ctx, g, false)
	if err != nil {
		return runner{}, err
	}
	run := func(stdout io.Writer) error {
		cmd := exec.Command("/bin/sh", "-c", `exec "$0"`, program)
		cmd.Stdout = stdout
		return cmd.Run()
	}
	return runner{run, func() {}}, nil
}
