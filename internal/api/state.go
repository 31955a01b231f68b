package api

import (
	"context"
	"encoding/base64"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/secret"
	"github.com/wasched/wasched/internal/sqlite"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// Value is one key of a job's state, with the job's secrets masked.
type Value struct {
	Key      string `json:"key"`
	Value    string `json:"value"`
	Encoding string `json:"encoding,omitempty"` // "base64" for bytes that are not UTF-8
	Size     int    `json:"size"`
	Hidden   string `json:"hidden,omitempty"` // why the secrets are unknown, so that all is masked
}

// state refuses a job that neither the file nor the state knows.
func (v view) state(ctx context.Context, name string) ([]Value, error) {
	file, err := v.file(ctx)
	if err != nil {
		return nil, err // without it, the secrets to mask are unknown
	}
	values, err := v.valuesOf(ctx, name)
	mask, unknown := secret.NewMask(), errors.New("the job is not in the file")
	if job := file.Find(name); job != nil {
		_, mask, unknown = secret.ReadAll(job.Secrets)
	}
	list, marks := []Value{}, secret.TakeMarks(values)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		v := Value{Key: marks.Show(mask, key), Value: marks.Show(mask, string(values[key])), Size: len(values[key])}
		if unknown != nil {
			v.Key, v.Value, v.Hidden = "***", "***", unknown.Error()
		} else if !utf8.ValidString(v.Value) {
			v.Value, v.Encoding = base64.StdEncoding.EncodeToString([]byte(v.Value)), "base64"
		}
		list = append(list, v)
	}
	return list, err
}

func (v view) valuesOf(ctx context.Context, name string) (journal.Values, error) {
	values, err := v.values.Values(ctx, norm.NFC.String(name))
	if err == nil && len(values) == 0 {
		err = v.refuseUnknown(ctx, name)
	}
	return values, err
}

// checkMove returns both names as the file would spell them.
func (v view) checkMove(ctx context.Context, job, to string) (_, _ string, err error) {
	if err := config.ValidName(to); err != nil && to != "" {
		return "", "", badRequest(err)
	}
	_, err = v.valuesOf(ctx, job)
	return norm.NFC.String(job), norm.NFC.String(to), err
}

// State implements [Service].
func (l Local) State(ctx context.Context, job string) ([]Value, error) {
	return l.view().state(ctx, job)
}

// MoveState implements [Service].
func (l Local) MoveState(ctx context.Context, job, to string) error {
	job, to, err := l.view().checkMove(ctx, job, to)
	switch {
	case err != nil:
		return err
	case to == "":
		return scheduler.Operate(l.Scheduler).ClearValues(ctx, job)
	}
	return scheduler.Operate(l.Scheduler).RenameValues(ctx, job, to)
}

// Values implements [journal.ValueReader], also beside a running daemon.
func (o Offline) Values(ctx context.Context, job string) (journal.Values, error) {
	return read(o, func(v view) (journal.Values, error) { return v.values.Values(ctx, job) })
}

// moveState holds the state folder meanwhile, as a daemon would.
func (o Offline) moveState(ctx context.Context, job, to string) error {
	s, err := sqlite.OpenCurrent(o.Folder)
	if err != nil {
		return err
	}
	defer s.Close()
	job, to, err = inspect(s, o.file, o.Runs, false).checkMove(ctx, job, to)
	changes := []journal.Change{{Job: job, Clear: true}}
	if err == nil && to != "" {
		changes, err = scheduler.RenameChanges(ctx, s, job, to)
	}
	if err != nil {
		return err
	}
	return s.Commit(ctx, journal.Batch{Changes: changes})
}

func (h handlers) state(r *http.Request) ([]Value, error) {
	return h.State(r.Context(), r.PathValue("job"))
}

func (h handlers) moveState(r *http.Request) (struct{}, error) {
	return struct{}{}, h.MoveState(r.Context(), r.PathValue("job"), r.PathValue("to"))
}

// State implements [Service].
func (c *Client) State(ctx context.Context, job string) ([]Value, error) {
	return get(ctx, c, "jobs/"+url.PathEscape(job)+"/state", nil, func(v view) ([]Value, error) { return v.state(ctx, job) })
}

// MoveState implements [Service].
func (c *Client) MoveState(ctx context.Context, job, to string) error {
	if offline, ok := c.offline.(Offline); ok && !c.Running(ctx) { // in a cluster, only a leader writes
		return offline.moveState(ctx, job, to)
	}
	action := "/state/clear"
	if to != "" {
		action = "/state/rename/" + url.PathEscape(to)
	}
	_, err := call[struct{}](ctx, c, http.MethodPost, "jobs/"+url.PathEscape(job)+action, nil, nil)
	return err
}
