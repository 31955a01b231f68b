package rewrite

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"
)

// Version changes whenever Rewrite's output does. It belongs in the key of
// anything cached from that output.
const Version = "6"

// The tick is the one import that Rewrite adds. It takes nothing and returns
// the work that the guest may do before it calls again. To end the run, the
// host panics out of it. It must return at least 64, the most that one
// iteration of a loop costs in advance.
const (
	TickModule = "wasched:meter"
	TickName   = "tick"

	// TickResult is the value type of the tick's result: i64.
	TickResult byte = typeI64

	// Quantum is what the tick should return: about 100 µs of work, in units
	// of about one simple instruction. An instance starts with as much.
	Quantum = 1 << 20
)

// The kinds of an Import, numbered as in the binary format.
const (
	KindFunc byte = iota
	KindTable
	KindMemory
	KindGlobal
	kindTag
)

// Signature is a function's type, as the binary format's value type bytes.
type Signature struct{ Params, Results []byte }

// Import is one thing that a module needs from its host.
type Import struct {
	Module, Name string
	Kind         byte
	Signature    Signature // of a function only
}

// Module is a rewritten module and what was learned on the way.
// It shares no memory with the input.
type Module struct {
	Wasm      []byte
	Imports   []Import             // as written, without the tick
	Exports   map[string]Signature // the exported functions
	HasMemory bool
	MinPages  uint32 // the memory's initial size
	BuiltByGo bool   // by Go's own compiler, as its producers section says

	// Reusable says that an instance's memory and Globals are all that a run can change. Wasm
	// then has no data: before each run, the host fills the memory from Data.
	Reusable     bool
	Data         []Segment // sorted, and apart
	Globals      []string  // the names under which the mutable ones are exported
	TableEntries int
}

// Rewrite returns a metered and bounded equivalent of wasm, or an error worded
// for the plugin's author. It does not check types: the engine must still
// validate the result, which is valid only if wasm is.
func Rewrite(wasm []byte) (*Module, error) {
	return rewriteWithFuel(wasm, Quantum)
}

func rewriteWithFuel(wasm []byte, fuel int64) (_ *Module, err error) {
	if err := checkHeader(wasm); err != nil {
		return nil, err
	}
	defer catchRefusal(&err)

	m := &module{
		Module:     Module{Exports: map[string]Signature{}, Reusable: true},
		size:       len(wasm),
		fuel:       fuel,
		constants:  map[uint32]bool{},
		declared:   map[uint32]bool{},
		refGlobals: map[uint32]uint32{},
	}
	m.split(&reader{data: wasm, pos: len(header)})
	m.Wasm = m.rewrite()
	result := m.Module // a copy, so that the caller does not keep the input alive
	return &result, nil
}

const (
	magic  = "\x00asm"
	header = magic + "\x01\x00\x00\x00"
)

// checkHeader tells the usual wrong files apart, since each has its own fix.
func checkHeader(wasm []byte) error {
	switch {
	case bytes.HasPrefix(wasm, []byte(header)):
		return nil
	case len(wasm) == 0:
		return errors.New("the file is empty; build or copy it again")
	case bytes.HasPrefix([]byte(header), wasm):
		return fmt.Errorf("the file is cut short at byte %d; build or copy it again", len(wasm))
	case bytes.HasPrefix(wasm, []byte(magic)) && len(wasm) >= len(header):
		if wasm[6] == 1 && wasm[7] == 0 {
			return errors.New("this is a WASI preview 2 component; build for wasm32-wasip1")
		}
		return fmt.Errorf("this is version %x of WebAssembly's binary format, not 01000000; build for wasm32-wasip1", wasm[4:8])
	case isWAT(wasm):
		return errors.New("this is WebAssembly text, not a binary; convert it with wat2wasm")
	}
	return fmt.Errorf("this is not a WebAssembly module (it starts with %q); build for wasm32-wasip1, which in Go is GOOS=wasip1 GOARCH=wasm",
		wasm[:min(len(wasm), len(magic))])
}

func isWAT(file []byte) bool {
	text := bytes.TrimLeft(file, "\ufeff \t\r\n")
	return utf8.Valid(text) && (bytes.HasPrefix(text, []byte("(")) || bytes.HasPrefix(text, []byte(";;")))
}
