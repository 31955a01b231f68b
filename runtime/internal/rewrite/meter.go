package rewrite

// Prices and thresholds, in the units of Quantum.
const (
	// slack is the most unpaid work that a path carries across a branch or a
	// call. Where paths meet, the dearest sets the price for all, so this bounds
	// how far a short path is overcharged.
	slack = 63

	// loopSlack is the same for the way into a loop, where the price is paid
	// again on every iteration.
	loopSlack = 16

	// maxStretch is the most work between two checks in one function.
	maxStretch = 8192

	// returnStretch is the most work between a check and a return. It is small
	// because each frame of a deep stack may do that much, one after another.
	returnStretch = 128

	// checkPrice is that of a loop's own check, which is all that an empty loop does.
	checkPrice = 8

	// callPrice is that of a call to the guest's own code. It stands in for what
	// the function called leaves unpaid, which is at most slack.
	callPrice = 24

	// hostPrice is that of leaving native code, for however long.
	hostPrice = Quantum / 64

	// slowPrice is that of a division or a square root.
	slowPrice = 32

	// smallBody is the size in bytes up to which entering a function is free.
	// A larger one pays its size, as its frame may be in proportion: the tick
	// must see a stack that grows by large frames before it is huge.
	smallBody = 512

	// bulkPrice is that of a bulk instruction of length zero. To it is added the
	// length, shifted right by memoryShift or tableShift.
	bulkPrice   = 16
	memoryShift = 1
	tableShift  = 0
)

// A debt describes the dearest path to a point in the code.
type debt struct {
	unpaid    int64 // work not yet taken from the fuel
	unchecked int64 // work since the last check
	fresh     bool  // there has been no check since the function was entered
}

func (d *debt) add(work int64) {
	d.unpaid += work
	d.unchecked += work
}

func (d *debt) join(other debt) {
	d.unpaid = max(d.unpaid, other.unpaid)
	d.unchecked = max(d.unchecked, other.unchecked)
	d.fresh = d.fresh || other.fresh
}

// A frame is a block, loop or if that has not ended. The outermost is the function.
type frame struct {
	op      uint32
	label   debt // of the branches to it
	skipped debt // of the path that skips an if's first arm
	priceAt int  // where in the output a loop's check holds its price
}

// A meter copies function bodies, and inserts the payments and checks.
type meter struct {
	*module
	debt
	in       *reader
	out      []byte
	frames   []frame
	previous instruction
}

// function returns a metered body, which is valid until the next call.
func (w *meter) function(locals []byte, body *reader) []byte {
	w.in, w.out = body, append(w.out[:0], locals...)
	w.frames = append(w.frames[:0], frame{op: opBlock})
	w.debt, w.previous = debt{fresh: true}, instruction{}
	if size := body.left(); size > smallBody {
		w.unpaid = int64(size)
	}
	for len(w.frames) > 0 {
		in := w.instruction(body)
		w.emit(in)
		if in.op == opLoop && in.immediates[0] == typeEmpty {
			w.unroll()
		}
	}
	body.finish()
	return w.out
}

func (w *meter) emit(in instruction) {
	if w.unchecked > maxStretch {
		w.check()
	}
	w.add(price(in.op))
	w.before(in)
	w.out = w.appendInstruction(w.out, in, w.in)
	w.after(in)
	w.previous = in
}

func price(op uint32) int64 {
	switch op {
	case opBlock, opEnd, opNop:
		return 0
	case 0x6d, 0x6e, 0x6f, 0x70, 0x7f, 0x80, 0x81, 0x82, // div and rem of integers
		0x91, 0x95, 0x9f, 0xa3, 0xfde3, 0xfde7, 0xfdef, 0xfdf3: // sqrt and div of floats and their vectors
		return slowPrice
	case opMemoryInit, opMemoryCopy, opMemoryFill, opTableInit, opTableCopy, opTableFill:
		return bulkPrice
	case opCall, opCallIndirect, opReturnCall, opReturnCallIndirect:
		return callPrice
	case opMemoryGrow, opTableGrow:
		return hostPrice
	}
	return 1
}

// before inserts what must run ahead of an instruction.
func (w *meter) before(in instruction) {
	switch in.op {
	case opBlock:
		w.frames = append(w.frames, frame{op: opBlock})
	case opLoop:
		w.payOver(loopSlack)
	case opIf:
		w.payOver(slack)
		w.frames = append(w.frames, frame{op: opIf, skipped: w.debt})
	case opElse:
		f := &w.frames[len(w.frames)-1]
		if f.op != opIf {
			w.in.invalid("an else has no if")
		}
		w.branch(0)
		f.op, w.debt, f.skipped = opElse, f.skipped, debt{}
	case opEnd:
		w.end()
	case opBr, opBrIf:
		w.branch(in.index)
	case opBrTable:
		labels := reader{data: in.immediates}
		for range labels.count() + 1 {
			w.branch(labels.u32())
		}
	case opReturn:
		w.leave()
	case opCall, opCallIndirect, opReturnCall, opReturnCallIndirect:
		w.call(in)
	case opMemoryInit, opMemoryCopy, opMemoryFill:
		w.bulk(memoryShift)
	case opTableInit, opTableCopy, opTableFill, opTableGrow:
		w.bulk(tableShift)
	}
}

// after inserts what must run once an instruction has.
func (w *meter) after(in instruction) {
	switch in.op {
	case opLoop:
		w.loopHead(in)
	case opUnreachable, opBr, opBrTable, opReturn, opReturnCall, opReturnCallIndirect:
		w.debt = debt{} // no path goes on from here
	}
}

// loopHead pays for an iteration and checks.
func (w *meter) loopHead(loop instruction) {
	// The price is known when the loop ends. It is at most slack: one byte.
	w.global(opGlobalGet, w.fuelGlobal())
	w.out = append(w.out, opI64Const, 0)
	w.frames = append(w.frames, frame{op: opLoop, label: w.debt, priceAt: len(w.out) - 1})
	w.subtract()
	w.debt = debt{unpaid: checkPrice}

	// If the tick is followed by a jump back to the head, wazero places it after
	// the body, and an iteration takes no branch around it. A loop with a type
	// index cannot do that: the jump might have to carry parameters.
	if isShorthand(loop.immediates[0]) {
		w.tickIfEmpty(opBr, 1)
	} else {
		w.tickIfEmpty()
	}
}

func (w *meter) branch(depth uint32) {
	switch target := int64(len(w.frames)-1) - int64(depth); {
	case target < 0:
		w.in.invalid("label %d is not declared", depth)
	case target == 0:
		w.leave()
	default:
		w.payOver(slack)
		w.frames[target].label.join(w.debt)
	}
}

func (w *meter) end() {
	last := len(w.frames) - 1
	if f := &w.frames[last]; f.op == opLoop {
		w.out[f.priceAt] = byte(f.label.unpaid)
	} else {
		w.branch(0)
		w.join(f.label)
		w.join(f.skipped)
	}
	w.frames = w.frames[:last]
}

// leave precedes a return. What it leaves unpaid is covered by the price of the call.
func (w *meter) leave() {
	if w.unchecked > returnStretch {
		w.check()
	}
	w.payOver(slack)
}

func (w *meter) call(in instruction) {
	typeIndex, toHost := in.index, w.hostInTable
	if in.op == opCall || in.op == opReturnCall {
		typeIndex, toHost = w.funcs[in.index].typeIndex, w.isImported(in.index)
	}
	w.add(int64(len(w.types[typeIndex].Results)))
	if toHost {
		w.add(hostPrice)
	}
	// Checking before the first call, not on entry, cuts every cycle just as
	// well, and spares leaf functions and the base cases of recursive ones.
	if toHost || w.fresh {
		w.check()
	}
	if in.op == opReturnCall || in.op == opReturnCallIndirect {
		w.leave()
		return
	}
	w.payOver(slack)
	w.unchecked += returnStretch / 4 // so that at most two calls fit before a return
}

// bulk charges for the length on top of the stack. The previous instruction
// often gives it, as when a compiler copies a struct.
func (w *meter) bulk(shift byte) {
	if w.previous.op == opI32Const {
		if w.add(int64(w.previous.index >> shift)); w.unchecked > maxStretch {
			w.check()
		}
		return
	}
	w.global(opGlobalSet, w.scratchGlobal())
	w.global(opGlobalGet, w.fuelGlobal())
	w.global(opGlobalGet, w.scratchGlobal())
	w.out = append(w.out, opI64ExtendI32U, opI64Const, shift, opI64ShrU)
	w.subtract()
	w.global(opGlobalGet, w.scratchGlobal())
	w.check()
}

// payOver takes the unpaid work from the fuel, if there is more than limit.
func (w *meter) payOver(limit int64) {
	if w.unpaid > limit {
		w.global(opGlobalGet, w.fuelGlobal())
		w.out = appendSigned(append(w.out, opI64Const), w.unpaid)
		w.subtract()
		w.unpaid = 0
	}
}

func (w *meter) check() {
	w.payOver(0)
	w.tickIfEmpty()
	w.debt = debt{}
}

// tickIfEmpty emits: if fuel < 0 { fuel = tick(); then }.
func (w *meter) tickIfEmpty(then ...byte) {
	w.global(opGlobalGet, w.fuelGlobal())
	w.out = append(w.out, opI64Const, 0, opI64LtS, opIf, typeEmpty, opCall)
	w.out = appendUint(w.out, w.importedFuncs)
	w.global(opGlobalSet, w.fuelGlobal())
	w.out = append(append(w.out, then...), opEnd)
}

// subtract stores the difference of the top two operands as the fuel.
func (w *meter) subtract() {
	w.out = append(w.out, opI64Sub)
	w.global(opGlobalSet, w.fuelGlobal())
}

func (w *meter) global(op byte, index int) {
	w.out = appendUint(append(w.out, op), index)
}
