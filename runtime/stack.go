package runtime

import "reflect"

// wazero keeps a guest's call stack on Go's heap, and doubles it up to a ceiling that cannot be
// set: endless recursion takes about 170 MB. So only a few runs at once may go that far.
const (
	// deepStack is the size in bytes from which a stack needs a place. It is four times what
	// Wasmtime allows at all, so ordinary plugins never ask for one.
	deepStack = 2 << 20
	// deepRuns is the number of places in a [Runtime].
	deepRuns = 2
)

// callStack follows the size of one run's stack.
type callStack struct {
	places chan struct{} // shared by all runs; holds a value for each deep one
	placed bool

	call *function // the outermost in progress; nil in a start section, which wazero calls by itself
}

// enter notes the call that is about to be made.
func (s *callStack) enter(call *function) {
	s.leave()
	s.call = call
}

// leave gives up the place of a call that has returned.
func (s *callStack) leave() {
	if s.placed {
		s.placed = false
		<-s.places
	}
}

// deep reports whether the stack is over deepStack or, if it cannot be seen, may be.
func (s *callStack) deep() bool { return s.call == nil || s.call.stackSize() > deepStack }

// stackSize returns how many bytes wazero holds for the function's calls.
func (f *function) stackSize() int {
	if !f.stack.IsValid() {
		// wazero has no API for this. The field is only read, and a test holds wazero to it.
		f.stack = reflect.ValueOf(f.Function).Elem().FieldByName("stack")
	}
	if f.stack.Kind() != reflect.Slice { // the interpreter's
		return 0
	}
	return f.stack.Len()
}

// boundStack holds a run with a deep stack back until it has a place, or is over.
func (g *Guest) boundStack() {
	if s := &g.stack; !s.placed && s.deep() {
		select {
		case s.places <- struct{}{}:
			s.placed = true
		case <-g.Context().Done():
		}
		g.Check()
	}
}
