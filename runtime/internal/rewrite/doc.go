// Package rewrite turns a WebAssembly module into one that behaves the same,
// but can be stopped and cannot make the engine allocate without bound.
//
// # Why rewrite
//
// wazero's own timeout leaves native code on every iteration of a loop, which
// makes compute-bound guests several times slower. It also misses a guest that
// recurses without a loop, and since Go cannot preempt native code, such a
// guest freezes the whole process at the next garbage collection.
//
// # The meter
//
// Rewrite appends a global, the fuel, and imports one function, the tick. The
// guest pays for its work out of the fuel. At a check, it calls the tick if
// the fuel has run out, and the host either refills it or ends the run.
//
// Paying is a subtraction and costs next to nothing. A check is a branch and
// does cost, so checks stand only where work could otherwise go on unseen:
//
//   - at the head of each loop, and ahead of the first call that a function
//     makes, which between them cut every cycle;
//   - in a long stretch of straight code, and before a return that follows one,
//     since a deep stack can do its work on the way back up;
//   - before a call to the host, and before a bulk memory or table instruction,
//     which pays by its length operand.
//
// A stretch pays for itself where it runs, not at the head of its loop. Go
// compiles each function to one loop around a br_table, and would otherwise
// pay for the whole function at every jump. In a short loop even one check is
// much of the work, so such a loop is unrolled and checks every fourth time.
//
// # The guest cannot reach the meter
//
// The tick, its type and the new globals take indexes that were out of range
// as the module was written, so every function, type and global index is
// checked against the original counts. No local is added. The inserted code
// leaves the operand stack as it found it, so the engine's validation of the
// result also decides whether the original was well typed. An unknown opcode
// is refused, because a wrong guess at its length could hide a loop.
//
// # Other changes
//
//   - Data segments are merged. Go's linker emits tens of thousands, and
//     applying them one by one is most of the time that a start takes.
//   - A module that changes no table and has no start section can be run again in
//     the same instance. Its mutable globals are exported, and its data is handed
//     to the host, which puts both back before each run.
//   - Tables get a maximum, so that a huge table.grow returns -1.
//   - ref.func reads a constant global: wazero allocates each time it runs one.
//   - Custom sections are dropped, as the offsets in DWARF and its like no longer
//     hold. Function names are kept, for the traces of traps.
//
// Every count and length is compared with the bytes that remain, so neither
// this package nor wazero's decoder allocates on the word of a damaged file.
//
// # Not bounded here
//
// One bulk instruction runs to its end, and a slow host function must watch the
// deadline itself. The call stack is left to the tick: the size of a native
// frame is not known before compiling, so no count of frames would both admit
// honest deep recursion and bound the memory.
package rewrite
