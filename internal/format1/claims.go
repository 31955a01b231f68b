package format1

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// A cluster kept its tickets and outcomes as JSON.

// Ticket decodes the ticket of a claim. It has no Memory or Timeout: those are in its release.
func Ticket(blob []byte) (journal.Ticket, error) {
	var old struct {
		journal.Ticket
		Run     int64
		Lock    []byte
		MinWake time.Duration `json:"min_wake"`
	}
	err := json.Unmarshal(blob, &old)
	t := old.Ticket
	t.ID, t.Lock, t.MinWake = old.Run, string(old.Lock), old.MinWake
	t.Due, t.Deadline = journal.Clamp(t.Due), journal.Clamp(t.Deadline)
	return t, err
}

// Outcome decodes the outcome of a claim. Its node is in the claim's row.
func Outcome(blob []byte) (journal.Outcome, error) {
	var old struct {
		journal.Elsewhere
		Status     journal.Status
		Error      string
		ExitCode   int   `json:"exit_code"`
		PeakMemory int64 `json:"peak_memory"`
		Wake       time.Time
		Changes    journal.Values
	}
	err := json.Unmarshal(blob, &old)
	o := journal.Outcome{
		Status: old.Status, ExitCode: old.ExitCode, PeakMemory: old.PeakMemory,
		Wake: journal.Clamp(old.Wake), Changes: old.Changes, Elsewhere: &old.Elsewhere,
	}
	if old.Error != "" {
		o.Err = errors.New(old.Error)
	}
	return o, err
}
