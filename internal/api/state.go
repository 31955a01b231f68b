package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/wasched/wasched/hostapi"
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
		}
		text := textOf(v.Value)
		v.Value, v.Encoding = text.Text, text.Encoding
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

// setting returns the change that sets some keys, if the state can hold them.
func (v view) setting(ctx context.Context, name string, values map[string]string) (journal.Change, error) {
	file, err := v.file(ctx)
	if err != nil {
		return journal.Change{}, err
	}
	job, err := file.Job(name)
	if err != nil {
		return journal.Change{}, notFound(err)
	}
	state, err := v.values.Values(ctx, job.Name)
	if err != nil {
		return journal.Change{}, err
	}
	marks, change := secret.TakeMarks(state), journal.Change{Job: job.Name, Set: journal.Values{}}
	for key, value := range values {
		change.Set[key] = []byte(value)
	}
	if err := hostapi.CheckState(state, change.Set); err != nil {
		return change, badRequest(fmt.Errorf("the state of %s: %w", job.Name, err))
	}
	_, mask, _ := secret.ReadAll(job.Secrets) // those that can be read are marked
	marks.Update(mask, state, change.Set)
	return change, nil
}

// SetState implements [Service].
func (l Local) SetState(ctx context.Context, job string, values map[string]string) error {
	change, err := l.view().setting(ctx, job, values)
	if err != nil {
		return err
	}
	return scheduler.Operate(l.Scheduler).ChangeValues(ctx, change)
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
		return scheduler.Operate(l.Scheduler).ChangeValues(ctx, journal.Change{Job: job, Clear: true})
	}
	return scheduler.Operate(l.Scheduler).RenameValues(ctx, job, to)
}

// Values implements [journal.ValueReader], also beside a running daemon.
func (o Offline) Values(ctx context.Context, job string) (journal.Values, error) {
	return read(o, func(v view) (journal.Values, error) { return v.values.Values(ctx, job) })
}

// change holds the state folder meanwhile, as a daemon would.
func (o Offline) change(ctx context.Context, changesFor func(view) ([]journal.Change, error)) error {
	s, err := sqlite.OpenCurrent(o.Folder)
	if err != nil {
		return err
	}
	defer s.Close()
	changes, err := changesFor(inspect(s, o.file, o.Runs, false))
	if err != nil {
		return err
	}
	return s.Commit(ctx, journal.Batch{Changes: changes})
}

func (h handlers) state(r *http.Request) ([]Value, error) {
	return h.State(r.Context(), r.PathValue("job"))
}

type settingJSON struct {
	Set map[string]string `json:"set"`
}

func (h handlers) setState(r *http.Request) (struct{}, error) {
	var body settingJSON
	if err := readBody(r, &body); err != nil || len(body.Set) == 0 {
		return struct{}{}, cmp.Or(err, badRequest(errors.New(`send {"set": {"KEY": "value"}}`)))
	}
	return struct{}{}, h.SetState(r.Context(), r.PathValue("job"), body.Set)
}

func (h handlers) moveState(r *http.Request) (struct{}, error) {
	return struct{}{}, h.MoveState(r.Context(), r.PathValue("job"), r.PathValue("to"))
}

// State implements [Service].
func (c *Client) State(ctx context.Context, job string) ([]Value, error) {
	return get(ctx, c, jobPath(job, "state"), nil, func(v view) ([]Value, error) { return v.state(ctx, job) })
}

// MoveState implements [Service].
func (c *Client) MoveState(ctx context.Context, job, to string) error {
	if offline, ok := c.offline.(Offline); ok && !c.Running(ctx) { // in a cluster, only a leader writes
		return offline.change(ctx, func(v view) ([]journal.Change, error) {
			job, to, err := v.checkMove(ctx, job, to)
			if err != nil || to == "" {
				return []journal.Change{{Job: job, Clear: true}}, err
			}
			return scheduler.RenameChanges(ctx, v.values, job, to)
		})
	}
	action := "state/clear"
	if to != "" {
		action = "state/rename/" + url.PathEscape(to)
	}
	_, err := call[struct{}](ctx, c, http.MethodPost, jobPath(job, action), nil, nil)
	return err
}

// SetState implements [Service].
func (c *Client) SetState(ctx context.Context, job string, values map[string]string) error {
	if offline, ok := c.offline.(Offline); ok && !c.Running(ctx) {
		return offline.change(ctx, func(v view) ([]journal.Change, error) {
			change, err := v.setting(ctx, job, values)
			return []journal.Change{change}, err
		})
	}
	_, err := post[struct{}](ctx, c, jobPath(job, "state"), nil, settingJSON{values})
	return err
}
