package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	goruntime "runtime"
	"time"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/runtime/descriptor"
	"github.com/wasched/wasched/runtime/internal/wasi"
)

// A guest learns that its time is up only on its turn, so turns must come round quickly. Go's
// own 10ms would let 64 spinning guests on two cores overrun by a third of a second.
const (
	// timeSlice is how long a guest runs before it offers its thread to others.
	timeSlice = 200 * time.Microsecond
	// firstTurn lets a short run end in one go. Otherwise dozens take turns, each with
	// its own memory, and none finds that in the processor's cache.
	firstTurn = time.Millisecond
	// A guest that waited crowdedWait for its turn takes 1/2^crowdedShift of a slice.
	crowdedWait  = time.Millisecond
	crowdedShift = 3
)

// errUnwind is the panic that takes a guest off its stack. The reason stays in the Guest.
var errUnwind = errors.New("the run is over")

// Guest is a running instance, as a [Function] sees it. Its methods may be used only during
// that call and on its goroutine. Those that end the run do so by a panic, which the
// function must let pass.
type Guest struct {
	spec    Spec // with defaults filled in
	plugin  *Plugin
	parent  context.Context
	started time.Time
	yielded time.Duration // since started
	shift   uint          // shortens this turn: 0 or crowdedShift
	memory  linearMemory
	stack   callStack
	system  wasi.System

	instance *instance       // nil if the run has none yet, or has left one that cannot serve again
	calls    context.Context // for wazero
	depth    int             // of the calls into the guest
	unwound  error           // with which wazero first took it off its stack

	ctx    context.Context // nil until it is asked for: most runs need no timer
	cancel context.CancelFunc

	// Why the host ended the run. The first verdict stands.
	verdict Status
	reason  error

	exited   bool
	exitCode int32
}

type guestKey struct{}

func guestOf(ctx context.Context) *Guest { return ctx.Value(guestKey{}).(*Guest) }

// Read returns a view of the guest's memory, which must be copied to outlive the call.
// A range outside memory fails the run.
func (g *Guest) Read(ptr, length uint32) []byte {
	return g.mustView(ptr, uint64(length))
}

// Write copies b into the guest's memory. A range outside memory fails the run.
func (g *Guest) Write(ptr uint32, b []byte) {
	copy(g.mustView(ptr, uint64(len(b))), b)
}

func (g *Guest) mustView(ptr uint32, length uint64) []byte {
	b, ok := g.memory.view(ptr, length)
	if !ok {
		g.Fail(fmt.Errorf("the plugin passed %d bytes at address %d, outside its memory of %s",
			length, ptr, spell.FormatSize(int64(len(g.memory.bytes())))))
	}
	return b
}

// Descriptors returns the run's account, to which a function charges the files and sockets that
// it opens. The account may be used after the call, and after the run.
func (g *Guest) Descriptors() *descriptor.Account { return &g.system.Descriptors }

// Check ends the run if its time is up or it was canceled, and otherwise lets other runs
// have a turn. It is cheap: long work calls it between chunks.
func (g *Guest) Check() {
	elapsed := time.Since(g.started)
	if elapsed >= firstTurn && elapsed-g.yielded >= timeSlice>>g.shift && !g.over(elapsed) {
		goruntime.Gosched()
		g.yielded, g.shift = time.Since(g.started), 0
		if g.yielded-elapsed >= crowdedWait {
			g.shift = crowdedShift
		}
		elapsed = g.yielded
	}
	if g.over(elapsed) {
		panic(errUnwind)
	}
}

// Fail ends the run as [Failed], with err as the reason. If the run is over already, as when
// err came from [Guest.Context] ending, that reason stands. Fail does not return.
func (g *Guest) Fail(err error) {
	if !g.over(time.Since(g.started)) {
		g.verdict, g.reason = Failed, cmp.Or(err, errors.New("a host function failed"))
	}
	panic(errUnwind)
}

// Context returns a context, derived from the one given to [Plugin.Run], that is done when
// the run is over. A function that blocks waits on it.
func (g *Guest) Context() context.Context {
	if g.ctx == nil {
		g.ctx, g.cancel = context.WithTimeout(g.parent, g.spec.Timeout-time.Since(g.started))
	}
	return g.ctx
}

func (g *Guest) cancelContext() {
	if g.cancel != nil {
		g.cancel()
	}
}

// over reports whether the run has to end, and notes why.
func (g *Guest) over(elapsed time.Duration) bool {
	switch {
	case g.verdict != "":
	case elapsed >= g.spec.Timeout:
		g.verdict, g.reason = Timeout, fmt.Errorf("timed out after %s", spell.FormatDuration(g.spec.Timeout))
	case g.parent.Err() != nil:
		g.verdict, g.reason = Canceled, context.Cause(g.parent)
	default:
		return false
	}
	return true
}
