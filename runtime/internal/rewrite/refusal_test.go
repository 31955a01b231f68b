package rewrite

import (
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
)

type badModule struct {
	wasm []byte
	want string
}

func badModules() map[string]badModule {
	body := func(b ...byte) []byte { return program(b).wasm() }
	section := func(id byte, items ...[]byte) []byte { return program(nil).with(id, list(items...)).wasm() }
	huge := appendUint(nil, uint32(1<<32-1))
	locals := func(n int) []byte { return appendSized(nil, join(code(1), appendUint(nil, n), code(typeI32, opEnd))) }
	table := func(n int) []byte { return appendUint(code(typeFuncref, 0), n) }
	whole := program(work(100)).wasm()

	return map[string]badModule{
		"empty":          {nil, "the file is empty"},
		"half a header":  {[]byte("\x00as"), "cut short"},
		"truncated":      {whole[:len(whole)-10], "cut short"},
		"no code":        {parts{sectionType: list(code(typeFunc, 0, 0)), sectionFunction: list(code(0))}.wasm(), "declares 1 functions and has code for 0"},
		"no data":        {program(nil).with(sectionDataCount, code(2)).wasm(), "declares 2 data segments and has 0"},
		"native":         {[]byte("\x7fELF\x02\x01\x01\x00"), `not a WebAssembly module (it starts with "\x7fELF"); build for wasm32-wasip1`},
		"text":           {[]byte("(module)"), "convert it with wat2wasm"},
		"text with BOM":  {[]byte("\ufeff\r\n;; hello\r\n(module)"), "convert it with wat2wasm"},
		"component":      {[]byte("\x00asm\x0d\x00\x01\x00"), "this is a WASI preview 2 component; build for wasm32-wasip1"},
		"future version": {[]byte("\x00asm\x02\x00\x00\x00"), "version 02000000"},

		"shared memory":   {section(sectionMemory, code(3, 1, 1)), "-pthread"},
		"atomic":          {body(prefixThreads, 3, 0), "uses threads"},
		"try":             {body(0x06, typeEmpty, opEnd), "-fwasm-exceptions"},
		"tag":             {section(sectionTag, code(0, 0)), "uses WebAssembly exceptions"},
		"struct type":     {section(sectionType, code(0x5f, 0)), "uses WebAssembly GC"},
		"GC instruction":  {body(prefixGC, 28), "-mno-gc"},
		"memory64":        {section(sectionMemory, code(4, 1)), "uses memory64"},
		"two memories":    {section(sectionMemory, code(0, 1), code(0, 1)), "-mno-multimemory"},
		"second memory":   {body(opMemorySize, 1, opDrop), "multi-memory"},
		"relaxed SIMD":    {body(prefixSIMD, 0x80, 0x02), "-mno-relaxed-simd"},
		"unknown opcode":  {body(0xc5), "unknown opcode 0xc5"},
		"unknown misc":    {body(prefixMisc, 18), "unknown opcode 0xfc 0x12"},
		"unassigned SIMD": {body(prefixSIMD, 0x9a, 0x01), "unknown opcode 0xfd 0x9a"},

		// Each of these names what the rewrite appends.
		"imports the tick":     {section(sectionImport, join(text(TickModule), text(TickName), code(KindFunc, 0))), "reserved for the sandbox"},
		"sets the fuel":        {body(opI64Const, 1, opGlobalSet, 2), "global 2 is not declared"},
		"gets the fuel":        {body(opGlobalGet, 2, opDrop), "global 2 is not declared"},
		"exports the fuel":     {section(sectionExport, join(text("f"), code(KindGlobal, 2))), "global 2 is not declared"},
		"scratch as address":   {section(sectionData, code(0, opGlobalGet, 3, opEnd, 0)), "global 3 is not declared"},
		"calls past the end":   {body(opCall, 2), "function 2 is not declared"},
		"index that wraps":     {program(join(code(opCall), huge)).wasm(), "function 4294967295 is not declared"},
		"exports past the end": {section(sectionExport, join(text("f"), code(KindFunc, 2))), "function 2 is not declared"},
		"starts past the end":  {program(nil).with(sectionStart, code(2)).wasm(), "function 2 is not declared"},
		"element past the end": {section(sectionElement, code(1, 0, 1, 2)), "function 2 is not declared"},
		"function's type":      {section(sectionFunction, code(1)), "type 1 is not declared"},
		"import's type":        {section(sectionImport, join(text("a"), text("b"), code(KindFunc, 1))), "type 1 is not declared"},
		"block's type":         {body(opBlock, 1, opI64Const, 0, opEnd, opDrop), "type 1 is not declared"},
		"call_indirect's type": {body(opI32Const, 0, opCallIndirect, 1, 0, opDrop), "type 1 is not declared"},
		"undeclared ref.func":  {body(opRefFunc, hostFunc, opDrop), "ref.func names function 0"},
		"label in unrolled":    {body(opLoop, typeEmpty, opBr, 2, opI32Const, 0, opBrIf, 0, opEnd), "label 2 is not declared"},
		"else in unrolled":     {body(opLoop, typeEmpty, opElse, opI32Const, 0, opBrIf, 0, opEnd), "an else has no if"},
		"code after the end":   {body(opEnd, opNop), "left over"},

		"large table":       {section(sectionTable, table(134_000_000)), "134000000 entries, over the limit of 1048576"},
		"large tables":      {section(sectionTable, table(1<<20), table(1)), "1048577 entries"},
		"many tables":       {section(sectionTable, slices.Repeat([][]byte{table(0)}, 101)...), "more than 100 tables"},
		"many locals":       {section(sectionCode, locals(1<<30)), "1073741824 locals, over the limit of 50000"},
		"many locals twice": {program(make([][]byte, 30)...).with(sectionCode, list(slices.Repeat([][]byte{locals(maxLocals)}, 30)...)).wasm(), "the limit for its size"},
		"many parameters":   {section(sectionType, join(code(typeFunc), appendSized(nil, times(1001, code(typeI32))), code(0))), "1001 parameters"},
		"lying section":     {join([]byte(header), code(sectionType), huge), "a length of 4294967295 where 0 bytes remain"},
		"lying count":       {parts{sectionImport: huge}.wasm(), "a length of 4294967295"},
		"lying data":        {section(sectionData, join(code(1), huge)), "a length of 4294967295"},
		"lying element":     {section(sectionElement, join(code(1, 0), huge)), "a length of 4294967295"},
		"lying br_table":    {program(join(code(opBrTable), huge)).wasm(), "a length of 4294967295"},
		"repeated section":  {join(whole, code(sectionCode, 1, 0)), "repeated or out of order"},
	}
}

func TestRefusals(t *testing.T) {
	for name, c := range badModules() {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := Rewrite(c.wasm)
			runtime.ReadMemStats(&after)
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			// Believing any of the lies above would take a GiB or more.
			if n := after.TotalAlloc - before.TotalAlloc; n > 64<<20 {
				t.Errorf("allocated %d bytes for a file of %d", n, len(c.wasm))
			}
		})
	}
}

// These are the engine's to refuse, so the rewrite must not mend them.
func TestIllTypedStaysIllTyped(t *testing.T) {
	e := newEngine(t, wazero.NewRuntimeConfigInterpreter())
	for name, body := range map[string][]byte{
		"undeclared local":        code(opLocalGet, 1, opDrop),
		"length of a wrong type":  join(i32(0), i32(0), code(opI64Const, 0, 0xfc, 11, 0)),
		"missing length":          code(0xfc, 11, 0),
		"left over in a loop":     join(code(opLoop, typeEmpty), i32(0), i32(0), code(opBrIf, 0, opEnd)),
		"taken from outside loop": join(i32(0), code(opLoop, typeEmpty, opBrIf, 0, opEnd)),
	} {
		if e.compiles(mustRewrite(t, program(body).wasm()).Wasm) == nil {
			t.Errorf("%s: admitted", name)
		}
	}
}

func FuzzRewrite(f *testing.F) {
	bad := badModules()
	for _, name := range slices.Sorted(maps.Keys(bad)) {
		f.Add(bad[name].wasm)
	}
	f.Add(readFile(f, "testdata", "traps.wasm"))
	f.Add(program(forever(step, code(opRefFunc, firstFunc, opDrop, opCall, hostFunc))).wasm())
	f.Add(program(join(code(opLoop, typeEmpty), step, i32(1), code(opBrIf, 0, opEnd))).wasm())
	f.Add(withData(active(0, "a"), active(5, "b")).wasm())

	e := newEngine(f, wazero.NewRuntimeConfigInterpreter())
	f.Fuzz(func(t *testing.T, wasm []byte) {
		m, err := Rewrite(wasm)
		if err != nil {
			return
		}
		if len(m.Wasm) > 64*len(wasm)+256 {
			t.Fatalf("%d bytes grew to %d", len(wasm), len(m.Wasm))
		}
		if want, got := e.compiles(withoutCustomSections(wasm)), e.compiles(m.Wasm); (got == nil) != (want == nil) {
			t.Fatalf("the engine says %v, and of the original %v", got, want)
		}
	})
}

// withoutCustomSections leaves out what wazero would trust, and Rewrite ignores.
func withoutCustomSections(wasm []byte) []byte {
	out := []byte(header)
	for r := (&reader{data: wasm, pos: len(header)}); r.left() > 0; {
		start := r.pos
		if id, _ := r.byte(), r.sized(); id != sectionCustom {
			out = append(out, r.since(start)...)
		}
	}
	return out
}
