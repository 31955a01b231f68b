package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"

	"github.com/wasched/wasched/internal/postgres"
)

// delivery is a ticket on its way through River.
type delivery struct {
	Ticket []byte `json:"ticket"`
}

// Kind implements [river.JobArgs].
func (delivery) Kind() string { return "run" }

// riverQueue is the one that only that session takes from. The queues that jobs name are the scheduler's.
func riverQueue(session int64) string { return fmt.Sprint("node-", session) }

// newRiver gives River the settings of a mere hand-over: attempts, timeouts and
// history are the scheduler's.
func newRiver(db *postgres.DB, errs *failures, c river.Config) (*river.Client[pgx.Tx], error) {
	c.Schema, c.MaxAttempts, c.JobTimeout = postgres.Schema, 1, -1
	c.FetchPollInterval, c.Logger = retryEvery, slog.New(errs)
	c.CompletedJobRetentionPeriod, c.CancelledJobRetentionPeriod, c.DiscardedJobRetentionPeriod = time.Second, time.Second, time.Second
	// River stamps a job by this machine's clock and fetches by the database's.
	c.Hooks = []rivertype.Hook{river.HookInsertBeginFunc(func(_ context.Context, job *rivertype.JobInsertParams) error {
		job.ScheduledAt = new(time.Unix(0, 0))
		return nil
	})}
	return river.NewClient(riverpgxv5.New(db.Pool), &c)
}

const (
	// failingAfter is how long errors must keep coming to make a node unhealthy, and how long
	// they must stay away to make it well.
	failingAfter = 2 * time.Second
	// retellAfter is when the log hears of them again.
	retellAfter = time.Minute
)

// failures collects the errors that keep runs from being handed out or started, though the
// heartbeat is answered. All who report try again several times a second. It is River's log, too.
type failures struct {
	log       *slog.Logger
	explained func() bool // the database is away or the node has stopped, which the log says already

	mu          sync.Mutex
	err         error
	first, last time.Time // of the present spell of errors
	told        time.Time
}

// report notes an error, unless it is nil.
func (f *failures) report(what string, err error) {
	if err == nil || errors.Is(err, context.Canceled) || f.explained() {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	if now.Sub(f.last) > failingAfter {
		f.first = now
	}
	f.err, f.last = fmt.Errorf("%s: %w", what, err), now
	if now.Sub(f.told) >= retellAfter {
		f.told = now
		f.log.Error(what, "error", err)
	}
}

// lasting returns the latest error, if they keep coming.
func (f *failures) lasting() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.last.Sub(f.first) < failingAfter || time.Since(f.last) > failingAfter {
		return nil
	}
	return f.err
}

func (f *failures) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }
func (f *failures) WithAttrs([]slog.Attr) slog.Handler               { return f }
func (f *failures) WithGroup(string) slog.Handler                    { return f }

func (f *failures) Handle(_ context.Context, r slog.Record) error {
	text := "it gave no reason"
	for attr := range r.Attrs {
		if attr.Key == "err" || attr.Key == "error" {
			text = attr.Value.String()
		}
	}
	f.report("River, which hands out runs: "+r.Message, errors.New(text))
	return nil
}
