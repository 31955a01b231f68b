// Package api is how a running daemon is asked and told things: the [Service],
// its form in HTTP and JSON, and a client for that.
package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"golang.org/x/text/unicode/norm"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// Service is all that can be asked of a daemon.
type Service interface {
	// Jobs returns the selected jobs, in the order of the file.
	Jobs(ctx context.Context, s Selection) ([]Job, error)
	// History refuses a job that neither the file nor any record knows.
	History(ctx context.Context, q journal.Query) ([]journal.Record, error)
	Log(ctx context.Context, run int64, skip int) ([]journal.Line, error)
	// Input and Output are those of a run that has ended.
	Input(ctx context.Context, run int64) (Input, error)
	Output(ctx context.Context, run int64) (Text, error)
	State(ctx context.Context, job string) ([]Value, error)
	// SetState sets some keys of a job's state.
	SetState(ctx context.Context, job string, values map[string]string) error
	// MoveState gives a job's state to another job, or clears it if to is empty.
	MoveState(ctx context.Context, job, to string) error
	// FileProblem says why the schedules on disk are not those in force, or nothing.
	FileProblem(ctx context.Context) (string, error)
	// Board sums up all jobs, and gives a page of them with their recent records.
	Board(ctx context.Context, f Filter) (Board, error)
	// Trigger returns the id that the run's record will have.
	Trigger(ctx context.Context, job string, a Ask) (int64, error)
	// Deliver is Trigger for a hook.
	Deliver(ctx context.Context, job string, d Delivery) (int64, error)
	// Rerun asks for a run with the due time and the input of one that has ended.
	Rerun(ctx context.Context, run int64, by string) (Promise, error)
	Backfill(ctx context.Context, job string, b scheduler.Backfill) (scheduler.Progress, error)
	// Progress says how far a job has got with a run or a backfill that was asked for and, with chain, its followers.
	Progress(ctx context.Context, job string, id int64, chain bool) (scheduler.Progress, error)
	// SetPaused returns the names of the selected jobs.
	SetPaused(ctx context.Context, s Selection, paused bool) ([]string, error)
	// Cancel returns how many runs and waiting slots it ended.
	Cancel(ctx context.Context, job string) (int, error)
	CancelRun(ctx context.Context, run int64) error
	// Publish puts the files on disk in force, also those that a cluster held back, and returns the paths of those.
	Publish(ctx context.Context) ([]string, error)
	Clock(ctx context.Context) (Clock, error)
	// MoveClock does as how says: "set" to a time, "advance" by a duration, or "reset".
	MoveClock(ctx context.Context, how, text string) (Clock, error)
}

// Selection picks the jobs that have one of its names or tags, or all if it has neither.
type Selection struct {
	Names []string `json:"jobs,omitempty"`
	Tags  []string `json:"tags,omitempty"`
}

// A view answers the questions, for a scheduler in this process or for what is [Stored].
type view struct {
	past interface {
		History(ctx context.Context, q journal.Query) ([]journal.Record, error)
		Log(ctx context.Context, run int64, skip int) ([]journal.Line, error)
		journal.DataReader
	}
	values   journal.ValueReader
	file     func(context.Context) (*config.File, error)
	runs     func(*config.Job) string // the name of what a job runs; default: as the file has it
	statuses func(context.Context) (*config.File, statusFunc, error)
}

// A statusFunc is asked for one job at a time, so that a scheduler is never held up for a
// whole list. It fails for a job that a reload is adding or removing just then.
type statusFunc func(job string) (scheduler.JobStatus, error)

// history reads the file only if it must, and a broken one does not hide the past.
func (v view) history(ctx context.Context, q journal.Query) ([]journal.Record, error) {
	q.Job = norm.NFC.String(q.Job)
	records, err := v.past.History(ctx, q)
	if err != nil || len(records) > 0 || q.Job == "" {
		return records, err
	}
	if others, err := v.past.History(ctx, journal.Query{Job: q.Job, Limit: 1}); err != nil || len(others) > 0 {
		return nil, err
	}
	return nil, v.refuseUnknown(ctx, q.Job)
}

// record refuses a run that has none.
func (v view) record(ctx context.Context, run int64) (journal.Record, error) {
	records, err := v.past.History(ctx, journal.ForRun(run))
	if err != nil || len(records) == 0 {
		return journal.Record{}, cmp.Or(err, noRecord(run))
	}
	return records[0], nil
}

func noRecord(run int64) error {
	return notFound(fmt.Errorf("run %d has no record: it has not begun, or is no longer kept", run))
}

// refuseUnknown refuses a name that the file does not have, if the file can be read.
func (v view) refuseUnknown(ctx context.Context, name string) error {
	if file, _ := v.file(ctx); file != nil {
		if _, err := file.Job(name); err != nil {
			return notFound(err)
		}
	}
	return nil
}

// Error is a refusal, with the HTTP status that says of what kind.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }

func notFound(err error) error   { return &Error{http.StatusNotFound, err.Error()} }
func badRequest(err error) error { return &Error{http.StatusBadRequest, err.Error()} }

func conflict(format string, args ...any) error {
	return &Error{http.StatusConflict, fmt.Sprintf(format, args...)}
}

// Status returns the HTTP status for an error of the service.
func Status(err error) int {
	var refusal *Error
	switch {
	case errors.As(err, &refusal):
		return refusal.Status
	case errors.Is(err, scheduler.ErrRange):
		return http.StatusBadRequest
	case errors.Is(err, scheduler.ErrFull):
		return http.StatusTooManyRequests
	case errors.Is(err, scheduler.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, scheduler.ErrDisabled), errors.Is(err, scheduler.ErrConflict):
		return http.StatusConflict
	}
	return http.StatusServiceUnavailable
}

// Record returns the record of one run, or nil if there is none.
func Record(ctx context.Context, s Service, run int64) (*journal.Record, error) {
	records, err := s.History(ctx, journal.ForRun(run))
	if err != nil || len(records) == 0 {
		return nil, err
	}
	return &records[0], nil
}
