package rewrite

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
)

func TestDescription(t *testing.T) {
	got := mustRewrite(t, program(nil).
		with(sectionType, list(code(typeFunc, 0, 0), code(typeFunc, 2, typeI32, typeI64, 1, typeI32))).
		with(sectionImport, list(
			join(text("env"), text("g"), code(KindGlobal, typeI32, 0)),
			join(text("env"), text("f"), code(KindFunc, 1)))).wasm())
	got.Wasm = nil
	want := &Module{
		Imports: []Import{
			{Module: "env", Name: "g", Kind: KindGlobal},
			{Module: "env", Name: "f", Kind: KindFunc, Signature: Signature{code(typeI32, typeI64), code(typeI32)}},
		},
		Exports:   map[string]Signature{"run": {}},
		HasMemory: true,
		MinPages:  16,

		Reusable:     true,
		Globals:      []string{"wasched:meter/0", "wasched:meter/1", "wasched:meter/2", "wasched:meter/3"},
		TableEntries: 1 << 16,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestTrapNamesFunctions(t *testing.T) {
	unnamed := func() parts { return program(code(opCall, secondFunc), code(opUnreachable)) }
	lying := join(text("name"), code(functionNames, 5), appendUint(nil, uint32(1<<32-1)))
	for name, c := range map[string]struct {
		wasm []byte
		want string
	}{
		"named":     {readFile(t, "testdata", "traps.wasm"), "traps.inner() traps.outer() traps.run()"},
		"unnamed":   {unnamed().wasm(), ".$2() .run()"},
		"malformed": {unnamed().with(sectionCustom, lying).wasm(), ".$2() .run()"},
	} {
		_, err := newEngine(t, wazero.NewRuntimeConfig()).run(t, c.wasm)
		if err == nil || !strings.HasSuffix(strings.Join(strings.Fields(err.Error()), " "), c.want) {
			t.Errorf("%s: got %v, want the trace %s", name, err, c.want)
		}
	}
}

func TestLongNamesAreCut(t *testing.T) {
	long := text(strings.Repeat("€", 100_000))
	names := join(text("name"),
		appendSized(code(moduleName), long),
		appendSized(code(functionNames), list(join(code(secondFunc), long))))
	wasm := program(code(opCall, secondFunc), code(opUnreachable)).with(sectionCustom, names).wasm()
	_, err := newEngine(t, wazero.NewRuntimeConfig()).run(t, wasm)
	cut := strings.Repeat("€", maxName/len("€"))
	if err == nil || !strings.Contains(err.Error(), "\t"+cut+"."+cut+"()") {
		t.Errorf("got %.2000v, want both names cut to %d bytes", err, len(cut))
	}
}

func TestLargeFunctionsPayForTheirFrames(t *testing.T) {
	const size = 1 << 14
	skipped := join(i32(0), code(opIf, typeEmpty), times(size, code(opNop)), code(opEnd))
	e := newEngine(t, wazero.NewRuntimeConfig())
	e.tick = func(api.Module) uint64 { panic(errStopped) }
	guest, err := e.run(t, program(join(increment(stepsGlobal), skipped, code(opCall, firstFunc))).wasm())
	if !errors.Is(err, errStopped) || steps(guest) > Quantum/size {
		t.Errorf("the first tick came %d frames deep, want at most %d: %v", steps(guest), Quantum/size, err)
	}
}

func TestDebugInfoIsDropped(t *testing.T) {
	m := mustRewrite(t, program(nil).with(sectionCustom, join(text(".debug_line"), code(1, 2, 3))).wasm())
	if bytes.Contains(m.Wasm, []byte(".debug_line")) {
		t.Error("the section was kept, though its offsets no longer hold")
	}
}

func TestTableGrowthIsBounded(t *testing.T) {
	const initial = 1 << 16
	for _, c := range []struct{ by, want int32 }{
		{maxTableEntries - initial, initial},
		{maxTableEntries - initial + 1, -1},
		{2_000_000_000, -1},
	} {
		grow := join(code(opRefNull, typeFuncref), i32(c.by), code(0xfc, 15, 0, opGlobalSet, stepsGlobal))
		guest, err := newEngine(t, wazero.NewRuntimeConfig()).run(t, program(grow).wasm())
		if got := int32(steps(guest)); err != nil || got != c.want {
			t.Errorf("growing by %d gave %d and %v, want %d", c.by, got, err, c.want)
		}
	}
}

func TestRefFuncDoesNotAllocate(t *testing.T) {
	const n = 10_000
	again := join(increment(spareGlobal), code(opGlobalGet, spareGlobal), i32(n), code(0x70 /* i32.rem_u */, opBrIf, 0))
	store := join(i32(7), code(opRefFunc, secondFunc, opTableSet, 0))
	wasm := program(join(code(opLoop, typeEmpty), store, again, code(opEnd), i32(7), code(opCallIndirect, 0, 0)), increment(stepsGlobal)).wasm()

	guest, err := newEngine(t, wazero.NewRuntimeConfig()).run(t, wasm)
	if err != nil || steps(guest) != 1 {
		t.Fatalf("the reference was called %d times: %v", steps(guest), err)
	}
	run := guest.ExportedFunction("run")
	allocations := testing.AllocsPerRun(1, func() { _, err = run.Call(t.Context()) })
	if err != nil || allocations > n/2 {
		t.Errorf("%d references took %v allocations: %v", n, allocations, err)
	}
}

// wazero would take the padding for the end of the opcode, and the constant for code.
func TestPaddedOpcodeIsShortened(t *testing.T) {
	constant := join(code(prefixSIMD, 0x8c, 0x00, 42), make([]byte, 15))
	body := join(constant, code(prefixSIMD, 0x1b /* i32x4.extract_lane */, 0, opGlobalSet, stepsGlobal))
	guest, err := newEngine(t, wazero.NewRuntimeConfig()).run(t, program(body).wasm())
	if err != nil || steps(guest) != 42 {
		t.Errorf("got %d and %v, want 42", steps(guest), err)
	}
}

func active(address int32, content string) []byte {
	return join(code(0), i32(address), code(opEnd), text(content))
}

func withData(segments ...[]byte) parts {
	return program(nil).with(sectionDataCount, appendUint(nil, len(segments))).with(sectionData, list(segments...))
}

func TestDataSegments(t *testing.T) {
	spaced := func(n, distance int32) (segments [][]byte) {
		for i := range n {
			segments = append(segments, active(i*distance, "go"))
		}
		return segments
	}
	dropsSecond := program(code(0xfc, 9, 1))[sectionCode]
	sum := join(code(0), i32(1), i32(2), code(opI32Add, opEnd), text("b"))

	for _, c := range []struct {
		name     string
		module   parts
		segments int
	}{
		{"as Go emits them", withData(spaced(30_000, 10)...), 1},
		{"out of order", withData(active(9, "b"), active(1, "a"), active(10, "c")), 1},
		{"far apart", withData(active(0, "a"), active(2, "b"), active(900_000, "c")), 2},
		{"too sparse", withData(spaced(500, 2000)...), 498},
		{"with a start section", withData(active(0, "a"), active(2, "b")).with(sectionStart, code(firstFunc)), 1},
		{"overlapping", withData(active(1, "bb"), active(0, "aa")), 2},
		{"named by code", withData(active(0, "a"), active(1, "b")).with(sectionCode, dropsSecond), 2},
		{"passive", withData(active(0, "a"), join(code(1), text("b"))), 2},
		{"computed address", withData(active(0, "a"), sum), 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			wasm := c.module.wasm()
			m := mustRewrite(t, wasm)
			out := m.Wasm
			size := len(out)
			for _, s := range m.Data {
				size += len(s.Content)
			}
			var parsed module
			parsed.split(&reader{data: out, pos: len(header)})
			got := len(m.Data)
			if !m.Reusable {
				got = parsed.sections[sectionData].count()
			}
			if got != c.segments || size > 2*len(wasm)+200 {
				t.Errorf("got %d segments, want %d; %d bytes became %d", got, c.segments, len(wasm), size)
			}
			e := newEngine(t, wazero.NewRuntimeConfigInterpreter())
			want, _ := e.start(t, wasm).Memory().Read(0, 16*pageSize)
			memory, ok := fill(e.start(t, out), m.Data).Memory().Read(0, 16*pageSize)
			if !ok || !bytes.Equal(memory, want) {
				t.Error("the memory starts with other contents")
			}
		})
	}
}
