package journal

import (
	"errors"
	"time"
)

// Ticket is one attempt at a job: all that it takes to start the run, in any process,
// and to carry on with it after a change of scheduler.
type Ticket struct {
	ID       int64
	Job      string
	Due      time.Time // a retry keeps it
	Attempt  int       // from 1
	Cause    Cause
	Origin   Origin
	Deadline time.Time // after which the run is missed, and must not begin; zero for none
	Version  int64     // of the job's values when the run was claimed
	Machine  int64     // the one that has room for it, if the scheduler has machines
	Input    *Input    // nil if it has none
	Parcel   int64     // see [Waiting]
	RetryOf  int64     // the attempt before
	By       string    // who asked for it

	// The job's settings of that moment, which hold until the run ends.
	Release int64
	Digest  string
	Queue   string
	Lock    string
	Memory  int64
	Timeout time.Duration
	MinWake time.Duration
}

// Late reports whether the run may no longer begin. Its outcome is then [TooLate].
func (t *Ticket) Late(now time.Time) bool { return !t.Deadline.IsZero() && now.After(t.Deadline) }

// TooLate is the outcome of a run that did not begin by its deadline.
func TooLate() Outcome { return Outcome{Status: Missed, Err: errors.New(WhyLate)} }

// Outcome says how a run ended.
type Outcome struct {
	// Status defaults to ok if there is no Err. With one it defaults to failed,
	// or to timeout once the job's Timeout has passed.
	Status     Status
	Err        error
	ExitCode   int
	PeakMemory int64
	// Wake asks for one more run at that time. It counts only if this run is ok,
	// and then replaces any earlier request.
	Wake time.Time
	// Changes alters the job's values, in one transaction with this run's record, if
	// that is ok; a nil value deletes. If they were changed by anything else during
	// the run, the run fails instead.
	Changes Values
	// Output is for the jobs that follow. It counts only if the run is ok; past [MaxOutput] the run fails.
	Output []byte
	// SecretInput says that the run's input holds one of its secrets.
	SecretInput bool
	// Elsewhere is set for a run that took place in another process.
	Elsewhere *Elsewhere
	// Recalled says that a remote run has not begun, and cannot any more. It gets no record,
	// and what it was claimed for waits again.
	Recalled bool
}

// Elsewhere says where and when a remote run took place.
type Elsewhere struct {
	Node    string
	Started time.Time // zero if it never began
	Took    time.Duration
}

// The times that a journal holds lie between these, so that RFC 3339 can write them in any zone.
var (
	firstTime = time.Date(1, 1, 2, 0, 0, 0, 0, time.UTC)
	lastTime  = time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC).Add(-time.Nanosecond)
)

// Clamp returns the nearest time that every zone can write. The zero time stays as it is.
func Clamp(t time.Time) time.Time {
	switch {
	case t.After(lastTime):
		return lastTime
	case t.Before(firstTime) && !t.IsZero():
		return firstTime
	}
	return t
}
