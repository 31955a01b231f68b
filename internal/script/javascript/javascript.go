// Package javascript drives QuickJS, by the C API that it exports.
//
// There is one image: the engine, after it has run the bridge in guest, which has the web's APIs
// and the modules of Node.js that scripts get. A script is bundled and compiled when it is loaded.
// A run hands its bytecode to the bridge, and then has the engine's jobs and the bridge's event
// loop take turns until one of them exits.
package javascript

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/go-sourcemap/sourcemap"

	"github.com/wasched/wasched/internal/script/bridge"
	"github.com/wasched/wasched/internal/script/engines"
	"github.com/wasched/wasched/internal/script/javascript/bundle"
	"github.com/wasched/wasched/internal/script/source"
	"github.com/wasched/wasched/runtime"
)

// The names of the two pieces of code, in the engine's stack traces.
const (
	bridgeName = "<wasched>"
	scriptName = "<script>"
)

// Engine is QuickJS, with its image.
type Engine struct {
	runtime *runtime.Runtime
	bundler []string
	started bridge.Lazy[bridge.Script] // with no files
}

// New returns an engine that has yet to be compiled. Bundler is the command that calls [Bundle], or nil.
func New(r *runtime.Runtime, bundler []string) *Engine { return &Engine{runtime: r, bundler: bundler} }

func (e *Engine) start(ctx context.Context) (*bridge.Script, error) {
	wasm, err := engines.Read(engines.QuickJS)
	code, codeErr := engines.Read(engines.JavaScript)
	if err = cmp.Or(err, codeErr); err != nil {
		return nil, err
	}
	plugin, err := e.runtime.LoadEngine(ctx, wasm, imports)
	if err != nil {
		return nil, err
	}
	// Compiling leaves much garbage, so that is done by another run than the image's.
	name := fmt.Sprintf("%s %x", imageVersion, sha256.Sum256(code))
	bytecode, err := e.runtime.Remember("bridge "+plugin.Hash()+name, func() ([]byte, error) {
		return compile(ctx, plugin, "(function () {"+string(code)+"; return bridge })()", bridgeName, stripSource)
	})
	var image *runtime.Image
	if err == nil {
		spec := bridge.Preparing()
		ctx, _ := (&bridge.Script{Drive: func(r *bridge.Run) { engine{r}.makeImage(bytecode) }}).Begin(ctx, &spec)
		image, err = plugin.Image(ctx, name, spec)
	}
	if err != nil {
		plugin.Release()
		return nil, fmt.Errorf("cannot start JavaScript: %w", err)
	}
	return &bridge.Script{Engine: plugin, Image: image}, nil
}

// compiled is what the cache keeps of a script.
type compiled struct {
	Bytecode, Map []byte
}

// Load bundles and compiles a script.
func (e *Engine) Load(ctx context.Context, s *source.Source) (*bridge.Script, error) {
	started, err := e.started.Get(func() (*bridge.Script, error) { return e.start(ctx) })
	if err != nil {
		return nil, err
	}
	packed, err := s.Pack()
	if err != nil {
		return nil, err
	}
	key := fmt.Sprintf("bundle %s %s %x", bundle.Version, started.Engine.Hash(), sha256.Sum256(packed))
	encoded, err := e.runtime.Remember(key, func() ([]byte, error) { return e.compile(ctx, started.Engine, s, packed) })
	var c compiled
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&c)
	}
	if err != nil {
		return nil, err
	}
	script := &bridge.Script{Engine: started.Engine, Image: started.Image, Main: path.Join(runtime.OwnPath, s.Main)}
	files := map[string]string{}
	for name, content := range s.Files {
		if !source.InModules(name) {
			files[name] = script.Share(content)
		}
	}
	locate := locator(c.Map)
	script.Own, script.Drive = runtime.NewFolder(files), func(r *bridge.Run) { engine{r}.run(c.Bytecode) }
	script.Extra = map[string]bridge.Function{"locate": {Takes: "nnb", Call: func(r *bridge.Run, a []bridge.Arg) int64 {
		if file, line, column := locate(int(a[0].Number), int(a[1].Number)); file != "" {
			return r.Reply(a[2], fmt.Sprintf("%s:%d:%d", path.Join(runtime.OwnPath, file), line, column))
		}
		return 0
	}}}
	return script, nil
}

var placeInTrace = regexp.MustCompile(`\n +at <\w+>:(\d+):(\d+)`)

func (e *Engine) compile(ctx context.Context, plugin *runtime.Plugin, s *source.Source, packed []byte) ([]byte, error) {
	b, err := e.bundle(ctx, s, packed)
	if err != nil {
		return nil, err
	}
	if b.Mistake != nil {
		return nil, b.Mistake
	}
	c := compiled{Map: []byte(b.Map)}
	c.Bytecode, err = compile(ctx, plugin, b.Code, scriptName, 0)
	if refusal, refused := errors.AsType[thrown](err); refused { // esbuild does not check regular expressions
		mistake := &source.Error{File: s.Main}
		mistake.Text, _, _ = strings.Cut(string(refusal), "\n")
		if place := placeInTrace.FindStringSubmatch(string(refusal)); place != nil {
			line, _ := strconv.Atoi(place[1])
			column, _ := strconv.Atoi(place[2])
			if file, line, _ := locator(c.Map)(line, column); file != "" {
				mistake.File, mistake.Line = file, line
			}
		}
		return nil, mistake
	} else if err != nil {
		return nil, err
	}
	var encoded bytes.Buffer
	err = gob.NewEncoder(&encoded).Encode(c)
	return encoded.Bytes(), err
}

// locator returns a function that finds a place of the bundle in the script's files, counting from 1.
func locator(sourceMap []byte) func(line, column int) (string, int, int) {
	parse := sync.OnceValues(func() (*sourcemap.Consumer, error) { return sourcemap.Parse("", sourceMap) })
	return func(line, column int) (string, int, int) {
		parsed, err := parse()
		if err != nil { // as for an empty script
			return "", 0, 0
		}
		file, _, line, column, _ := parsed.Source(line, column-1)
		return bundle.FileOf(file), line, column + 1
	}
}
