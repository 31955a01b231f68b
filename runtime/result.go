package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/runtime/internal/rewrite"
)

// Status says how a run ended.
type Status string

// The statuses of a run.
const (
	OK          Status = "ok"            // it returned, or exited with 0, in time
	Failed      Status = "failed"        // it exited with another code, trapped, or could not start
	Timeout     Status = "timeout"       // its time ran out
	OutOfMemory Status = "out_of_memory" // it was refused memory, and then failed
	Canceled    Status = "canceled"      // its context ended
)

// Result is the outcome of a run.
type Result struct {
	Status Status
	// ExitCode is what the guest exited with, or 0 if it did not get that far.
	ExitCode int
	// Trapped says that the guest crashed, or that a host function failed it.
	Trapped bool
	// PeakMemory is the most bytes that it had at once, of linear memory and [Guest.Reserve].
	PeakMemory int64
	// Output is what an [OK] run has left in the file at [OutputPath].
	Output string
	// Err is nil only for [OK]. Its text is a one-line reason and then, a line each, the
	// innermost functions of the guest's stack. It is printable, and under 4KiB.
	Err error
}

// ErrOutput is matched by the error of a run that failed because its output was refused.
var ErrOutput = errors.New("the output was not kept")

const (
	maxReason = 500 // bytes
	maxName   = 160 // bytes
	maxFrames = 16
)

// result judges a run by its own clock and flags, because wazero's error cannot tell an exit
// from a cancellation, nor an exit in time from a late one.
func (g *Guest) result(unwound error) Result {
	r := Result{ExitCode: int(g.exitCode), PeakMemory: g.memory.peak}
	var reason error
	output, lost := g.system.Output()
	switch {
	case g.over(time.Since(g.started)):
		r.Status, reason = g.verdict, g.reason
		r.Trapped = r.Status == Failed
	case unwound != nil && !g.exited:
		r.Status, r.Trapped, reason = Failed, true, trapReason(unwound)
	case lost != nil:
		r.Status, r.ExitCode, r.Err = Failed, cmp.Or(r.ExitCode, 1), &runError{reason: fmt.Errorf("%w: %w", ErrOutput, lost)}
		return r
	case g.exitCode != 0:
		r.Status, reason = Failed, fmt.Errorf("exit code %d", g.exitCode)
	default:
		r.Status, r.Output = OK, string(output)
		return r
	}
	if r.Status == Failed && g.memory.refused > 0 {
		r.Status = OutOfMemory
		reason = fmt.Errorf("out of memory: asked for %s with a budget of %s (%w)",
			spell.FormatSize(g.memory.refused), spell.FormatSize(g.spec.Memory), reason)
	}
	if r.Status == Failed && g.system.Refusal != nil {
		reason = fmt.Errorf("%w (a write was refused: %w)", reason, g.system.Refusal)
	}
	r.Err = &runError{reason: reason, stack: guestStack(unwound)}
	return r
}

type runError struct {
	reason error
	stack  string
}

func (e *runError) Error() string { return oneLine(e.reason.Error()) + e.stack }
func (e *runError) Unwrap() error { return e.reason }

const stackHeading = "\nwasm stack trace:\n"

// trapReason strips what wazero wraps around a trap, or around a host function's panic.
func trapReason(err error) error {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		err = inner
	}
	text, _, _ := strings.Cut(err.Error(), stackHeading)
	return errors.New("trap: " + strings.TrimSuffix(text, " (recovered by wazero)"))
}

// frameSignature matches the "(i32,i64) i32" that wazero puts after a function's name.
var frameSignature = regexp.MustCompile(`\([a-z0-9,]*\)(?: [a-z0-9,()]+)?$`)

// guestStack turns the trace in wazero's error into lines of "\n  at name". The names are
// the guest's own text.
func guestStack(unwound error) string {
	if unwound == nil {
		return ""
	}
	_, trace, _ := strings.Cut(unwound.Error(), stackHeading)
	trace, _, _ = strings.Cut(trace, "\n\nGo runtime stack trace:")
	var stack strings.Builder
	frames := 0
	for frame := range strings.SplitSeq(strings.TrimPrefix(trace, "\t"), "\n\t") {
		if frame == "" || strings.HasPrefix(frame, rewrite.TickModule+"."+rewrite.TickName+"(") {
			continue
		}
		if frames++; frames > maxFrames {
			stack.WriteString("\n  ...")
			break
		}
		name := frameSignature.ReplaceAllString(frame[:min(len(frame), 2*maxName)], "")
		stack.WriteString("\n  at " + printable(strings.TrimPrefix(name, "."), maxName))
	}
	return stack.String()
}

func oneLine(text string) string { return printable(text, maxReason) }

// printable makes a guest's text safe to show, and cuts it to about limit bytes.
func printable(text string, limit int) string {
	text = spell.Printable(text[:min(len(text), limit+4)]) // a rune cut in two lands past the limit
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "..."
	}
	return text
}
