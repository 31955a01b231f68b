package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

// The budget of a [Spec] that names none.
const (
	DefaultTimeout = time.Minute
	DefaultMemory  = 128 << 20
	DefaultTmp     = 256 << 20
)

// Spec is all that one run is given.
type Spec struct {
	// Args are the guest's arguments, argv[0] first.
	Args []string
	// Env is its environment, as KEY=value. Of equal keys the last wins. TZ, ZONEINFO,
	// PYTHONTZPATH and SSL_CERT_FILE are set unless it has them.
	Env []string

	// Mounts are the only folders of the host that it sees. They are opened anew for each run.
	Mounts []Mount
	// Tmp is the most bytes allowed in /tmp, where each name counts 4KiB. Default: [DefaultTmp].
	Tmp int64

	// Stdin may block for ever: the run still ends on time, and leaves that one Read behind
	// on a goroutine. Default: empty.
	Stdin io.Reader
	// Stdout and Stderr are written on the run's goroutine, at most 64KiB at a time, and a
	// Write that blocks holds the run up. Default: discarded.
	Stdout, Stderr io.Writer

	// OutputLimit is the most bytes allowed in the file at [OutputPath]; a run that writes more fails.
	// Default: there is no such file, and nothing at [InputsPath].
	OutputLimit int64
	// Inputs are the files in the folder at [InputsPath], by name.
	Inputs map[string]string

	// Timeout is the wall time allowed, on the monotonic clock. Default: [DefaultTimeout].
	Timeout time.Duration
	// Memory is the most bytes allowed, of linear memory and [Guest.Reserve] together.
	// Default: [DefaultMemory].
	Memory int64

	// Entry is the export to call. Default: _start.
	Entry string
	// Now is the wall clock that the guest sees. Default: [time.Now].
	Now func() time.Time
	// Zone is its local zone. Default: UTC.
	Zone *time.Location

	// The rest is for a plugin that is an interpreter: see [Runtime.LoadEngine].

	// Image is the state that the guest starts in. Default: the module's own.
	Image *Image
	// Drive calls the guest, in place of Entry. Only the root is then preopened, since a
	// guest that starts from an image would go by the folders of the run that made it.
	Drive func(*Guest)
	// Own is what the guest finds at [OwnPath]. Default: nothing.
	Own *Folder
}

// check refuses text that the guest, which gets C strings, would read as something else.
// It quotes no value, since that may be a secret.
func (s *Spec) check() error {
	for i, arg := range s.Args {
		if strings.IndexByte(arg, 0) >= 0 {
			return fmt.Errorf("argument %d holds a NUL character", i)
		}
	}
	for i, variable := range s.Env {
		key, _, found := strings.Cut(variable, "=")
		if !found || key == "" {
			return fmt.Errorf("variable %d of the environment is not KEY=value", i+1)
		}
		if strings.IndexByte(variable, 0) >= 0 {
			return fmt.Errorf("the variable %q holds a NUL character", key)
		}
	}
	return nil
}

// Run runs the plugin to its end, on the calling goroutine. Nothing is left in it of any earlier
// run. If ctx ends first, the result is [Canceled].
func (p *Plugin) Run(ctx context.Context, s Spec) Result {
	g := &Guest{spec: s, plugin: p, parent: ctx, stack: callStack{places: p.runtime.deep}}
	if !p.beginRun(g) {
		return Result{Status: Failed, Err: ErrClosed}
	}
	defer p.endRun(g)

	if err := p.complete(&g.spec); err != nil {
		return Result{Status: Failed, Err: err}
	}
	// wazero panics if it is refused the initial memory, so that is settled first.
	if err := g.spec.Image.CheckMemory(g.spec.Memory); err != nil {
		return Result{Status: OutOfMemory, Err: err}
	}
	g.started, g.memory.limit = time.Now(), g.spec.Memory
	defer g.cancelContext()
	defer g.stack.leave()
	defer g.system.Close()
	if err := g.openSystem(p); err != nil {
		return Result{Status: Failed, Err: &runError{reason: err}}
	}
	if p.hasMemory {
		defer g.memory.release(p.runtime.pool) // not left to wazero's Free, which may come early, or never
		if err := g.memory.acquire(p.runtime.pool, g.spec.Image); err != nil {
			return Result{Status: OutOfMemory, Err: fmt.Errorf("the host has no memory for the run: %w", err)}
		}
	}
	if !g.over(0) {
		g.execute()
		g.system.Flush()
	}
	return g.result(g.unwound)
}

// complete fills in a spec's defaults, or says why it cannot be run.
func (p *Plugin) complete(s *Spec) error {
	if s.Drive == nil {
		if err := p.CheckEntry(s.Entry); err != nil {
			return err
		}
	}
	if s.Image = cmp.Or(s.Image, &p.start); s.Image.plugin != p.hash {
		return errors.New("the image is of another plugin")
	}
	s.Entry, s.Timeout, s.Memory = cmp.Or(s.Entry, defaultEntry), cmp.Or(s.Timeout, DefaultTimeout), memoryLimit(s.Memory)
	return s.check()
}

// execute runs the guest until it returns or is unwound.
func (g *Guest) execute() {
	// wazero takes options from a context's values, so it does not get the caller's.
	g.calls = context.WithValue(context.Background(), guestKey{}, g)
	if g.unwound = g.takeInstance(); g.unwound != nil {
		return
	}
	defer g.leaveInstance()
	defer func() {
		if cause := recover(); cause != nil && cause != errUnwind { //nolint:errorlint // the very value
			panic(cause)
		}
	}()
	if g.spec.Drive != nil {
		g.spec.Drive(g)
		return
	}
	for _, name := range g.plugin.setup(g.spec.Entry) {
		g.Call(name, make([]uint32, len(g.plugin.exports[name].Params))...)
	}
	g.exitCode = int32(g.Call(g.spec.Entry))
}
