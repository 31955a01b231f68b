// Package api is how a running daemon is asked and told things: the [Service],
// its form in HTTP and JSON, and a client for that.
package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// Reader is the part of the service that needs no daemon.
type Reader interface {
	// Jobs returns the selected jobs, in the order of the file.
	Jobs(ctx context.Context, s Selection) ([]Job, error)
	// History refuses a job that neither the file nor any record knows.
	History(ctx context.Context, q journal.Query) ([]journal.Record, error)
	Log(ctx context.Context, run int64, skip int) ([]journal.Line, error)
	State(ctx context.Context, job string) ([]Value, error)
	// MoveState gives a job's state to another job, or clears it if to is empty.
	MoveState(ctx context.Context, job, to string) error
}

// Service is all that can be asked of a daemon.
type Service interface {
	Reader
	// Board sums up all jobs, and gives a page of them with their recent records.
	Board(ctx context.Context, f Filter) (Board, error)
	// Trigger returns the id that the run's record will have.
	Trigger(ctx context.Context, job string, due time.Time) (int64, error)
	// SetPaused returns the names of the selected jobs.
	SetPaused(ctx context.Context, s Selection, paused bool) ([]string, error)
	// Cancel returns how many runs and waiting slots it ended.
	Cancel(ctx context.Context, job string) (int, error)
	CancelRun(ctx context.Context, run int64) error
	Clock(ctx context.Context) (Clock, error)
	// MoveClock does as how says: "set" to a time, "advance" by a duration, or "reset".
	MoveClock(ctx context.Context, how, text string) (Clock, error)
}

// Selection picks the jobs that have one of its names or tags, or all if it has neither.
type Selection struct {
	Names []string `json:"jobs,omitempty"`
	Tags  []string `json:"tags,omitempty"`
}

// Job is a job as `list --json` and the API show it.
type Job struct {
	Name        string         `json:"job"`
	Description string         `json:"description,omitempty"`
	Tags        []string       `json:"tags,omitempty"`
	Schedule    string         `json:"schedule"`
	InWords     string         `json:"in_words"`
	Timezone    string         `json:"timezone"`
	Plugin      string         `json:"plugin"`
	Queue       string         `json:"queue,omitempty"`
	Enabled     bool           `json:"enabled"`
	Paused      bool           `json:"paused"`
	Running     int            `json:"running"`
	Waiting     int64          `json:"waiting"`
	Next        time.Time      `json:"next,omitzero"`
	Retry       time.Time      `json:"retry,omitzero"`
	Wake        time.Time      `json:"wake,omitzero"`
	LastStatus  journal.Status `json:"last_status,omitempty"`
	LastEnded   time.Time      `json:"last_ended,omitzero"`
}

// Error is a refusal, with the HTTP status that says of what kind.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }

func notFound(err error) error   { return &Error{http.StatusNotFound, err.Error()} }
func badRequest(err error) error { return &Error{http.StatusBadRequest, err.Error()} }

// Status returns the HTTP status for an error of the service.
func Status(err error) int {
	var refusal *Error
	switch {
	case errors.As(err, &refusal):
		return refusal.Status
	case errors.Is(err, scheduler.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, scheduler.ErrDisabled), errors.Is(err, scheduler.ErrConflict):
		return http.StatusConflict
	}
	return http.StatusServiceUnavailable
}

// Record returns the record of one run, or nil if there is none.
func Record(ctx context.Context, r Reader, run int64) (*journal.Record, error) {
	records, err := r.History(ctx, journal.ForRun(run))
	if err != nil || len(records) == 0 {
		return nil, err
	}
	return &records[0], nil
}
