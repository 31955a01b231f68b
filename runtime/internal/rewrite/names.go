package rewrite

import (
	"strconv"
	"strings"
)

// Subsections of the name section.
const (
	moduleName    = 0
	functionNames = 1
)

// maxName is the most bytes kept of a name. wazero copies the names of the
// innermost frames at every trap, and at every exit.
const maxName = 256

// shorten cuts a name between two characters, since wazero refuses invalid UTF-8.
func shorten(name string) string {
	return strings.ToValidUTF8(name[:min(len(name), maxName)], "")
}

// nameSection names every function that the module defines. One with no name
// of its own is called by its export, or else by its index as written, which
// is the one that a disassembler shows and no longer the one the engine would.
func (m *module) nameSection() []byte {
	out := appendSized(nil, "name")
	// Names only help with debugging: keep those that precede a fault, and go on.
	if name, _ := m.readNames(); name != "" {
		out = appendSized(append(out, moduleName), appendSized(nil, shorten(name)))
	}
	var names vector
	for fn := m.importedFuncs; fn < len(m.funcs); fn++ {
		name := shorten(m.funcs[fn].name)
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
