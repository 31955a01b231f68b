package runtime

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero/api"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/runtime/internal/rewrite"
)

const (
	defaultEntry = "_start"
	// maxListed is how many exports an error names.
	maxListed = 5
)

// CheckEntry says why the export called name ("" for _start) cannot be run, or returns nil.
// An entry takes nothing, and returns nothing or an i32, which is its exit code.
func (p *Plugin) CheckEntry(name string) error {
	entry := cmp.Or(name, defaultEntry)
	signature, found := p.exports[entry]
	switch {
	case !found && entry == defaultEntry:
		return p.errNoStart()
	case !found:
		return fmt.Errorf("the plugin exports no %q function%s", entry, spell.Suggest(entry, slices.Collect(maps.Keys(p.exports))))
	case !fitsEntry(signature):
		return fmt.Errorf("the plugin's %q is %s: an entry takes nothing, and returns nothing or an i32",
			entry, describe(signature.Params, signature.Results))
	case p.builtByGo:
		return p.checkGoEntry(name)
	}
	return nil
}

func fitsEntry(s rewrite.Signature) bool {
	return len(s.Params) == 0 && (len(s.Results) == 0 || slices.Equal(s.Results, []byte{api.ValueTypeI32}))
}

// entries returns the exports that a job may be meant to call, sorted. Those that start
// with an underscore are a toolchain's own.
func (p *Plugin) entries() (names []string) {
	for name, signature := range p.exports {
		if !strings.HasPrefix(name, "_") && fitsEntry(signature) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (p *Plugin) errNoStart() error {
	if names := p.entries(); len(names) > 0 {
		return fmt.Errorf("the plugin exports no %q function: %s", defaultEntry, adviseEntry(names))
	}
	return fmt.Errorf("the plugin exports no %q function, nor another that takes nothing and could be its entry: build it as a WASI command", defaultEntry)
}

// checkGoEntry refuses the exports of a Go command, which trap: only its _start starts Go's
// runtime, and that ends with main. It also refuses to guess that main is meant, which beside
// exports is mostly empty, so that every run would be ok and do nothing.
func (p *Plugin) checkGoEntry(name string) error {
	if _, command := p.exports[defaultEntry]; !command || name == defaultEntry {
		return nil
	}
	if name != "" {
		return fmt.Errorf("the plugin is a Go command, whose export %q cannot be called: build it with -buildmode=c-shared", name)
	}
	if names := p.entries(); len(names) > 0 {
		return fmt.Errorf("the plugin is a Go command with exports: build it with -buildmode=c-shared and %s; to run its main, set entry = %q",
			adviseEntry(names), defaultEntry)
	}
	return nil
}

func adviseEntry(names []string) string {
	var quoted []string
	for _, name := range names[:min(len(names), maxListed)] {
		quoted = append(quoted, `"`+printable(name, maxName)+`"`)
	}
	if len(names) > maxListed {
		quoted = append(quoted, "another export")
	}
	return "set entry = " + strings.Join(quoted, " or ")
}

// setup returns the exports to call, with zeros for arguments, before entry. A command sets
// itself up. A reactor's _initialize runs its constructors, which a bare library exports
// instead; Haskell's runtime needs starting after either.
func (p *Plugin) setup(entry string) (names []string) {
	if entry == defaultEntry {
		return nil
	}
	constructors := "_initialize"
	if _, reactor := p.exports[constructors]; !reactor {
		constructors = "__wasm_call_ctors"
	}
	for _, name := range []string{constructors, "hs_init"} {
		if name == entry {
			break
		}
		if _, found := p.exports[name]; found {
			names = append(names, name)
		}
	}
	return names
}
