package api

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"slices"
	"unicode/utf8"

	"github.com/wasched/wasched/internal/secret"
	"github.com/wasched/wasched/scheduler/journal"
)

// This file shows what a run was given and what it left, with the job's secrets masked.

// Text is some bytes, in JSON.
type Text struct {
	Text     string `json:"text"`
	Encoding string `json:"encoding,omitempty"` // "base64" for bytes that are not UTF-8
}

func textOf(text string) Text {
	if utf8.ValidString(text) {
		return Text{Text: text}
	}
	return Text{base64.StdEncoding.EncodeToString([]byte(text)), "base64"}
}

// Bytes returns what it stands for.
func (t Text) Bytes() []byte {
	if t.Encoding == "" {
		return []byte(t.Text)
	}
	decoded, _ := base64.StdEncoding.DecodeString(t.Text) // as textOf has written it
	return decoded
}

// Input is what a run was given besides its job's settings.
type Input struct {
	Args    []string `json:"args,omitzero"`
	Env     []string `json:"env,omitzero"`
	Stdin   *Text    `json:"input,omitzero"`
	Parents []Parent `json:"parents,omitzero"`
	Hidden  string   `json:"hidden,omitzero"` // why none of that is shown
}

// Parent is a run that another followed, with its output.
type Parent struct {
	Job string `json:"job"`
	Run int64  `json:"run,string"`
	Text
}

// data returns a run that has ended with its data, and the mask of its job's secrets as far as they can be read.
func (v view) data(ctx context.Context, run int64) (r journal.Record, d journal.Data, m masking, err error) {
	if r, err = v.record(ctx, run); err == nil && r.Status == journal.Running {
		err = conflict("run %d has not ended", run)
	}
	if err == nil {
		d, err = v.past.Data(ctx, run)
	}
	if err == nil && d.Input == nil && d.Output == nil && (r.Parcel != 0 || r.OutputBytes > 0) {
		err = &Error{http.StatusGone, "wasched has deleted the input and the output of run " + itoa(run) + ", to save space"}
	}
	m = masking{secret.NewMask(), errors.New("the job is not in the file")}
	if file, _ := v.file(ctx); file.Find(r.Job) != nil { // a broken file hides only what it must
		job := file.Find(r.Job)
		_, m.mask, m.unknown = secret.ReadAll(job.Secrets)
		if job.HasHook() {
			_, m.mask, _ = secret.ReadAll(append(slices.Clip(job.Secrets), job.Hook))
		}
	}
	return r, d, m, err
}

type masking struct {
	mask    *secret.Mask
	unknown error // why some secrets are not in it
}

// output needs no more than the secrets that are known: none of its run's is in it.
func (v view) output(ctx context.Context, run int64) (Text, error) {
	r, d, m, err := v.data(ctx, run)
	if err == nil && r.Status != journal.OK {
		err = conflict("run %d has no output, since it is not ok but %s", run, r.Status)
	}
	if err != nil {
		return Text{}, err
	}
	return textOf(m.mask.Text(string(d.Output))), nil
}

func (v view) input(ctx context.Context, run int64) (shown Input, err error) {
	r, d, m, err := v.data(ctx, run)
	if err != nil || d.Input == nil {
		return shown, err
	}
	masked := false
	mask := func(text string) string {
		result := m.mask.Text(text)
		masked = masked || result != text
		return result
	}
	if d.Input.HasArgs {
		shown.Args = []string{}
	}
	for _, arg := range d.Input.Args {
		shown.Args = append(shown.Args, mask(arg))
	}
	for _, pair := range d.Input.Env {
		shown.Env = append(shown.Env, mask(pair))
	}
	if d.Input.Stdin != nil {
		shown.Stdin = new(textOf(mask(string(d.Input.Stdin))))
	}
	for _, p := range d.Input.Parents {
		shown.Parents = append(shown.Parents, Parent{p.Job, p.Run, textOf(mask(string(p.Output)))})
	}
	switch {
	case m.unknown != nil:
		return Input{Hidden: m.unknown.Error()}, nil
	case r.SecretInput && !masked:
		return Input{Hidden: "it holds a secret that has been changed since"}, nil
	}
	return shown, nil
}

// Input implements [Service].
func (l Local) Input(ctx context.Context, run int64) (Input, error) { return l.view().input(ctx, run) }

// Output implements [Service].
func (l Local) Output(ctx context.Context, run int64) (Text, error) { return l.view().output(ctx, run) }

// ofRun adapts a question about the run in the path.
func ofRun[T any](ask func(context.Context, int64) (T, error)) func(*http.Request) (T, error) {
	return func(r *http.Request) (answer T, err error) {
		var run int64
		if err := number(r, "run", &run); err != nil {
			return answer, err
		}
		return ask(r.Context(), run)
	}
}

// Input implements [Service].
func (c *Client) Input(ctx context.Context, run int64) (Input, error) {
	return get(ctx, c, "runs/"+itoa(run)+"/input", nil, func(v view) (Input, error) { return v.input(ctx, run) })
}

// Output implements [Service].
func (c *Client) Output(ctx context.Context, run int64) (Text, error) {
	return get(ctx, c, "runs/"+itoa(run)+"/output", nil, func(v view) (Text, error) { return v.output(ctx, run) })
}
