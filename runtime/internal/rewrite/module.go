package rewrite

import (
	"bytes"
	"slices"
)

// Section ids.
const (
	sectionCustom byte = iota
	sectionType
	sectionImport
	sectionFunction
	sectionTable
	sectionMemory
	sectionGlobal
	sectionExport
	sectionStart
	sectionElement
	sectionCode
	sectionData
	sectionDataCount
	sectionTag
)

var sectionOrder = []byte{
	sectionType, sectionImport, sectionFunction, sectionTable, sectionMemory, sectionGlobal,
	sectionExport, sectionStart, sectionElement, sectionDataCount, sectionCode, sectionData,
}

// A module is one rewrite in progress. Its indexes and counts are those of the
// input; only moved yields an index of the output.
type module struct {
	Module
	size     int   // of the input
	fuel     int64 // what an instance starts with
	sections [sectionTag]*reader
	names    *reader // the name section, if any

	types          []Signature
	funcs          []function // imports first
	importedFuncs  int
	importedMemory bool
	globals        int
	locals         int64 // in all functions so far

	constants   map[uint32]bool   // the globals that a constant expression may read
	declared    map[uint32]bool   // the functions that ref.func may name
	hostInTable bool              // call_indirect may reach an imported function
	usesData    bool              // code names data segments by index
	refGlobals  map[uint32]uint32 // function -> the appended global that refers to it
	outGlobals  vector
	mutable     []int // the globals that a run can change, ours too
}

type function struct {
	typeIndex uint32
	name      string
}

// moved returns a function's index in the output, where the tick is the last import.
func (m *module) moved(fn uint32) uint32 {
	if m.isImported(fn) {
		return fn
	}
	return fn + 1
}

func (m *module) isImported(fn uint32) bool { return int(fn) < m.importedFuncs }

// The appended globals follow the guest's own.
func (m *module) fuelGlobal() int    { return m.globals }
func (m *module) scratchGlobal() int { return m.globals + 1 }

// split finds the sections.
func (m *module) split(r *reader) {
	last := -1
	for r.left() > 0 {
		id := r.byte()
		content := r.sized()
		switch rank := slices.Index(sectionOrder, id); {
		case id == sectionCustom:
			m.customSection(content)
		case id == sectionTag:
			exceptions.refuse()
		case rank < 0:
			content.invalid("unknown section %d", id)
		case rank <= last:
			content.invalid("section %d is repeated or out of order", id)
		default:
			m.sections[id], last = content, rank
		}
	}
}

func (m *module) customSection(r *reader) {
	switch name := r.name(); {
	case name == "name" && m.names == nil:
		m.names = r
	case name == "producers":
		m.BuiltByGo = bytes.Contains(r.bytes(r.left()), []byte("Go cmd/compile"))
	}
}

// rewrite reads the sections, each after those that it refers to, and encodes the result.
func (m *module) rewrite() []byte {
	var out [sectionTag][]byte
	out[sectionType] = m.typeSection()
	out[sectionImport] = m.importSection()
	out[sectionFunction] = m.functionSection()
	out[sectionTable] = m.tableSection()
	out[sectionMemory] = m.memorySection()
	m.globalSection()
	exports := m.exportSection()
	out[sectionStart] = m.startSection()
	out[sectionElement] = m.elementSection()
	out[sectionCode] = m.codeSection()
	out[sectionGlobal] = m.outGlobals.encode() // the code has added to it
	out[sectionData], out[sectionDataCount] = m.dataSections()
	out[sectionExport] = m.exportGlobals(exports) // now that it is known whether the module is reusable
	out[sectionCustom] = m.nameSection()

	size := len(header)
	for _, content := range out {
		size += len(content) + 6 // an id and a length
	}
	wasm := append(make([]byte, 0, size), header...)
	for _, id := range sectionOrder {
		if out[id] != nil {
			wasm = appendSized(append(wasm, id), out[id])
		}
	}
	return appendSized(append(wasm, sectionCustom), out[sectionCustom])
}

// each calls read for every item of a section. An absent section has none.
func (m *module) each(id byte, read func(*reader)) {
	r := m.sections[id]
	if r == nil {
		return
	}
	for range r.count() {
		read(r)
	}
	r.finish()
}

// keep is each for a section whose items pass into the output unchanged.
func (m *module) keep(id byte, read func(*reader)) *vector {
	var kept vector
	m.each(id, func(r *reader) {
		start := r.pos
		read(r)
		kept.add(r.since(start))
	})
	return &kept
}
