// Package bridge is what Python and JavaScript share on the host: a loaded script, and the
// functions that its engine's half of the bridge calls.
//
// An engine imports none of wasched's functions. Its driver finds some way to hand over a name
// and arguments, and [Run.Call] calls the function in the guest's name. So a script reaches the
// world by the same functions as a plugin, and under the same checks.
package bridge

import (
	"context"
	"errors"
	"fmt"
	"hash"
	"time"
	"unique"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/runtime"
)

// Script is a script that is ready to run. Any number of goroutines may run it at once.
type Script struct {
	Engine *runtime.Plugin
	Image  *runtime.Image
	Drive  func(*Run) // resumes the engine, and ends with the guest's exit
	Main   string     // as the guest has it
	Own    *runtime.Folder
	// Extra are the functions that only this script's engine has.
	Extra map[string]Function

	shared []unique.Handle[string]
}

// Share returns text as the one copy that all scripts hold. Many bring the same packages.
func (s *Script) Share(text string) string {
	handle := unique.Make(text)
	s.shared = append(s.shared, handle)
	return handle.Value()
}

// Run runs the script to its end. Its own path takes the place of the first argument.
func (s *Script) Run(ctx context.Context, spec runtime.Spec) runtime.Result {
	if err := s.CheckEntry(spec.Entry); err != nil {
		return runtime.Result{Status: runtime.Failed, Err: err}
	}
	ctx, r := s.Begin(ctx, &spec)
	result := s.Engine.Run(ctx, spec)
	if r.failure != "" && result.Status == runtime.Failed && !result.Trapped && !errors.Is(result.Err, runtime.ErrOutput) {
		result.Err = errors.New(r.failure)
	} else if cause := errors.Unwrap(result.Err); cause != nil && !result.Trapped {
		result.Err = cause // where the engine was means nothing to the script's author
	}
	return result
}

// Begin completes the spec of one run of the engine, and returns the context for it.
func (s *Script) Begin(ctx context.Context, spec *runtime.Spec) (context.Context, *Run) {
	r := &Run{script: s, zone: spec.Zone}
	if len(spec.Args) > 0 {
		r.args = spec.Args[1:]
	}
	spec.Image, spec.Own = s.Image, s.Own
	spec.Drive = func(g *runtime.Guest) {
		r.Guest = g
		s.Drive(r)
	}
	return context.WithValue(ctx, runKey{}, r), r
}

// CheckEntry refuses any entry, since a script has no exports.
func (*Script) CheckEntry(name string) error {
	if name != "" && name != "_start" {
		return errors.New("a script runs from its top, and takes no entry: remove that")
	}
	return nil
}

// CheckMemory returns an error if the script could not even start within a budget.
func (s *Script) CheckMemory(budget int64) error { return s.Image.CheckMemory(budget) }

// Run is one run of a script.
type Run struct {
	*runtime.Guest
	// Scratch is the address of 16 bytes of the guest's that a call may overwrite.
	Scratch uint32
	// Pause is the note of an image that is to be taken at the next chance.
	Pause []uint32

	script  *Script
	args    []string
	failure string // what the script did not catch
	zone    *time.Location
	local   namedZone
	tz      *string // once it has been looked for
	order   collation
	hashes  map[int64]hash.Hash
	hashed  int64 // the last handle
}

type runKey struct{}

// Of returns the run that a [runtime.Function] is called in.
func Of(ctx context.Context) *Run { return ctx.Value(runKey{}).(*Run) }

// Note returns that of the image that the run started from, or nil.
func (r *Run) Note() []uint32 {
	if r.script.Image == nil {
		return nil
	}
	return r.script.Image.Note
}

// Abort ends the run with an exit code and, unless that is empty, a reason for its record.
func (r *Run) Abort(code int32, reason string) {
	r.failure = reason
	r.Exit(code)
}

// Arg is a number, or else a range of the guest's memory.
type Arg struct {
	Number      int64
	Ptr, Length uint32
}

// Function is one that a script's half of the bridge may call. It returns a number, which is
// negative for an error. Anything longer goes into a buffer, as [Run.Reply] does it.
type Function struct {
	// Takes has a letter for each argument: n for a number, b for bytes.
	Takes string
	Call  func(r *Run, args []Arg) int64
}

// Find returns the function that takes that many arguments, or fails the run.
func (r *Run) Find(name []byte, args int) Function {
	f, found := functions[string(name)]
	if !found {
		f, found = r.script.Extra[string(name)]
	}
	if !found || len(f.Takes) != args {
		r.Fail(fmt.Errorf("the bridge has no function %.40q with %s", name[:min(len(name), 160)], spell.Count(args, "argument")))
	}
	return f
}

// Bytes returns a view of an argument.
func (r *Run) Bytes(a Arg) []byte { return r.Read(a.Ptr, a.Length) }

// Text returns the start of an argument, up to limit bytes.
func (r *Run) Text(a Arg, limit int) string { return string(r.Bytes(a)[:min(a.Length, uint32(limit))]) }

// Reply returns the length of an answer, and copies that to a buffer if it fits.
func (r *Run) Reply(buffer Arg, answer string) int64 {
	if len(answer) <= int(buffer.Length) {
		copy(r.Bytes(buffer), answer)
	}
	return int64(len(answer))
}
