package journal

import (
	"encoding/json"
	"log/slog"
	"time"
)

// Status says how a run ended, or why a slot had none.
type Status string

// The statuses of a record.
const (
	Running     Status = "running"
	OK          Status = "ok"
	Failed      Status = "failed"
	Timeout     Status = "timeout"
	OutOfMemory Status = "out_of_memory"
	Canceled    Status = "canceled"
	Skipped     Status = "skipped" // the job was busy, or one that it follows was not ok
	Missed      Status = "missed"  // too late, or passed over in catching up
	Lost        Status = "lost"    // the process died, or stopped without waiting
)

// Statuses lists every status.
func Statuses() []Status {
	return []Status{Running, OK, Failed, Timeout, OutOfMemory, Canceled, Skipped, Missed, Lost}
}

// Failure reports whether a run that ended so may be retried.
func (s Status) Failure() bool {
	return s == Failed || s == Timeout || s == OutOfMemory || s == Lost
}

// Kind groups the statuses for retention, so that successes never push failures out.
// A journal may store its numbers.
type Kind int16

// The kinds, and how many there are.
const (
	KindOK Kind = iota
	KindOther
	KindRunning
	Kinds
)

// Kind returns the group in which [JobState.Keep] counts a record of this status.
func (s Status) Kind() Kind {
	switch s {
	case OK:
		return KindOK
	case Running:
		return KindRunning
	}
	return KindOther
}

// Cause says why a run was wanted. A retry keeps the cause of the first attempt.
type Cause string

// The causes of a run.
const (
	Schedule Cause = "schedule"
	CatchUp  Cause = "catch_up"
	Manual   Cause = "manual"
	After    Cause = "after"
	Wake     Cause = "wake"
	Start    Cause = "start"
)

// Record tells of one run, or of a row of consecutive slots that had none.
type Record struct {
	Run        int64 // never reused
	Job        string
	Due        time.Time
	Started    time.Time // zero if nothing ran
	Duration   time.Duration
	Status     Status
	ExitCode   int
	Attempt    int // from 1
	Cause      Cause
	PeakMemory int64
	Error      string
	Count      int64     // the slots in a row; 0 for a run
	LastDue    time.Time // the last slot in a row
	Node       string    // where it ran, in a cluster
	Origin     Origin
}

type recordJSON struct {
	Run        int64     `json:"run,string"`
	Job        string    `json:"job"`
	Due        time.Time `json:"due"`
	Started    time.Time `json:"started,omitzero"`
	DurationMS float64   `json:"duration_ms"`
	Status     Status    `json:"status"`
	ExitCode   int       `json:"exit_code"`
	Attempt    int       `json:"attempt"`
	Cause      Cause     `json:"cause"`
	PeakMemory int64     `json:"peak_memory"`
	Error      string    `json:"error"`
	Count      int64     `json:"count,omitzero"`
	LastDue    time.Time `json:"last_due,omitzero"`
	Node       string    `json:"node,omitzero"`
}

// Milliseconds returns the duration as JSON gives it, to the microsecond.
func (r Record) Milliseconds() float64 { return float64(r.Duration.Microseconds()) / 1000 }

// MarshalJSON writes the form that scripts read, with times in UTC.
func (r Record) MarshalJSON() ([]byte, error) {
	return json.Marshal(recordJSON{
		r.Run, r.Job, r.Due.UTC(), r.Started.UTC(), r.Milliseconds(), r.Status, r.ExitCode,
		r.Attempt, r.Cause, r.PeakMemory, r.Error, r.Count, r.LastDue.UTC(), r.Node,
	})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (r *Record) UnmarshalJSON(data []byte) error {
	var j recordJSON
	err := json.Unmarshal(data, &j)
	*r = Record{
		Run: j.Run, Job: j.Job, Due: j.Due, Started: j.Started, Duration: time.Duration(j.DurationMS*1000+0.5) * time.Microsecond,
		Status: j.Status, ExitCode: j.ExitCode, Attempt: j.Attempt, Cause: j.Cause, PeakMemory: j.PeakMemory, Error: j.Error,
		Count: j.Count, LastDue: j.LastDue, Node: j.Node,
	}
	return err
}

// Line is one line of a run's log.
type Line struct {
	Time   time.Time
	Stream string // "stdout", "stderr" or "log"
	Level  slog.Level
	Text   string
}
