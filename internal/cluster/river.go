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
	Run    int64  `json:"run"` // for SQL, which cannot read the ticket
	Ticket []byte `json:"ticket"`
}

// Kind implements [river.JobArgs].
func (delivery) Kind() string { return "run" }

// newRiver gives River the settings of a mere hand-over: attempts, timeouts and
// history are the scheduler's.
func newRiver(db *postgres.DB, t *trouble, c river.Config) (*river.Client[pgx.Tx], error) {
	c.Schema, c.MaxAttempts, c.JobTimeout = postgres.Schema, 1, -1
	c.FetchPollInterval, c.Logger = retryEvery, slog.New(t)
	c.CompletedJobRetentionPeriod, c.CancelledJobRetentionPeriod, c.DiscardedJobRetentionPeriod = time.Second, time.Second, time.Second
	// River stamps a job by this machine's clock and fetches by the database's.
	c.Hooks = []rivertype.Hook{river.HookInsertBeginFunc(func(_ context.Context, job *rivertype.JobInsertParams) error {
		job.ScheduledAt = new(time.Unix(0, 0))
		return nil
	})}
	return river.NewClient(riverpgxv5.New(db.Pool), &c)
}

const (
	// troubleLasts is how long errors must keep coming to make a node unhealthy, and how long
	// they must stay away to make it well.
	troubleLasts = 2 * time.Second
	// retellAfter is when the log hears of trouble again.
	retellAfter = time.Minute
)

// trouble collects the errors that keep runs from being handed out or started, though the
// heartbeat is answered. All who report try again several times a second. It is River's log, too.
type trouble struct {
	log       *slog.Logger
	explained func() bool // the database is away or the node has stopped, which the log says already

	mu          sync.Mutex
	err         error
	first, last time.Time // of the present spell of errors
	told        time.Time
}

// report notes an error, unless it is nil.
func (t *trouble) report(what string, err error) {
	if err == nil || errors.Is(err, context.Canceled) || t.explained() {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if now.Sub(t.last) > troubleLasts {
		t.first = now
	}
	t.err, t.last = fmt.Errorf("%s: %w", what, err), now
	if now.Sub(t.told) >= retellAfter {
		t.told = now
		t.log.Error(what, "error", err)
	}
}

// lasting returns the latest error, if they keep coming.
func (t *trouble) lasting() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.last.Sub(t.first) < troubleLasts || time.Since(t.last) > troubleLasts {
		return nil
	}
	return t.err
}

func (t *trouble) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }
func (t *trouble) WithAttrs([]slog.Attr) slog.Handler               { return t }
func (t *trouble) WithGroup(string) slog.Handler                    { return t }

func (t *trouble) Handle(_ context.Context, r slog.Record) error {
	text := "it gave no reason"
	for attr := range r.Attrs {
		if attr.Key == "err" || attr.Key == "error" {
			text = attr.Value.String()
		}
	}
	t.report("River, which hands out runs: "+r.Message, errors.New(text))
	return nil
}
