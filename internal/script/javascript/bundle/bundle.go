// Package bundle makes one piece of JavaScript of a script's files, with esbuild. It reads
// nothing from any disk: every import is resolved among the files that it is given.
package bundle

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/wasched/wasched/internal/script/source"
	"github.com/wasched/wasched/runtime"
)

// Version changes whenever the output does. It belongs in the key of anything cached from that.
const Version = "2, esbuild 0.28.2"

// Bundle is a script's code, or else its first mistake.
type Bundle struct {
	// Code is an expression: an async function that takes the built-in modules, and runs the script.
	Code    string
	Map     string // Code's source map, whose names [FileOf] reads
	Mistake *source.Error
}

// The namespaces of esbuild's paths.
const (
	own     = "own"
	builtIn = "built-in"
	nothing = "nothing" // a module that its package does without, outside Node.js
)

// asModule ends the path of a .js file that its package says is a module. Only by that extension
// can esbuild be told, and it then imports from CommonJS as Node.js does.
const asModule = "~.mjs"

// FileOf returns the script's file that esbuild has a name for, or nothing.
func FileOf(name string) string {
	if file, isOwn := strings.CutPrefix(name, own+":"); isOwn {
		return strings.TrimSuffix(file, asModule)
	}
	return ""
}

// Make bundles a script. Deeply nested code can take it past Go's limit on a stack, which ends the process.
func Make(s *source.Source) Bundle {
	const begin, strict = "(async function (__builtIn) {", `"use strict";`
	files := &resolver{Source: s}
	result := api.Build(api.BuildOptions{
		// An entry that exports nothing leaves no statement that a function could not hold.
		Stdin:  &api.StdinOptions{Contents: `import "main"`},
		Banner: map[string]string{"js": begin}, Footer: map[string]string{"js": "})"},
		Bundle: true, Format: api.FormatESModule, Platform: api.PlatformNeutral, Target: api.ES2024, Charset: api.CharsetUTF8,
		Sourcemap: api.SourceMapExternal, SourcesContent: api.SourcesContentExclude, Outfile: "bundle.js", Metafile: true,
		KeepNames: true, LegalComments: api.LegalCommentsNone, TsconfigRaw: "{}", LogLevel: api.LogLevelSilent,
		Plugins: []api.Plugin{{Name: own, Setup: func(build api.PluginBuild) {
			build.OnResolve(api.OnResolveOptions{Filter: ".*"}, files.resolve)
			build.OnLoad(api.OnLoadOptions{Filter: ".*"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) { return load(s, args), nil })
		}}},
	})
	if len(result.Errors) > 0 {
		return Bundle{Mistake: mistakeOf(s, result.Errors[0])}
	}
	b := Bundle{Map: string(result.OutputFiles[0].Contents), Code: string(result.OutputFiles[1].Contents)}
	var meta struct {
		Inputs map[string]struct{ Format string }
	}
	_ = json.Unmarshal([]byte(result.Metafile), &meta) // esbuild has written it
	// esbuild keeps the directive only of a file that it wraps as CommonJS.
	if format := meta.Inputs[own+":"+files.marked(s.Main)].Format; format == "esm" || format == "" && useStrict.MatchString(s.Code(s.Main)) {
		b.Code = strings.Replace(b.Code, begin, begin+strict, 1)
	}
	return b
}

var useStrict = regexp.MustCompile(`^(\s|(#!|//).*|/\*(?s:.*?)\*/)*["']use strict["']`)

func mistakeOf(s *source.Source, m api.Message) *source.Error {
	if m.Location == nil || FileOf(m.Location.File) == "" {
		return &source.Error{File: s.Main, Text: m.Text}
	}
	if missing, found := strings.CutPrefix(m.Text, "Could not resolve "); found {
		m.Text = notFound(s, strings.Trim(missing, `"`)).Error()
	}
	return &source.Error{File: FileOf(m.Location.File), Line: m.Location.Line, Text: strings.ReplaceAll(m.Text, `"`+own+":", `"`)}
}

var loaders = map[string]api.Loader{
	".js": api.LoaderJS, ".mjs": api.LoaderJS, ".cjs": api.LoaderJS, ".jsx": api.LoaderJSX,
	".ts": api.LoaderTS, ".mts": api.LoaderTS, ".cts": api.LoaderTS, ".tsx": api.LoaderTSX, ".json": api.LoaderJSON,
}

// aboutItself matches the names by which a file asks where it is, or whether it is the main one.
var aboutItself = regexp.MustCompile(`__dirname|__filename|import\.meta|require\.main|module\.parent`)

func load(s *source.Source, args api.OnLoadArgs) api.OnLoadResult {
	switch args.Namespace {
	case builtIn:
		return api.OnLoadResult{Contents: new(fmt.Sprintf("module.exports = __builtIn[%q]", args.Path))}
	case nothing:
		return api.OnLoadResult{Contents: new("module.exports = {}")}
	}
	name := strings.TrimSuffix(args.Path, asModule)
	code, loader := s.Code(name), loaders[strings.ToLower(path.Ext(name))]
	switch loader {
	case api.LoaderNone:
		return api.OnLoadResult{Errors: []api.Message{{Text: name + " is not code or JSON: read it with node:fs"}}}
	case api.LoaderJSON:
		return api.OnLoadResult{Contents: &code, Loader: loader}
	}
	code += "\n//# sourceMappingURL=none:\n" // the last of these counts, and another could name a file of the host
	if !aboutItself.MatchString(code) {
		return api.OnLoadResult{Contents: &code, Loader: loader}
	}
	told := api.Transform(code, api.TransformOptions{
		KeepNames: true, Loader: loader, Define: whereabouts(name, s.Main), Sourcefile: own + ":" + name,
		Sourcemap: api.SourceMapInline, SourcesContent: api.SourcesContentExclude, LogLevel: api.LogLevelSilent,
	})
	return api.OnLoadResult{Contents: new(string(told.Code)), Loader: api.LoaderJS, Errors: told.Errors}
}

// whereabouts returns the answers to [aboutItself] for one file.
func whereabouts(name, main string) map[string]string {
	quote := func(text string) string {
		quoted, _ := json.Marshal(text) // as any string can be
		return string(quoted)
	}
	file := path.Join(runtime.OwnPath, name)
	answers := map[string]string{"__filename": quote(file), "__dirname": quote(path.Dir(file)), "require.main": "null"}
	answers["require.main.filename"], answers["module.parent"] = quote(path.Join(runtime.OwnPath, main)), "{}"
	isMain := name == main
	answers["import.meta"] = fmt.Sprintf(`{"url": %s, "filename": %s, "dirname": %s, "main": %t}`,
		quote((&url.URL{Scheme: "file", Path: file}).String()), answers["__filename"], answers["__dirname"], isMain)
	if isMain {
		answers["require.main"], answers["module.parent"] = "module", "null"
	}
	return answers
}
