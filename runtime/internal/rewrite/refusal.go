package rewrite

import "fmt"

// A refusal unwinds the parser, by panic, from the first fault to Rewrite.
// Nearly every line here reads input, and none can go on after a fault.
type refusal struct{ err error }

func refuse(format string, args ...any) {
	panic(refusal{fmt.Errorf(format, args...)})
}

// catchRefusal must be deferred. Any other panic is a bug, and passes through.
func catchRefusal(err *error) {
	switch p := recover().(type) {
	case nil:
	case refusal:
		*err = p.err
	default:
		panic(p)
	}
}

// A feature is a WebAssembly proposal that the sandbox does not run.
type feature struct{ name, fix string }

var (
	threads     = feature{"threads (shared memory or atomics)", "build for wasm32-wasip1, without -pthread or -matomics"}
	exceptions  = feature{"WebAssembly exceptions", "build with -fno-exceptions and without -fwasm-exceptions (Rust: -C panic=abort)"}
	gc          = feature{"WebAssembly GC or typed function references", "build for wasm32-wasip1 with -mno-gc, or with a compiler that uses linear memory"}
	memory64    = feature{"memory64", "build with --target=wasm32-wasip1, not wasm64"}
	multiMemory = feature{"more than one memory (multi-memory)", "build with -mno-multimemory"}
	relaxedSIMD = feature{"relaxed SIMD", "build with -mno-relaxed-simd (Rust: -C target-feature=-relaxed-simd)"}
)

func (f feature) refuse() {
	refuse("the module uses %s, which wasched does not support; %s", f.name, f.fix)
}
