package runtime

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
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

// instanceConfig holds nothing of the guest's world, which its system serves.
var instanceConfig = wazero.NewModuleConfig().
	WithName("").         // named instances collide
	WithStartFunctions(). // wazero would take a missing one for success
	// These are never read, but wazero's defaults would be made anew for each run.
	WithSysWalltime().WithSysNanotime().WithRandSource(rand.Reader)

// Run runs a fresh instance of the plugin to its end, on the calling goroutine. If ctx ends
// first, the result is [Canceled].
func (p *Plugin) Run(ctx context.Context, s Spec) Result {
	if !p.beginRun() {
		return Result{Status: Failed, Err: ErrClosed}
	}
	defer p.endRun()

	if err := cmp.Or(p.CheckEntry(s.Entry), s.check()); err != nil {
		return Result{Status: Failed, Err: err}
	}
	s.Entry, s.Timeout, s.Memory = cmp.Or(s.Entry, defaultEntry), cmp.Or(s.Timeout, DefaultTimeout), memoryLimit(s.Memory)
	// wazero panics if it is refused the initial memory, so that is settled first.
	if err := p.CheckMemory(s.Memory); err != nil {
		return Result{Status: OutOfMemory, Err: err}
	}
	g := &Guest{spec: s, parent: ctx, started: time.Now(), stack: callStack{places: p.runtime.deep}}
	g.memory.limit = s.Memory
	defer g.cancelContext()
	defer g.stack.leave()
	defer g.system.Close()
	if err := g.openSystem(p); err != nil {
		return Result{Status: Failed, Err: &runError{reason: err}}
	}
	if p.hasMemory {
		// Not left to wazero's Free, which may come early, or never.
		defer func() { g.memory.release(p.runtime.pool, g.verdict == Timeout) }()
		if err := g.memory.acquire(p.runtime.pool, p.minMemory); err != nil {
			return Result{Status: OutOfMemory, Err: fmt.Errorf("the host has no memory for the run: %w", err)}
		}
	}
	if g.over(0) {
		return g.result(nil)
	}
	unwound := p.execute(g)
	g.system.Flush()
	return g.result(unwound)
}

// execute returns the error with which wazero unwound the guest, if it did.
func (p *Plugin) execute(g *Guest) error {
	// wazero takes options from a context's values, so it does not get the caller's.
	ctx := context.WithValue(experimental.WithMemoryAllocator(context.Background(), &g.memory), guestKey{}, g)
	instance, err := p.engine.runtime.InstantiateModule(ctx, p.engine.module, instanceConfig)
	if err != nil {
		return err
	}
	defer instance.Close(ctx)

	for _, name := range p.setup(g.spec.Entry) {
		zeros := make([]uint64, len(p.exports[name].Params))
		if _, err := g.stack.enter(instance.ExportedFunction(name)).Call(ctx, zeros...); err != nil {
			return err
		}
	}
	results, err := g.stack.enter(instance.ExportedFunction(g.spec.Entry)).Call(ctx)
	if len(results) > 0 {
		g.exitCode = api.DecodeI32(results[0])
	}
	return err
}
