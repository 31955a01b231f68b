package bundle

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/wasched/wasched/internal/script/source"
)

// This file finds what an import names, by the rules of Node.js. esbuild's own resolver
// would look at the disk, and above the script's folder.

// BuiltIn are the modules that the bridge has.
var BuiltIn = strings.Fields("wasched buffer crypto fs fs/promises path path/posix process timers timers/promises url")

// ofNode are the first parts of the names that Node.js has without "node:".
var ofNode = strings.Fields(`assert async_hooks child_process cluster console constants dgram diagnostics_channel dns domain events http
	http2 https inspector module net os path perf_hooks punycode querystring readline repl stream string_decoder tls tty util v8 vm worker_threads zlib`)

type resolver struct {
	*source.Source
	manifests sync.Map // by folder, a *manifest or nil
}

func (r *resolver) resolve(args api.OnResolveArgs) (api.OnResolveResult, error) {
	if args.Namespace != own {
		return api.OnResolveResult{Path: r.marked(r.Main), Namespace: own}, nil
	}
	from, name := path.Dir(args.Importer), args.Path
	if other, dropped := r.scope(from).replacement(name); dropped {
		return api.OnResolveResult{Path: name, Namespace: nothing}, nil
	} else if other != "" {
		from, name = r.scope(from).folder, other
	}
	bare, prefixed := strings.CutPrefix(name, "node:")
	if slices.Contains(BuiltIn, bare) {
		return api.OnResolveResult{Path: bare, Namespace: builtIn}, nil
	}
	file, err := r.find(from, name, args.Kind == api.ResolveJSRequireCall)
	switch {
	case prefixed:
		return api.OnResolveResult{}, notAvailable(bare)
	case file == "":
		return api.OnResolveResult{}, err // with none, esbuild allows for a require in a try block
	}
	scope := r.scope(path.Dir(file))
	if other, dropped := scope.replacementOfFile(file); dropped {
		return api.OnResolveResult{Path: file, Namespace: nothing}, nil
	} else if other != "" {
		file = cmp.Or(r.file(path.Join(scope.folder, other)), file)
	}
	found := api.OnResolveResult{Path: r.marked(file), Namespace: own}
	if string(scope.SideEffects) == "false" && source.InModules(file) {
		found.SideEffects = api.SideEffectsFalse
	}
	return found, nil
}

// marked returns the path by which esbuild is to know a file.
func (r *resolver) marked(file string) string {
	if path.Ext(file) == ".js" && r.scope(path.Dir(file)).Type == "module" {
		return file + asModule
	}
	return file
}

func notAvailable(name string) error {
	return fmt.Errorf("node:%s is not available: of Node.js's modules, wasched has %s", name, strings.Join(BuiltIn[1:], ", "))
}

func notFound(s *source.Source, name string) error {
	if first, _, _ := strings.Cut(name, "/"); slices.Contains(ofNode, first) {
		return notAvailable(name)
	}
	if len(s.Files) == 1 {
		return fmt.Errorf("cannot find %q: a script brings its own modules if it is a folder, with a main file and any node_modules", name)
	}
	return fmt.Errorf("cannot find %q in the script's folder", name)
}

// find returns the file that a name means in a folder. If there is none, the error may be nil.
func (r *resolver) find(from, name string, required bool) (string, error) {
	switch first, _, _ := strings.Cut(name, "/"); {
	case first == "" || strings.Contains(first, ":") || (first == "." || first == "..") && !fs.ValidPath(path.Join(from, name)):
		return "", fmt.Errorf("%q is outside the script's own folder: put a copy there", name)
	case first == "." || first == "..":
		return r.fileOrFolder(path.Join(from, name)), nil
	case name[0] == '#':
		scope := r.scope(from)
		if target := lookUp(scope.Imports, name, required); target != "" && target[0] != '#' {
			return r.find(scope.folder, target, required)
		}
		return "", nil
	}
	parts := strings.Split(name, "/")
	length := 1
	if name[0] == '@' {
		length = min(2, len(parts))
	}
	for at := from; ; at = path.Dir(at) {
		folder, rest := r.real(path.Join(at, source.Modules, path.Join(parts[:length]...))), path.Join(parts[length:]...)
		if m := r.manifest(folder); m != nil && m.hasExports() {
			return r.file(path.Join(folder, lookUp(m.Exports, strings.TrimSuffix("./"+rest, "/"), required))), nil
		}
		if file := r.fileOrFolder(path.Join(folder, rest)); file != "" || at == "." {
			return file, nil
		}
	}
}

// real follows the links on a path.
func (r *resolver) real(name string) (at string) {
	for part := range strings.SplitSeq(name, "/") {
		at = path.Join(at, part)
		at = cmp.Or(r.Links[at], at)
	}
	return at
}

// file finds a file by its name, with or without the extension, or by that of its JavaScript if it is TypeScript.
func (r *resolver) file(name string) string {
	name = r.real(name)
	tried := []string{name}
	if source.InModules(name) { // a package may have its TypeScript beside what was built of that
		tried = append(tried, name+".js")
	}
	for _, extension := range source.Loadable {
		tried = append(tried, name+extension)
	}
	if stem, isJS := strings.CutSuffix(name, "js"); isJS {
		tried = append(tried, stem+"ts")
	}
	for _, name := range tried {
		if _, found := r.Files[name]; found {
			return name
		}
	}
	return ""
}

func (r *resolver) fileOrFolder(name string) string {
	if file := r.file(name); file != "" {
		return file
	}
	for _, main := range append(r.manifest(r.real(name)).mains(), ".") {
		if file := cmp.Or(r.file(path.Join(name, main)), r.file(path.Join(name, main, "index"))); file != "" {
			return file
		}
	}
	return ""
}
