package rewrite

func (m *module) codeSection() []byte {
	var bodies []*reader
	m.each(sectionCode, func(r *reader) { bodies = append(bodies, r.sized()) })
	defined := m.funcs[m.importedFuncs:]
	if len(bodies) != len(defined) {
		refuse("the module is cut short or damaged: it declares %d functions and has code for %d; build or copy it again", len(defined), len(bodies))
	}
	out := appendUint(nil, len(bodies))
	w := meter{module: m}
	for i, r := range bodies {
		out = appendSized(out, w.function(m.readLocals(r, defined[i]), r))
	}
	return out
}

// readLocals bounds the locals, of which six bytes can declare four billion.
func (m *module) readLocals(r *reader, fn function) []byte {
	start := r.pos
	n := int64(len(m.types[fn.typeIndex].Params))
	for range r.count() {
		n += int64(r.u32())
		r.valueType()
	}
	if n > maxLocals {
		refuse("a function has %d locals, over the limit of %d; build with optimization (-O2)", n, maxLocals)
	}
	m.locals += n
	if limit := int64(m.size) + spareLocals; m.locals > limit {
		refuse("the module has more than %d locals, the limit for its size; build with optimization (-O2)", limit)
	}
	return r.since(start)
}

// appendInstruction copies an instruction of a function's body into the new index spaces.
func (m *module) appendInstruction(out []byte, in instruction, r *reader) []byte {
	switch in.op {
	case opCall, opReturnCall:
		return appendUint(append(out, byte(in.op)), m.moved(in.index))
	case opRefFunc:
		if !m.declared[in.index] { // the appended global would declare it
			r.invalid("ref.func names function %d, which no element, export or global declares", in.index)
		}
		return appendUint(append(out, opGlobalGet), m.refGlobal(in.index))
	case opMemoryInit, opDataDrop:
		m.usesData = true
	case opTableSet, opTableGrow, opTableFill, opTableCopy, opTableInit, opElemDrop:
		m.Reusable = false
	}
	return in.appendTo(out)
}
