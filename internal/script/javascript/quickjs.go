package javascript

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/tetratelabs/wazero/api"

	"github.com/wasched/wasched/internal/script/bridge"
	"github.com/wasched/wasched/runtime"
)

// This file calls the engine, and is called by it. A value is the address of a box, which its owner frees.

// imageVersion changes with all that this file puts into an image.
const imageVersion = "1"

const (
	stripSource = 1 << 4    // a flag of qjs_compile
	maxStack    = 512 << 10 // half of the C stack; past it comes a RangeError
	// garbage is how much a run may allocate before the collector first walks the image's objects.
	garbage = 4 << 20
)

// The places in an image's note.
const (
	noteCells = iota // the address of guest/host.ts's
	noteUndefined
	// The functions that guest/main.ts exports.
	noteStart
	noteTurn
	noteUncaught
	noteRejected
	noteHandled
)

// The cells are 8 bytes each: one for each argument of a call and for its result, and then these.
const (
	cellWallClock = 10 // not 0 while the engine is converting a local time
	cellScratch   = 11 // and the next, for the bridge
	cellWords     = 13 // two of 4 bytes, for this file
)

var le = binary.LittleEndian

type engine struct{ *bridge.Run }

// thrown is an exception, with its stack.
type thrown string

func (t thrown) Error() string { return string(t) }

// compile returns the bytecode of an expression, which a run with no grant makes.
func compile(ctx context.Context, plugin *runtime.Plugin, code, name string, flags uint32) (bytecode []byte, err error) {
	compiler := &bridge.Script{Engine: plugin, Drive: func(r *bridge.Run) {
		e := engine{r}
		e.initialize()
		length, text := e.put(make([]byte, 4)), e.put([]byte(code))
		if at := e.Call("qjs_compile", text, uint32(len(code)), e.put([]byte(name)), 0, flags, length); at != 0 {
			bytecode = append(bytecode, e.Read(at, e.word(length))...)
			return
		}
		// The error for a regular expression has a place only if it is thrown within a call.
		const again = "eval(code)"
		e.Call("qjs_set_prop_string", e.Call("qjs_get_global"), e.put([]byte("code")), e.Call("qjs_new_string", text, uint32(len(code))))
		e.Call("qjs_eval", e.put([]byte(again)), uint32(len(again)), e.put([]byte(name)), 0)
		err = e.exception()
	}}
	result := compiler.Run(ctx, bridge.Preparing())
	return bytecode, errors.Join(err, result.Err)
}

func (e engine) initialize() {
	e.Call("_initialize")
	e.Call("qjs_init")
	e.Call("qjs_set_max_stack_size", maxStack)
}

func (e engine) makeImage(bytecode []byte) {
	e.initialize()
	e.Call("qjs_set_promise_rejection_handler", 1)
	for _, name := range []string{"__call", "__text"} {
		text := e.put([]byte(name))
		e.Call("qjs_set_prop_string", e.Call("qjs_get_global"), text, e.Call("qjs_new_host_function", text, uint32(len(name)), 0))
	}
	exports := e.evaluate(bytecode)
	for e.Call("qjs_is_job_pending") != 0 {
		e.Call("qjs_execute_pending_job")
	}
	if e.Call("qjs_is_exception", exports) != 0 {
		e.Fail(e.exception())
	}
	words := e.put(make([]byte, 8))
	note := []uint32{e.Call("qjs_get_bytes", e.property(exports, "cells"), words, words+4), e.Call("qjs_get_undefined")}
	for _, name := range []string{"start", "turn", "uncaught", "rejected", "handled"} {
		note = append(note, e.property(exports, name))
	}
	e.Call("qjs_run_gc")
	e.Call("qjs_set_gc_threshold", e.Call("qjs_get_allocated_size")+garbage)
	clear(e.Read(0, 2*maxStack)) // the C stack, which comes first and holds nothing between calls
	e.Snapshot(note...)
}

// run does not return.
func (e engine) run(bytecode []byte) {
	e.Scratch = e.cell(cellScratch)
	script := e.evaluate(bytecode)
	ok := e.Call("qjs_is_exception", script) == 0 && e.invoke(noteStart, script)
	for {
		for ok && e.Call("qjs_is_job_pending") != 0 {
			ok = int32(e.Call("qjs_execute_pending_job")) >= 0
		}
		if ok {
			ok = e.invoke(noteTurn)
		} else if ok = e.invoke(noteUncaught, e.Call("qjs_get_exception")); !ok {
			e.Exit(1) // it has no memory left to say why
		}
	}
}

// evaluate returns the value of an expression, or an exception.
func (e engine) evaluate(bytecode []byte) uint32 {
	at := e.put(bytecode)
	value := e.Call("qjs_eval_bytecode", at, uint32(len(bytecode)))
	e.Call("wasm_free", at)
	return value
}

// invoke calls one of the bridge's functions, frees its arguments, and reports whether it threw nothing.
func (e engine) invoke(function int, args ...uint32) bool {
	words := e.cell(cellWords)
	for i, arg := range args {
		le.PutUint32(e.Read(words+4*uint32(i), 4), arg)
	}
	result := e.Call("qjs_call", e.Note()[function], e.Note()[noteUndefined], uint32(len(args)), words)
	if result == 0 { // there was no memory for its box
		e.Exit(1)
	}
	if function == noteTurn && e.Call("qjs_is_bool", result) != 0 {
		e.Exit(int32(e.number(0)))
	}
	threw := e.Call("qjs_is_exception", result) != 0
	for _, value := range append(args, result) {
		e.Call("qjs_free_value", value)
	}
	return !threw
}

func (e engine) cell(i int) uint32     { return e.Note()[noteCells] + 8*uint32(i) }
func (e engine) word(at uint32) uint32 { return le.Uint32(e.Read(at, 4)) }

func (e engine) number(cell int) int64 {
	return int64(math.Float64frombits(le.Uint64(e.Read(e.cell(cell), 8))))
}

// put copies bytes into the engine's memory, with a NUL after them.
func (e engine) put(b []byte) uint32 {
	at := e.Call("wasm_malloc", uint32(len(b)+1))
	if at == 0 {
		e.Exit(1)
	}
	e.Write(at, b)
	e.Write(at+uint32(len(b)), []byte{0})
	return at
}

func (e engine) property(object uint32, name string) uint32 {
	return e.Call("qjs_get_prop_string", object, e.put([]byte(name)))
}

// exception takes the one that is pending. It is for runs that prepare, and frees nothing.
func (e engine) exception() error {
	length, value := e.put(make([]byte, 4)), e.Call("qjs_get_exception")
	text := func(value uint32) []byte { return e.Read(e.Call("qjs_get_string_len", value, length), e.word(length)) }
	return thrown(fmt.Sprintf("%s\n%s", text(value), text(e.property(value, "stack"))))
}

// bytesOf returns where the bytes of a string or a typed array are. Those of a string must be freed.
func (e engine) bytesOf(value uint32) (a bridge.Arg, isString bool) {
	words := e.cell(cellWords)
	clear(e.Read(words, 8))
	if isString = e.Call("qjs_is_string", value) != 0; isString {
		if a.Ptr = e.Call("qjs_get_string_len", value, words); a.Ptr == 0 { // for want of memory
			e.Exit(1)
		}
	} else if a.Ptr = e.Call("qjs_get_bytes", value, words, words+4); e.word(words+4) != 0 {
		e.Fail(errors.New("the bridge was passed something that is neither text nor bytes"))
	}
	a.Length = e.word(words)
	return a, isString
}

// call serves __call(name, ...arguments). Numbers, both ways, are in the cells.
func (e engine) call(values []byte) uint32 {
	var strings []uint32
	bytesAt := func(i int) bridge.Arg {
		a, isString := e.bytesOf(le.Uint32(values[4*i:]))
		if isString {
			strings = append(strings, a.Ptr)
		}
		return a
	}
	args := make([]bridge.Arg, len(values)/4-1)
	f := e.Find(e.Bytes(bytesAt(0)), len(args))
	for i, letter := range f.Takes {
		if letter == 'n' {
			args[i].Number = e.number(i)
		} else {
			args[i] = bytesAt(i + 1)
		}
	}
	le.PutUint64(e.Read(e.cell(0), 8), math.Float64bits(float64(f.Call(e.Run, args))))
	for _, text := range strings {
		e.Call("qjs_free_cstring", text)
	}
	return e.Call("qjs_get_undefined")
}

// text serves __text(bytes), which returns their string, or undefined if they are not UTF-8.
func (e engine) text(value uint32) uint32 {
	if a, _ := e.bytesOf(value); utf8.Valid(e.Bytes(a)) {
		return e.Call("qjs_new_string", a.Ptr, a.Length)
	}
	return e.Call("qjs_get_undefined")
}

// imports are the engine's. It is given no handler for interrupts and no loader of modules.
var imports = []runtime.Function{
	imported("host_call", 5, true, func(e engine, p []uint64) uint32 {
		const mostArguments = 10
		name, count := e.Read(uint32(p[0]), uint32(p[1])), uint32(p[3])
		if count == 0 || count > mostArguments || e.Note() == nil {
			e.Fail(errors.New("the bridge has called the host wrongly, or as it was loaded"))
		}
		values := e.Read(uint32(p[4]), 4*count)
		if string(name) == "__text" {
			return e.text(le.Uint32(values))
		}
		return e.call(values)
	}),
	imported("host_promise_rejection", 3, false, func(e engine, p []uint64) uint32 {
		function := noteRejected
		if uint32(p[2]) != 0 {
			function = noteHandled
		}
		// With no stack left for this, a rejection could be missed or be taken for unhandled.
		if e.Note() != nil && !e.invoke(function, uint32(p[0]), uint32(p[1])) {
			e.Abort(1, "RangeError: Maximum call stack size exceeded")
		}
		return 0
	}),
	imported("host_get_timezone_offset", 2, true, func(e engine, p []uint64) uint32 {
		reading := int64(bridge.Instant)
		if e.Note() != nil && le.Uint64(e.Read(e.cell(cellWallClock), 8)) != 0 {
			reading = bridge.WallClock
		}
		return uint32(e.Offset(e.TZ(), int64(p[0]<<32|uint64(uint32(p[1]))), reading))
	}),
	imported("host_interrupt", 0, true, unused),
	imported("host_module_normalize", 2, true, unused),
	imported("host_module_load", 2, true, unused),
}

func unused(engine, []uint64) uint32 { return 0 }

func imported(name string, params int, returns bool, body func(engine, []uint64) uint32) runtime.Function {
	f := runtime.Function{Module: "env", Name: name, Params: slices.Repeat([]api.ValueType{api.ValueTypeI32}, params)}
	if returns {
		f.Results = []api.ValueType{api.ValueTypeI32}
	}
	f.Call = func(ctx context.Context, _ *runtime.Guest, stack []uint64) {
		if result := body(engine{bridge.Of(ctx)}, stack); returns {
			stack[0] = uint64(result)
		}
	}
	return f
}
