package api

import (
	"context"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"unicode/utf8"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/secret"
	"github.com/wasched/wasched/internal/sqlite"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// Value is one key of a job's state. Those of the job's secrets that can be read
// are masked in it.
type Value struct {
	Key      string `json:"key"`
	Value    string `json:"value"`
	Encoding string `json:"encoding,omitempty"` // "base64" for bytes that are not UTF-8
	Size     int    `json:"size"`
}

// readState refuses a job that neither the file nor the state knows. The file may be nil.
func readState(ctx context.Context, r journal.ValueReader, file *config.File, name string) ([]Value, error) {
	mask := secret.NewMask()
	if job := file.Find(name); job != nil {
		_, mask, _ = secret.ReadAll(job.Secrets) // as many as there are
	}
	values, err := r.Values(ctx, canonical(file, name))
	if err == nil && len(values) == 0 && file != nil {
		if _, err := file.Job(name); err != nil {
			return nil, notFound(err)
		}
	}
	list := []Value{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		v := Value{Key: mask.Text(key), Value: mask.Text(string(values[key])), Size: len(values[key])}
		if !utf8.ValidString(v.Value) {
			v.Value, v.Encoding = base64.StdEncoding.EncodeToString([]byte(v.Value)), "base64"
		}
		list = append(list, v)
	}
	return list, err
}

// canonical returns the file's own spelling of a job's name, if it has the job.
func canonical(file *config.File, name string) string {
	if job := file.Find(name); job != nil {
		return job.Name
	}
	return name
}

// State implements [Reader].
func (l Local) State(ctx context.Context, job string) ([]Value, error) {
	return readState(ctx, scheduler.Operate(l.Scheduler), l.File(), job)
}

// MoveState implements [Reader].
func (l Local) MoveState(ctx context.Context, job, to string) error {
	file := l.File()
	if err := checkMove(ctx, scheduler.Operate(l.Scheduler), file, job, to); err != nil {
		return err
	}
	if to == "" {
		return scheduler.Operate(l.Scheduler).ClearValues(ctx, canonical(file, job))
	}
	return scheduler.Operate(l.Scheduler).RenameValues(ctx, canonical(file, job), canonical(file, to))
}

func checkMove(ctx context.Context, r journal.ValueReader, file *config.File, job, to string) error {
	if err := config.ValidName(to); err != nil && to != "" {
		return badRequest(err)
	}
	_, err := readState(ctx, r, file, job)
	return err
}

// State implements [Reader].
func (o Offline) State(ctx context.Context, job string) ([]Value, error) {
	file, err := config.Load(o.Config)
	if err != nil {
		return nil, err // without it, the secrets to mask are unknown
	}
	return read(o.Folder, func(j journal.Journal) ([]Value, error) { return readState(ctx, j, file, job) })
}

// Values implements [journal.ValueReader], also beside a running daemon.
func (o Offline) Values(ctx context.Context, job string) (journal.Values, error) {
	return read(o.Folder, func(j journal.Journal) (journal.Values, error) { return j.Values(ctx, job) })
}

// MoveState holds the state folder meanwhile, as a daemon would.
func (o Offline) MoveState(ctx context.Context, job, to string) error {
	file, _ := config.Load(o.Config) // a broken file leaves the names as they are given
	s, err := sqlite.Open(o.Folder)
	if err != nil {
		return err
	}
	defer s.Close()
	if err := checkMove(ctx, s, file, job, to); err != nil {
		return err
	}
	changes := []journal.Change{{Job: canonical(file, job), Clear: true}}
	if to != "" {
		if changes, err = scheduler.RenameChanges(ctx, s, canonical(file, job), canonical(file, to)); err != nil {
			return err
		}
	}
	return s.Commit(ctx, journal.Batch{Changes: changes})
}

func (h handlers) state(r *http.Request) ([]Value, error) {
	return h.State(r.Context(), r.PathValue("job"))
}

func (h handlers) moveState(r *http.Request) (struct{}, error) {
	return struct{}{}, h.MoveState(r.Context(), r.PathValue("job"), r.PathValue("to"))
}

// State implements [Reader].
func (c *Client) State(ctx context.Context, job string) ([]Value, error) {
	return get(ctx, c, "jobs/"+url.PathEscape(job)+"/state", nil, func() ([]Value, error) { return c.offline.State(ctx, job) })
}

// MoveState implements [Reader].
func (c *Client) MoveState(ctx context.Context, job, to string) error {
	if c.offline != nil && !c.Running(ctx) {
		return c.offline.MoveState(ctx, job, to)
	}
	action := "/state/clear"
	if to != "" {
		action = "/state/rename/" + url.PathEscape(to)
	}
	_, err := call[struct{}](ctx, c, http.MethodPost, "jobs/"+url.PathEscape(job)+action, nil, nil)
	return err
}
