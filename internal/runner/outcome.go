package runner

import (
	"github.com/wasched/wasched/runtime"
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

// Refused is the outcome of a run that could not be started.
func Refused(err error) journal.Outcome {
	return journal.Outcome{Status: journal.Failed, ExitCode: ExitRefused, Err: err}
}

// outcome gives each way of ending its exit code. With heard, a guest's own exit code needs no error.
func outcome(r runtime.Result, heard bool) journal.Outcome {
	result := journal.Outcome{Status: journal.Status(r.Status), Err: r.Err, ExitCode: r.ExitCode, PeakMemory: r.PeakMemory}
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
	case heard:
		result.Err = nil
	}
	return result
}
