package rewrite

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
)

// step counts one step, and traps after so many that the meter must have
// failed. A guest that the tick cannot stop would otherwise hang the test.
var step = join(increment(stepsGlobal),
	code(opGlobalGet, stepsGlobal), i32(1<<24), code(0x4b /* i32.gt_u */, opIf, typeEmpty, opUnreachable, opEnd))

const stepWork = 8

// work returns n instructions' worth of straight code.
func work(n int) []byte { return times(n/4, increment(spareGlobal)) }

func when(condition []byte, body ...[]byte) []byte {
	return join(condition, code(opIf, typeEmpty), join(body...), code(opEnd))
}

// dive calls itself to the given depth, counted in the spare global, and runs
// one piece of code on the way down and another on the way up.
func dive(depth int32, down, up []byte) []byte {
	below := join(code(opGlobalGet, spareGlobal), i32(depth), code(0x49 /* i32.lt_u */))
	return join(down, increment(spareGlobal), when(below, code(opCall, firstFunc)), up)
}

// TestTicksFollowWork counts the steps that a guest takes from tick to tick.
// Too many, and it is slow to stop. Too few, and it is slow to run.
func TestTicksFollowWork(t *testing.T) {
	// A length that the rewriter cannot read off the code.
	computed := func(n int32) []byte { return join(i32(n), i32(0), code(opI32Add)) }
	zeros, null := join(i32(0), i32(0)), code(opRefNull, typeFuncref)
	localWork := times(250, join(code(opLocalGet, 0), i32(1), code(opI32Add, opLocalSet, 0)))
	callIndirect := join(i32(0), code(opCallIndirect, 0, 0))
	hostElement := list(join(code(0), i32(0), code(opEnd, 1, hostFunc)))
	passive := func(p parts) parts {
		return p.with(sectionDataCount, code(1)).with(sectionData, list(appendSized(code(1), make([]byte, 1<<16))))
	}

	for _, c := range []struct {
		name   string
		module parts
		work   int // in one step, besides counting it
	}{
		{"a loop", program(forever(step)), 1},
		{"an unrolled loop", program(join(code(opLoop, typeEmpty), step, i32(1), code(opBrIf, 0, opEnd))), 2},
		{"a loop by br_table", program(join(code(opLoop, typeEmpty), step, work(1000), i32(0), code(opBrTable, 0, 0, opEnd))), 1000},
		{"a loop with a type index", program(join(code(opLoop, 0), step, code(opBr, 0, opEnd))), 1},
		{"a long body", program(forever(step, work(4000))), 4000},
		{"a long body that is skipped", program(forever(step, when(i32(0), work(4000)))), 3},
		{"a long else", program(forever(step, when(i32(0), code(opElse), work(4000)))), 4000},
		{"a long body that is left early", program(forever(step, i32(1), code(opBrIf, 0), work(4000))), 2},
		{"a short loop after a long stretch", program(join(work(4000), forever(step))), 1},
		{"divisions", program(forever(step, times(100, join(i32(7), i32(3), code(0x6e, opDrop))))), 100 * slowPrice},
		{"a long leaf", program(forever(step, code(opCall, secondFunc)), work(4000)), 4000},
		{"a long leaf that returns by a branch", program(forever(step, code(opCall, secondFunc)), join(work(4000), i32(1), code(opBrIf, 0))), 4000},
		{"many short leaves", program(forever(step, times(100, code(opCall, secondFunc))), work(60)), 6000},
		{"a long leaf in a table", program(forever(step, callIndirect), work(4000)), 4000},
		{"tail calls", program(join(step, code(opReturnCall, firstFunc))), callPrice},
		{"indirect tail calls", program(join(step, i32(0), code(opReturnCallIndirect, 0, 0))), callPrice},
		{"a tree of calls", program(join(step, increment(spareGlobal),
			when(join(code(opGlobalGet, spareGlobal), i32(40), code(0x49)), times(2, code(opCall, firstFunc))),
			code(opGlobalGet, spareGlobal), i32(1), code(opI32Sub, opGlobalSet, spareGlobal))), callPrice + 12},
		{"work on the way down", program(dive(20_000, join(step, localWork), nil)), 1000},
		{"work on the way up", program(dive(20_000, nil, join(step, localWork))), 1000},
		{"leaves on the way up", program(dive(20_000, nil, join(step, times(16, code(opCall, secondFunc)))), work(60)), 1000},
		{"host calls", program(forever(step, code(opCall, hostFunc))), hostPrice},
		{"host calls through a table", program(forever(step, callIndirect)).with(sectionElement, hostElement), hostPrice},
		{"memory.grow", program(forever(step, i32(0), code(opMemoryGrow, 0, opDrop))), hostPrice},
		{"memory.fill of a constant length", program(forever(step, zeros, i32(1<<16), code(0xfc, 11, 0))), 1 << 15},
		{"memory.fill", program(forever(step, zeros, computed(1<<16), code(0xfc, 11, 0))), 1 << 15},
		{"memory.fill with no loop", program(times(200, join(step, zeros, computed(1<<16), code(0xfc, 11, 0)))), 1 << 15},
		{"memory.copy", program(forever(step, zeros, computed(1<<16), code(0xfc, 10, 0, 0))), 1 << 15},
		{"memory.init", passive(program(forever(step, zeros, computed(1<<16), code(0xfc, 8, 0, 0)))), 1 << 15},
		{"table.fill", program(forever(step, i32(0), null, computed(1<<16), code(0xfc, 17, 0))), 1 << 16},
		{"table.copy", program(forever(step, zeros, computed(1<<16), code(0xfc, 14, 0, 0))), 1 << 16},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := newEngine(t, wazero.NewRuntimeConfig())
			var seen []int
			e.tick = func(guest api.Module) uint64 {
				if n := steps(guest); n > 0 {
					seen = append(seen, n)
				}
				if len(seen) == 2 {
					panic(errStopped)
				}
				return Quantum
			}
			if _, err := e.run(t, c.module.wasm()); !errors.Is(err, errStopped) {
				t.Fatalf("ended with %v, having ticked at steps %v", err, seen)
			}
			got, want := seen[1]-seen[0], Quantum/(c.work+stepWork)
			if got > want*3 || got < want/3 {
				t.Errorf("took %d steps between ticks, want about %d", got, want)
			}
		})
	}
}

func TestStraightCodeTicksBeforeItEnds(t *testing.T) {
	const n = 3 * maxStretch
	m, err := rewriteWithFuel(program(times(n/4, increment(stepsGlobal))).wasm(), 0)
	if err != nil {
		t.Fatal(err)
	}
	e := newEngine(t, wazero.NewRuntimeConfigInterpreter())
	e.tick = func(api.Module) uint64 { panic(errStopped) }
	guest := e.start(t, m.Wasm)
	_, err = guest.ExportedFunction("run").Call(t.Context())
	if done := steps(guest) * 4; !errors.Is(err, errStopped) || done > maxStretch+4 {
		t.Errorf("ran %d of %d instructions, and ended with %v", done, n, err)
	}
}

func TestStartFunctionIsMetered(t *testing.T) {
	e := newEngine(t, wazero.NewRuntimeConfig())
	e.tick = func(api.Module) uint64 { panic(errStopped) }
	m := mustRewrite(t, program(nil, forever(step)).with(sectionStart, code(secondFunc)).wasm())
	if _, err := e.Instantiate(t.Context(), m.Wasm); !errors.Is(err, errStopped) {
		t.Errorf("ended with %v", err)
	}
}

// A maze writes random control flow, in which each decision depends on all
// the earlier ones by way of a hash in the spare global.
type maze struct{ *rand.Rand }

// coin stirs the hash and leaves a number below 4 on the stack.
// It traps on the 2000th toss, so every maze ends.
func (z maze) coin() []byte {
	return join(increment(stepsGlobal), when(join(code(opGlobalGet, stepsGlobal), i32(2000), code(0x46 /* i32.eq */)), code(opUnreachable)),
		code(opGlobalGet, spareGlobal), i32(1664525), code(opI32Mul), i32(z.Int32()), code(opI32Add, opGlobalSet, spareGlobal),
		code(opGlobalGet, spareGlobal), i32(30), code(0x76 /* i32.shr_u */))
}

func (z maze) statements(depth int) []byte {
	var out []byte
	label := func() byte { return byte(z.IntN(depth + 1)) }
	for range z.IntN(max(5-depth, 2)) {
		switch z.IntN(10) {
		case 0:
			out = join(out, code(opBlock, typeEmpty), z.statements(depth+1), code(opEnd))
		case 1, 2, 3:
			out = join(out, code(opLoop, typeEmpty), z.statements(depth+1), z.coin(), code(opBrIf, 0, opEnd))
		case 4:
			out = join(out, when(z.coin(), z.statements(depth+1), code(opElse), z.statements(depth+1)))
		case 5:
			out = join(out, z.coin(), code(opI32Eqz, opBrIf, label()))
		case 6:
			out = join(out, when(join(z.coin(), code(opI32Eqz)), code(opBr, label()+1)))
		case 7:
			out = join(out, z.coin(), code(opBrTable, 2, label(), label(), label()))
		case 8:
			out = join(out, when(z.coin(), code(opElse, opCall, secondFunc)))
		case 9:
			out = join(out, work(z.IntN(100)))
		}
	}
	return out
}

func TestRandomControlFlowTakesTheSamePath(t *testing.T) {
	e := newEngine(t, wazero.NewRuntimeConfig())
	e.tick = func(api.Module) uint64 { return slack + 1 } // so that nearly every check ticks
	for seed := range uint64(200) {
		z := maze{rand.New(rand.NewPCG(seed, 0))}
		wasm := program(forever(z.coin(), code(opDrop, opCall, secondFunc)), z.statements(0)).wasm()
		m, err := rewriteWithFuel(wasm, 0)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		var hashes [2]uint64
		for i, version := range [][]byte{wasm, m.Wasm} {
			guest := e.start(t, version)
			if _, err := guest.ExportedFunction("run").Call(t.Context()); steps(guest) != 2000 {
				t.Fatalf("seed %d: ended after %d steps with %v", seed, steps(guest), err)
			}
			hashes[i] = guest.ExportedGlobal("spare").Get()
			guest.Close(t.Context())
		}
		if hashes[0] != hashes[1] {
			t.Errorf("seed %d: the rewritten module took another path", seed)
		}
	}
}
