package bundle

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
)

// manifest is a package.json. Where that offers a choice, the build for browsers and workers is
// taken, since it needs only the web's APIs.
type manifest struct {
	Type, Main, Module                     string
	Exports, Imports, Browser, SideEffects json.RawMessage

	folder   string
	replaced map[string]json.RawMessage // Browser, if that is a table
}

// manifest returns that of a folder, or nil.
func (r *resolver) manifest(folder string) *manifest {
	name := path.Join(folder, "package.json")
	if _, exists := r.Files[name]; !exists {
		return nil
	}
	known, found := r.manifests.Load(folder)
	if !found {
		m := &manifest{folder: folder}
		_ = json.Unmarshal([]byte(r.Code(name)), m) // a field of another type counts as missing
		_ = json.Unmarshal(m.Browser, &m.replaced)
		known, _ = r.manifests.LoadOrStore(folder, m)
	}
	return known.(*manifest)
}

// scope returns the manifest that a folder falls under, which may be an empty one.
func (r *resolver) scope(folder string) *manifest {
	for ; r.manifest(folder) == nil; folder = path.Dir(folder) {
		if folder == "." || path.Base(folder) == "node_modules" {
			return &manifest{folder: folder}
		}
	}
	return r.manifest(folder)
}

func (m *manifest) hasExports() bool { return m.Exports != nil && string(m.Exports) != "null" }

func (m *manifest) mains() []string {
	if m == nil {
		return nil
	}
	return slices.DeleteFunc([]string{text(m.Browser), m.Main, m.Module}, func(name string) bool { return name == "" })
}

// replacement returns what a package imports in place of another, or that it does without.
func (m *manifest) replacement(name string) (other string, dropped bool) {
	if strings.HasPrefix(name, ".") {
		return "", false
	}
	return text(m.replaced[name]), string(m.replaced[name]) == "false"
}

// replacementOfFile is the same for one of its own files.
func (m *manifest) replacementOfFile(file string) (other string, dropped bool) {
	for name, value := range m.replaced {
		if name = path.Join(m.folder, name); name == file || name+".js" == file {
			return text(value), string(value) == "false"
		}
	}
	return "", false
}

// text returns a value if it is a string.
func text(value json.RawMessage) (s string) {
	_ = json.Unmarshal(value, &s)
	return s
}

// lookUp returns the path that "exports" or "imports" has for a name, or nothing.
func lookUp(table json.RawMessage, name string, required bool) string {
	var entries map[string]json.RawMessage
	_ = json.Unmarshal(table, &entries)
	if entry, exact := entries[name]; exact {
		return choose(entry, required)
	}
	if name == "." {
		return choose(table, required)
	}
	best, matched := "", ""
	for pattern := range entries {
		before, after, wild := strings.Cut(pattern, "*")
		rest, begins := strings.CutPrefix(name, before)
		if middle, ends := strings.CutSuffix(rest, after); wild && begins && ends && (best == "" || closer(pattern, best)) {
			best, matched = pattern, middle
		}
	}
	return strings.ReplaceAll(choose(entries[best], required), "*", matched)
}

// closer reports whether a pattern says more of a name than another that matches it.
func closer(a, b string) bool {
	i, j := strings.Index(a, "*"), strings.Index(b, "*")
	return i > j || i == j && len(a) > len(b)
}

// choose picks a path from conditions and alternatives.
func choose(entry json.RawMessage, required bool) string {
	var alternatives []json.RawMessage
	var conditions map[string]json.RawMessage
	if json.Unmarshal(entry, &conditions) == nil && conditions != nil {
		first, second := "import", "require"
		if required {
			first, second = second, first
		}
		for _, condition := range []string{"worker", "browser", first, "default", "node", second} {
			alternatives = append(alternatives, conditions[condition])
		}
	} else if json.Unmarshal(entry, &alternatives) != nil {
		return text(entry)
	}
	for _, alternative := range alternatives {
		if chosen := choose(alternative, required); chosen != "" {
			return chosen
		}
	}
	return ""
}
