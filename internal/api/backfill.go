package api

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// backfillJSON is a [scheduler.Backfill].
type backfillJSON struct {
	From     time.Time `json:"from"`
	To       time.Time `json:"to"`
	Parallel int       `json:"parallel,omitzero"`
	By       string    `json:"by,omitzero"`
}

// Backfill implements [Service].
func (l Local) Backfill(ctx context.Context, name string, b scheduler.Backfill) (scheduler.Progress, error) {
	job, err := l.job(name)
	if err != nil {
		return scheduler.Progress{}, err
	}
	b.By = asker(b.By)
	return l.Scheduler.Backfill(ctx, job.Name, b)
}

// Progress implements [Service].
func (l Local) Progress(ctx context.Context, name string, id int64, chain bool) (scheduler.Progress, error) {
	job, err := l.job(name)
	if err != nil {
		return scheduler.Progress{}, err
	}
	return scheduler.Operate(l.Scheduler).Progress(ctx, job.Name, journal.Origin(id), chain)
}

func (h handlers) backfill(r *http.Request) (scheduler.Progress, error) {
	var b backfillJSON
	if err := readBody(r, &b); err != nil {
		return scheduler.Progress{}, err
	}
	if b.From.IsZero() || b.To.IsZero() {
		return scheduler.Progress{}, badRequest(errors.New(`send {"from": "2027-06-01T00:00:00Z", "to": "2027-06-15T00:00:00Z"}`))
	}
	return h.Backfill(r.Context(), r.PathValue("job"), scheduler.Backfill(b))
}

func (h handlers) progress(r *http.Request) (scheduler.Progress, error) {
	var id int64
	if err := number(r, "id", &id); err != nil || id == 0 {
		return scheduler.Progress{}, badRequest(errors.New("the id is that of a run or a backfill that was asked for"))
	}
	return h.Progress(r.Context(), r.PathValue("job"), id, r.FormValue("chain") == "true")
}

// Backfill implements [Service].
func (c *Client) Backfill(ctx context.Context, job string, b scheduler.Backfill) (scheduler.Progress, error) {
	b.From, b.To = b.From.UTC(), b.To.UTC() // JSON has no room for the seconds of an old offset
	return post[scheduler.Progress](ctx, c, jobPath(job, "backfill"), nil, backfillJSON(b))
}

// Progress implements [Service].
func (c *Client) Progress(ctx context.Context, job string, id int64, chain bool) (scheduler.Progress, error) {
	return call[scheduler.Progress](ctx, c, http.MethodGet, jobPath(job, "progress/"+itoa(id)), url.Values{"chain": {strconv.FormatBool(chain)}}, nil)
}
