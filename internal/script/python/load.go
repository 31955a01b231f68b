package python

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/wasched/wasched/internal/script/bridge"
	"github.com/wasched/wasched/internal/script/source"
	"github.com/wasched/wasched/runtime"
)

// Load compiles the files that a script's main one may import, and picks its image.
func (e *Engine) Load(ctx context.Context, s *source.Source) (*bridge.Script, error) {
	reached, foreign := follow(s)
	script, err := e.start(ctx, levelFor(foreign))
	if err != nil {
		return nil, err
	}
	bytecode := map[string]string{} // by the guest's path
	for _, name := range reached {
		code, err := e.compile(ctx, script.Engine, name, s.Code(name))
		if _, mistake := errors.AsType[*source.Error](err); mistake && installed(s, name) {
			continue // a package may have files for other versions of Python, which it never imports
		} else if err != nil {
			return nil, err
		}
		bytecode[path.Join(runtime.OwnPath, name)] = script.Share(string(code))
	}
	files := map[string]string{}
	for name, content := range s.Files {
		if strings.HasSuffix(name, ".py") {
			content = s.Code(name) // for the lines of a traceback
		}
		files[name] = script.Share(content)
	}
	script.Main, script.Own = path.Join(runtime.OwnPath, s.Main), runtime.NewFolder(files)
	script.Extra = functions(topModules(s), bytecode, nil)
	patterns, err := e.patterns(ctx, script, s, reached)
	for key, compiled := range patterns {
		patterns[key] = script.Share(compiled)
	}
	script.Extra = functions(topModules(s), bytecode, patterns)
	return script, err
}

// functions returns those by which a run gets what the load has prepared.
func functions(modules []string, bytecode, patterns map[string]string) map[string]bridge.Function {
	lookUp := func(table map[string]string) bridge.Function {
		return bridge.Function{Takes: "bb", Call: func(r *bridge.Run, a []bridge.Arg) int64 { return r.Reply(a[1], table[string(r.Bytes(a[0]))]) }}
	}
	listed := strings.Join(modules, "\x00")
	return map[string]bridge.Function{
		"bytecode": lookUp(bytecode), "pattern": lookUp(patterns),
		"modules": {Takes: "b", Call: func(r *bridge.Run, a []bridge.Arg) int64 { return r.Reply(a[0], listed) }},
	}
}

// topModules returns the modules and packages that a script has beside its main file, and that
// one. A lone file has none, so that a job may be called "email" and still import that.
func topModules(s *source.Source) (modules []string) {
	for name := range s.Files {
		module := strings.TrimSuffix(strings.TrimSuffix(name, ".py"), "/__init__")
		if strings.HasSuffix(name, ".py") && len(s.Files) > 1 && !strings.Contains(module, "/") {
			modules = append(modules, module)
		}
	}
	return modules
}

// installed reports whether pip has put a file there.
func installed(s *source.Source, name string) bool {
	for record, lines := range s.Files {
		if strings.HasSuffix(record, ".dist-info/RECORD") && strings.Contains("\n"+lines, "\n"+name+",") {
			return true
		}
	}
	return false
}

// compile returns a file's bytecode, which it has a run with no grant make: see _wasched/compiler.py.
func (e *Engine) compile(ctx context.Context, plugin *runtime.Plugin, name, text string) ([]byte, error) {
	return e.runtime.Remember("bytecode "+plugin.Hash()+name+"\x00"+text, func() ([]byte, error) {
		compiler, err := e.start(ctx, 0)
		if err != nil {
			return nil, err
		}
		var bytecode, mistake strings.Builder
		spec := bridge.Preparing("", "compiler", path.Join(runtime.OwnPath, name))
		spec.Stdin, spec.Stdout, spec.Stderr = strings.NewReader(text), &bytecode, &mistake
		result := compiler.Run(ctx, spec)
		if result.Err == nil {
			return []byte(bytecode.String()), nil
		}
		found := &source.Error{File: name}
		if json.Unmarshal([]byte(mistake.String()), found) != nil {
			reason, _, _ := strings.Cut(result.Err.Error(), "\n")
			return nil, fmt.Errorf("cannot compile %s: %s", name, reason)
		}
		return nil, found
	})
}
