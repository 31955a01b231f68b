package rewrite

import "strconv"

// Subsections of the name section.
const (
	moduleName    = 0
	functionNames = 1
)

// nameSection names every function that the module defines. One with no name
// of its own is called by its export, or else by its index as written, which
// is the one that a disassembler shows and no longer the one the engine would.
func (m *module) nameSection() []byte {
	out := appendSized(nil, "name")
	// Names only help with debugging: keep those that precede a fault, and go on.
	if name, _ := m.readNames(); name != "" {
		out = appendSized(append(out, moduleName), appendSized(nil, name))
	}
	var names vector
	for fn := m.importedFuncs; fn < len(m.funcs); fn++ {
		name := m.funcs[fn].name
		if name == "" {
			name = "$" + strconv.Itoa(fn)
		}
		names.add(appendSized(appendUint(nil, m.moved(uint32(fn))), name))
	}
	return appendSized(append(out, functionNames), names.encode())
}

// readNames names m.funcs, and returns the name of the module.
func (m *module) readNames() (name string, err error) {
	defer catchRefusal(&err)
	for m.names != nil && m.names.left() > 0 {
		switch id, r := m.names.byte(), m.names.sized(); id {
		case moduleName:
			name = r.name()
		case functionNames:
			for range r.count() {
				fn := r.index("function", len(m.funcs))
				m.funcs[fn].name = r.name()
			}
		}
	}
	return name, nil
}
