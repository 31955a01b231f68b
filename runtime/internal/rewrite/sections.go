package rewrite

import "strconv"

// Bounds on what the engine allocates outside a job's memory budget.
const (
	maxTables       = 100
	maxTableEntries = 1 << 20 // in all tables together: 8 MiB
	maxArity        = 1000    // parameters or results of one type, as in browsers
	maxLocals       = 50_000  // in one function, as in browsers
	spareLocals     = 1 << 20 // a module may have this many locals, and one more for each of its bytes
	maxPages        = 1 << 16
)

func (m *module) typeSection() []byte {
	types := m.keep(sectionType, func(r *reader) {
		switch form := r.byte(); form {
		case typeFunc:
			m.types = append(m.types, Signature{Params: valueTypes(r), Results: valueTypes(r)})
		case 0x4e, 0x4f, 0x50, 0x5e, 0x5f: // rec, sub final, sub, array, struct
			gc.refuse()
		default:
			r.invalid("unknown kind of type 0x%02x", form)
		}
	})
	types.add([]byte{typeFunc, 0, 1, TickResult})
	return types.encode()
}

func valueTypes(r *reader) []byte {
	n := r.count()
	if n > maxArity {
		refuse("a function has %d parameters or results, over the limit of %d; pass them in memory", n, maxArity)
	}
	var types []byte
	for range n {
		types = append(types, r.valueType())
	}
	return types
}

func (m *module) importSection() []byte {
	imports := m.keep(sectionImport, func(r *reader) {
		imp := Import{Module: r.name(), Name: r.name(), Kind: r.byte()}
		if imp.Module == TickModule {
			refuse("the module imports %q from %q, which is reserved for the sandbox; remove the import", imp.Name, imp.Module)
		}
		switch imp.Kind {
		case KindFunc:
			imp.Signature = m.function(r)
			m.importedFuncs++
		case KindTable:
			readTable(r)
		case KindMemory:
			m.memory(r)
			m.importedMemory = true
		case KindGlobal:
			_, mutable := globalType(r)
			m.constants[uint32(m.globals)] = mutable == 0
			m.globals++
		case kindTag:
			exceptions.refuse()
		default:
			r.invalid("unknown kind of import %d", imp.Kind)
		}
		m.Imports = append(m.Imports, imp)
	})
	tick := appendSized(appendSized(nil, TickModule), TickName)
	imports.add(appendUint(append(tick, KindFunc), len(m.types)))
	return imports.encode()
}

func (m *module) functionSection() []byte {
	return m.keep(sectionFunction, func(r *reader) { m.function(r) }).encode()
}

func (m *module) function(r *reader) Signature {
	t := r.index("type", len(m.types))
	m.funcs = append(m.funcs, function{typeIndex: t})
	return m.types[t]
}

// limits reads the initial and the largest size of a table or a memory.
func limits(r *reader) (initial, largest uint32) {
	flags := r.byte()
	switch {
	case flags > 7:
		r.invalid("unknown limits 0x%02x", flags)
	case flags&4 != 0:
		memory64.refuse()
	case flags&2 != 0:
		threads.refuse()
	}
	initial, largest = r.u32(), ^uint32(0)
	if flags&1 != 0 {
		largest = r.u32()
	}
	if largest < initial {
		r.invalid("an initial size of %d is over its maximum of %d", initial, largest)
	}
	return initial, largest
}

type table struct {
	refType          byte
	initial, largest uint32
}

func readTable(r *reader) table {
	if r.peek() == 0x40 { // a table with an initial value
		gc.refuse()
	}
	t := table{refType: r.refType()}
	t.initial, t.largest = limits(r)
	return t
}

// tableSection gives every table a maximum: its initial size, and an equal
// share of the entries that are left.
func (m *module) tableSection() []byte {
	var tables []table
	var entries int64
	m.each(sectionTable, func(r *reader) {
		if len(tables) == maxTables {
			refuse("the module has more than %d tables, which is the limit; use fewer", maxTables)
		}
		t := readTable(r)
		tables = append(tables, t)
		entries += int64(t.initial)
	})
	if entries > maxTableEntries {
		refuse("the module's tables start with %d entries, over the limit of %d; declare smaller tables", entries, maxTableEntries)
	}
	m.TableEntries = int(entries)
	var out vector
	for _, t := range tables {
		share := uint32(maxTableEntries-entries) / uint32(len(tables))
		item := appendUint([]byte{t.refType, 1}, t.initial)
		out.add(appendUint(item, min(t.largest, t.initial+share)))
	}
	return out.encode()
}

func (m *module) memorySection() []byte {
	return m.keep(sectionMemory, m.memory).encode()
}

func (m *module) memory(r *reader) {
	if m.HasMemory {
		multiMemory.refuse()
	}
	m.HasMemory = true
	if m.MinPages, _ = limits(r); m.MinPages > maxPages {
		r.invalid("a memory of %d pages is over 4GiB", m.MinPages)
	}
}

func globalType(r *reader) (valueType, mutable byte) {
	valueType, mutable = r.valueType(), r.byte()
	if mutable > 1 {
		r.invalid("unknown mutability 0x%02x", mutable)
	}
	return valueType, mutable
}

func (m *module) globalSection() {
	m.each(sectionGlobal, func(r *reader) {
		valueType, mutable := globalType(r)
		m.outGlobals.add(m.appendConstant([]byte{valueType, mutable}, r))
		if mutable == 1 {
			m.mutable = append(m.mutable, m.globals)
			m.Reusable = m.Reusable && valueType > typeV128 // the host can set only a number
		}
		m.globals++
	})
	m.mutable = append(m.mutable, m.fuelGlobal(), m.scratchGlobal())
	fuel := appendSigned([]byte{typeI64, 1, opI64Const}, m.fuel)
	m.outGlobals.add(append(fuel, opEnd))
	m.outGlobals.add([]byte{typeI32, 1, opI32Const, 0, opEnd}) // scratch
}

// refGlobal returns the constant global that refers to fn, appending it if need be.
func (m *module) refGlobal(fn uint32) uint32 {
	global, ok := m.refGlobals[fn]
	if !ok {
		global = uint32(m.scratchGlobal() + 1 + len(m.refGlobals))
		m.refGlobals[fn] = global
		m.outGlobals.add(append(appendUint([]byte{typeFuncref, 0, opRefFunc}, m.moved(fn)), opEnd))
	}
	return global
}

// appendConstant copies a constant expression.
func (m *module) appendConstant(out []byte, r *reader) []byte {
	for {
		in := m.instruction(r)
		switch in.op {
		case opEnd:
			return append(out, opEnd)
		case opRefFunc:
			out = appendUint(append(out, opRefFunc), m.reference(in.index))
		case opGlobalGet:
			// wazero lets through more than the specification does.
			if !m.constants[in.index] {
				r.invalid("a constant reads global %d, which is not imported and immutable", in.index)
			}
			out = in.appendTo(out)
		case opI32Const, opI64Const, opF32Const, opF64Const, opV128Const, opRefNull,
			opI32Add, opI32Sub, opI32Mul, opI64Add, opI64Sub, opI64Mul:
			out = in.appendTo(out)
		default:
			r.invalid("opcode 0x%02x is not allowed in a constant", in.op)
		}
	}
}

// reference notes that a constant or an element refers to fn, and returns its new index.
func (m *module) reference(fn uint32) uint32 {
	m.declared[fn] = true
	m.hostInTable = m.hostInTable || m.isImported(fn)
	return m.moved(fn)
}

func (m *module) exportSection() vector {
	var out vector
	m.each(sectionExport, func(r *reader) {
		name, kind := r.name(), r.byte()
		var index uint32
		switch kind {
		case KindFunc:
			fn := r.index("function", len(m.funcs))
			m.Exports[name] = m.types[m.funcs[fn].typeIndex]
			m.funcs[fn].name = name // unless the name section knows better
			index = m.reference(fn)
		case KindGlobal:
			index = r.index("global", m.globals)
		case KindTable, KindMemory:
			index = r.u32()
		case kindTag:
			exceptions.refuse()
		default:
			r.invalid("unknown kind of export %d", kind)
		}
		out.add(appendUint(append(appendSized(nil, name), kind), index))
	})
	return out
}

// exportGlobals finishes the export section with the globals that the host resets.
func (m *module) exportGlobals(exports vector) []byte {
	for i := 0; m.Reusable && i < len(m.mutable); i++ {
		name := TickModule + "/" + strconv.Itoa(i)
		m.Globals = append(m.Globals, name)
		exports.add(appendUint(append(appendSized(nil, name), KindGlobal), m.mutable[i]))
	}
	return exports.encode()
}

func (m *module) startSection() []byte {
	r := m.sections[sectionStart]
	if r == nil {
		return nil
	}
	fn := r.index("function", len(m.funcs))
	r.finish()
	m.Reusable = false // only instantiating calls it
	return appendUint(nil, m.moved(fn))
}

func (m *module) elementSection() []byte {
	var out vector
	m.each(sectionElement, func(r *reader) { out.add(m.element(r)) })
	return out.encode()
}

func (m *module) element(r *reader) []byte {
	const inactive, namesTable, hasExpressions = 1, 2, 4
	flags := r.u32()
	if flags > inactive|namesTable|hasExpressions {
		r.invalid("unknown kind of element segment %d", flags)
	}
	out := appendUint(nil, flags)
	if flags&inactive == 0 {
		if flags&namesTable != 0 {
			out = appendUint(out, r.u32())
		}
		out = m.appendConstant(out, r)
	}
	switch {
	case flags&(inactive|namesTable) == 0: // the type is implied
	case flags&hasExpressions != 0:
		out = append(out, r.refType())
	default:
		out = append(out, r.byte())
	}
	n := r.count()
	out = appendUint(out, n)
	for range n {
		if flags&hasExpressions != 0 {
			out = m.appendConstant(out, r)
		} else {
			out = appendUint(out, m.reference(r.index("function", len(m.funcs))))
		}
	}
	return out
}
