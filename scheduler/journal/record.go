package journal

import (
	"encoding/hex"
	"encoding/json"
	"log/slog"
	"strings"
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
	Hook     Cause = "hook"
	Backfill Cause = "backfill"
	Failure  Cause = "failure"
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

	Digest       string // the bytes of its program's SHA-256
	Timeout      time.Duration
	MemoryBudget int64
	Parents      RunIDs // the runs that it followed
	RetryOf      int64  // the attempt before
	By           string // who asked for it

	Parcel                  int64 // not zero if it had an input; see [Waiting]
	InputBytes, OutputBytes int64 // once it has ended
	SecretInput             bool  // as in [Outcome]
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

	Origin       Origin   `json:"origin,string,omitzero"`
	Digest       string   `json:"plugin_sha256,omitzero"`
	TimeoutMS    float64  `json:"timeout_ms,omitzero"`
	MemoryBudget int64    `json:"memory_budget,omitzero"`
	Parents      []string `json:"parents,omitempty"`
	RetryOf      int64    `json:"retry_of,string,omitzero"`
	By           string   `json:"by,omitzero"`
	InputBytes   int64    `json:"input_bytes,omitzero"`
	OutputBytes  int64    `json:"output_bytes,omitzero"`
}

// Milliseconds returns the duration as JSON gives it, to the microsecond.
func (r Record) Milliseconds() float64 { return milliseconds(r.Duration) }

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func duration(milliseconds float64) time.Duration {
	return time.Duration(milliseconds*1000+0.5) * time.Microsecond
}

// SHA256 returns the Digest in hexadecimal.
func (r Record) SHA256() string { return hex.EncodeToString([]byte(r.Digest)) }

// MarshalJSON writes the form that scripts read, with times in UTC.
func (r Record) MarshalJSON() ([]byte, error) {
	return json.Marshal(recordJSON{
		r.Run, r.Job, r.Due.UTC(), r.Started.UTC(), r.Milliseconds(), r.Status, r.ExitCode,
		r.Attempt, r.Cause, r.PeakMemory, r.Error, r.Count, r.LastDue.UTC(), r.Node,
		max(r.Origin, 0), r.SHA256(), milliseconds(r.Timeout), r.MemoryBudget, r.Parents.List(), r.RetryOf, r.By, r.InputBytes, r.OutputBytes,
	})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (r *Record) UnmarshalJSON(data []byte) error {
	var j recordJSON
	if err := json.Unmarshal(data, &j); err != nil {
		return err
	}
	digest, err := hex.DecodeString(j.Digest)
	*r = Record{
		Run: j.Run, Job: j.Job, Due: j.Due, Started: j.Started, Duration: duration(j.DurationMS),
		Status: j.Status, ExitCode: j.ExitCode, Attempt: j.Attempt, Cause: j.Cause, PeakMemory: j.PeakMemory, Error: j.Error,
		Count: j.Count, LastDue: j.LastDue, Node: j.Node, Origin: j.Origin, Digest: string(digest), Timeout: duration(j.TimeoutMS),
		MemoryBudget: j.MemoryBudget, Parents: RunIDs(strings.Join(j.Parents, " ")), RetryOf: j.RetryOf, By: j.By,
		InputBytes: j.InputBytes, OutputBytes: j.OutputBytes,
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
