// Package script runs Python, JavaScript and TypeScript in the sandbox.
//
// Each language has one engine, compiled once, and a few images of it that have started up
// already. An image holds only the engine, our bridge and standard modules, so all scripts share
// it, and a run cannot tell that it came from one. A script is compiled to bytecode when it is
// loaded, and all of that runs in each run.
//
//	source      a script's files, as one value
//	engines     the interpreters, which the build embeds
//	bridge      the host's functions for both languages
//	python      CPython's driver, and in guest its half of the bridge
//	javascript  the same for QuickJS, and the bundler
package script

import (
	"context"

	"github.com/wasched/wasched/internal/script/bridge"
	"github.com/wasched/wasched/internal/script/javascript"
	"github.com/wasched/wasched/internal/script/python"
	"github.com/wasched/wasched/internal/script/source"
	"github.com/wasched/wasched/runtime"
)

// Script is one that is ready to run, for as long as its runtime is open.
type Script = bridge.Script

// Loader loads scripts. It starts an engine when the first script needs it, and is safe for concurrent use.
type Loader struct {
	python     *python.Engine
	javascript *javascript.Engine
}

// NewLoader returns a loader for a runtime that has the functions of package hostapi. Bundler is
// the command that calls [javascript.Bundle]. With none, this process does that work.
func NewLoader(r *runtime.Runtime, bundler []string) *Loader {
	return &Loader{python.New(r), javascript.New(r, bundler)}
}

// Load compiles a script. A mistake in one of its files is a [source.Error].
func (l *Loader) Load(ctx context.Context, s *source.Source) (*Script, error) {
	if s.IsPython() {
		return l.python.Load(ctx, s)
	}
	return l.javascript.Load(ctx, s)
}
