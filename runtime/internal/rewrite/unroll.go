package rewrite

// A short loop's body is repeated unrollCopies times for each check.
const (
	unrollCopies = 4
	maxUnrolled  = 64 // instructions in the body
)

// unroll is called just inside a loop that has no parameters or results. If the
// loop is short, so that a check would be much of its work, it turns
//
//	loop  BODY br_if 0  end
//
// into this, and leaves the reader at the loop's end:
//
//	loop  BODY if  BODY if  BODY br_if 2  end end  end
//
// Each copy starts with an empty stack and must leave just the condition, so
// the result is well typed exactly when the original is.
func (w *meter) unroll() {
	length := w.shortBody(*w.in)
	if length == 0 {
		return
	}
	body := *w.in
	for ifs := range uint32(unrollCopies) {
		if ifs > 0 {
			w.emit(instruction{op: opIf, immediates: []byte{typeEmpty}})
		}
		*w.in = body
		outside := len(w.frames)
		for range length {
			in := w.instruction(w.in)
			if (in.op == opBr || in.op == opBrIf) && int(in.index) >= len(w.frames)-outside {
				in = branchTo(in.op, in.index+ifs)
			}
			w.emit(in)
		}
	}
	w.instruction(w.in) // br_if 0
	w.emit(branchTo(opBrIf, unrollCopies-1))
	for range unrollCopies - 1 {
		w.emit(instruction{op: opEnd})
	}
}

// shortBody returns the number of instructions before the br_if 0 that ends a
// loop, or zero if the loop is of another shape or not worth unrolling.
func (w *meter) shortBody(r reader) int {
	depth := 0
	for length := range maxUnrolled {
		switch in := w.instruction(&r); in.op {
		case opLoop, opBrTable, opCall, opCallIndirect, opReturnCall, opReturnCallIndirect:
			return 0
		case opBlock, opIf:
			depth++
		case opEnd:
			if depth--; depth < 0 {
				return 0
			}
		case opBrIf:
			if depth == 0 && in.index == 0 && r.peek() == opEnd {
				return length
			}
		}
	}
	return 0
}

func branchTo(op, label uint32) instruction {
	return instruction{op: op, index: label, immediates: appendUint(nil, label)}
}
