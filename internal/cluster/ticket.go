package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"

	"github.com/wasched/wasched/internal/postgres"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// ticket is all that a node needs to start a run, and a new leader to adopt it.
type ticket struct {
	Run      int64         `json:"run"`
	Job      string        `json:"job"`
	Due      time.Time     `json:"due"`
	Attempt  int           `json:"attempt"`
	Cause    journal.Cause `json:"cause"`
	Version  int64         `json:"version,omitzero"`
	Deadline time.Time     `json:"deadline,omitzero"`
	Release  int64         `json:"release"`
	Queue    string        `json:"queue"`
	Lock     []byte        `json:"lock,omitzero"` // as text, JSONB could not hold every name
	MinWake  time.Duration `json:"min_wake"`
}

// Kind implements [river.JobArgs].
func (ticket) Kind() string { return "run" }

func (t ticket) run() *scheduler.Run {
	return &scheduler.Run{Ticket: journal.Ticket{ID: t.Run, Job: t.Job, Due: t.Due, Attempt: t.Attempt, Cause: t.Cause, Version: t.Version}}
}

// outcome is how a run ended.
type outcome struct {
	Status     journal.Status `json:"status"`
	Error      string         `json:"error,omitzero"`
	ExitCode   int            `json:"exit_code,omitzero"`
	PeakMemory int64          `json:"peak_memory,omitzero"`
	Started    time.Time      `json:"started,omitzero"`
	Took       time.Duration  `json:"took,omitzero"`
	Wake       time.Time      `json:"wake,omitzero"`
	Changes    journal.Values `json:"changes,omitzero"`
}

var missedOutcome = outcome{Status: journal.Missed, Error: "could not start within max_late"}

func outcomeOf(r scheduler.Result) outcome {
	o := outcome{Status: r.Status, ExitCode: r.ExitCode, PeakMemory: r.PeakMemory}
	if r.Err != nil {
		o.Error = r.Err.Error()
	} else {
		o.Wake, o.Changes = r.Wake, r.Changes
	}
	return o
}

func (o outcome) encode() []byte {
	data, err := json.Marshal(o)
	if err != nil { // a time that JSON cannot spell
		return outcome{Status: journal.Failed, Error: err.Error()}.encode()
	}
	return data
}

func decodeOutcome(data []byte, node string) scheduler.Result {
	var o outcome
	if err := json.Unmarshal(data, &o); err != nil {
		o = outcome{Status: journal.Lost, Error: "its result cannot be read: " + err.Error()}
	}
	r := scheduler.Result{
		Status: o.Status, ExitCode: o.ExitCode, PeakMemory: o.PeakMemory, Wake: o.Wake, Changes: o.Changes,
		Elsewhere: &scheduler.Elsewhere{Node: node, Started: o.Started, Took: o.Took},
	}
	if o.Error != "" {
		r.Err = errors.New(o.Error)
	}
	return r
}

// newRiver gives River the settings of a mere hand-over: attempts, timeouts and
// history are the scheduler's.
func newRiver(db *postgres.DB, c river.Config) (*river.Client[pgx.Tx], error) {
	c.Schema, c.MaxAttempts, c.JobTimeout = postgres.Schema, 1, -1
	c.FetchPollInterval = retryEvery
	c.CompletedJobRetentionPeriod, c.CancelledJobRetentionPeriod, c.DiscardedJobRetentionPeriod = time.Second, time.Second, time.Second
	// River stamps a job by this machine's clock and fetches by the database's.
	c.Hooks = []rivertype.Hook{river.HookInsertBeginFunc(func(_ context.Context, job *rivertype.JobInsertParams) error {
		job.ScheduledAt = new(time.Unix(0, 0))
		return nil
	})}
	// Its only news is that the database is away, which the session tells once.
	c.Logger = slog.New(slog.DiscardHandler)
	return river.NewClient(riverpgxv5.New(db.Pool), &c)
}
