package project

import (
	"github.com/wasched/wasched/runtime"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// The exit codes of a run that did not exit by itself, as timeout(1), Docker and
// the shells have them.
const (
	ExitTimeout     = 124
	ExitRefused     = 125
	ExitCanceled    = 130
	ExitTrap        = 134
	ExitOutOfMemory = 137
)

// ExitError marks the error of a run whose guest chose to fail.
type ExitError struct{ error }

// Refused is the result of a run that could not be started.
func Refused(err error) scheduler.Result {
	return scheduler.Result{Status: journal.Failed, ExitCode: ExitRefused, Err: err}
}

func outcome(r runtime.Result) scheduler.Result {
	result := scheduler.Result{Status: journal.Status(r.Status), Err: r.Err, ExitCode: r.ExitCode, PeakMemory: r.PeakMemory}
	switch {
	case r.Status == runtime.OK:
	case r.Status == runtime.Timeout:
		result.ExitCode = ExitTimeout
	case r.Status == runtime.OutOfMemory:
		result.ExitCode = ExitOutOfMemory
	case r.Status == runtime.Canceled:
		result.ExitCode = ExitCanceled
	case r.Trapped:
		result.ExitCode = ExitTrap
	case r.ExitCode == 0:
		result.ExitCode = ExitRefused
	default:
		result.Err = ExitError{r.Err}
	}
	return result
}
