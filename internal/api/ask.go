package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/internal/words"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// This file asks for one run: by a trigger, by a hook, or again.

// MaxInput is the size in bytes of the largest input, and of the most arguments and variables together.
const MaxInput = 1 << 20

// ErrTooLarge is the refusal of an input over [MaxInput].
var ErrTooLarge = &Error{http.StatusRequestEntityTooLarge, "the input is over the limit of " + spell.FormatSize(MaxInput)}

// Ask is a trigger. A nil field leaves the job's own.
type Ask struct {
	Due   time.Time
	Args  []string
	Env   map[string]string
	Input []byte
	By    string
}

// askJSON is the body of a trigger.
type askJSON struct {
	Args     []string          `json:"args,omitzero"`
	Env      map[string]string `json:"env,omitzero"`
	Input    json.RawMessage   `json:"input,omitzero"` // a string is its text, and any other value is itself
	Encoding string            `json:"encoding,omitzero"`
	By       string            `json:"by,omitzero"`
}

func (j askJSON) input() ([]byte, error) {
	var text string
	switch isText := len(j.Input) > 0 && j.Input[0] == '"' && json.Unmarshal(j.Input, &text) == nil; {
	case j.Encoding == "base64" && isText:
		return base64.StdEncoding.DecodeString(text)
	case j.Encoding != "":
		return nil, errors.New(`the only encoding is "base64", of an input that is a string`)
	case isText:
		return []byte(text), nil
	case string(j.Input) == "null":
		return nil, nil
	}
	return j.Input, nil
}

// inputFor checks what is asked of a job, and returns nil if that brings nothing.
func (a Ask) inputFor(job *config.Job) (*journal.Input, error) {
	if a.Args == nil && len(a.Env) == 0 && a.Input == nil {
		return nil, nil
	}
	if job.Request != nil {
		return nil, badRequest(fmt.Errorf("%s is a request, which takes no arguments, variables or input", job.Name))
	}
	in := &journal.Input{Args: a.Args, HasArgs: a.Args != nil}
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		pair := name + "=" + a.Env[name]
		if strings.Contains(name, "=") {
			return nil, badRequest(errors.New(`a variable's name cannot have "="`))
		} else if err := job.CheckVariable(pair); err != nil {
			return nil, badRequest(err)
		}
		in.Env = append(in.Env, pair)
	}
	if slices.ContainsFunc(a.Args, func(arg string) bool { return strings.ContainsRune(arg, 0) }) {
		return nil, badRequest(errors.New("an argument cannot have a NUL"))
	}
	if in.Size() > MaxInput || len(a.Input) > MaxInput {
		return nil, ErrTooLarge
	}
	in.Stdin = a.Input
	return in, nil
}

// asker makes a name fit for a record.
func asker(by string) string { return words.Clip(spell.Printable(by), 100) }

// job returns one of the file's, or a refusal.
func (l Local) job(name string) (*config.Job, error) {
	job, err := l.File().Job(name)
	if err != nil {
		return nil, notFound(err)
	}
	return job, nil
}

// makeRoom refuses an input that the disk cannot spare.
func (l Local) makeRoom(size int64) error {
	if size > 0 && l.Spares != nil && !l.Spares(size) {
		return &Error{http.StatusInsufficientStorage, "the disk is nearly full, and the rest is kept for wasched's records"}
	}
	return nil
}

// Trigger implements [Service].
func (l Local) Trigger(ctx context.Context, name string, a Ask) (int64, error) {
	job, err := l.job(name)
	if err != nil {
		return 0, err
	}
	in, err := a.inputFor(job)
	if err = errors.Join(err, l.makeRoom(in.Size())); err != nil {
		return 0, err
	}
	return l.Scheduler.Ask(ctx, job.Name, scheduler.Ask{Due: a.Due, Input: in, By: asker(a.By)})
}

func (h handlers) trigger(r *http.Request) (answer triggered, err error) {
	var body askJSON
	if err := readBody(r, &body); err != nil {
		return answer, err
	}
	a := Ask{Args: body.Args, Env: body.Env, By: body.By}
	if a.Input, err = body.input(); err != nil {
		return answer, badRequest(fmt.Errorf("the input is not understood: %w", err))
	}
	if err := moment(r, "due", &a.Due); err != nil {
		return answer, err
	}
	answer.Run, err = h.Trigger(r.Context(), r.PathValue("job"), a)
	return answer, err
}

// Trigger implements [Service].
func (c *Client) Trigger(ctx context.Context, job string, a Ask) (int64, error) {
	body, query := askJSON{Args: a.Args, Env: a.Env, By: a.By}, url.Values{}
	if a.Input != nil {
		body.Input, body.Encoding = json.RawMessage(`"`+base64.StdEncoding.EncodeToString(a.Input)+`"`), "base64"
	}
	setMoment(query, "due", a.Due)
	answer, err := post[triggered](ctx, c, jobPath(job, "trigger"), query, body)
	return answer.Run, err
}

// Delivery is what has come to a job's hook, with a good proof.
type Delivery struct {
	Body []byte   `json:"body"`
	Keys []string `json:"keys"` // by which it is known if it comes again
	// HasProof says that the sender has put the hook's secret in the body.
	HasProof bool `json:"has_proof,omitzero"`
}

// Deliver implements [Service].
func (l Local) Deliver(ctx context.Context, name string, d Delivery) (int64, error) {
	job, err := l.job(name)
	if err == nil && len(d.Body) > MaxInput {
		err = ErrTooLarge
	}
	if err = errors.Join(err, l.makeRoom(int64(len(d.Body)))); err != nil {
		return 0, err
	}
	input := &journal.Input{Stdin: append([]byte{}, d.Body...), HasProof: d.HasProof}
	return scheduler.Operate(l.Scheduler).Hook(ctx, job.Name, input, d.Keys)
}

func (h handlers) deliver(r *http.Request) (answer triggered, err error) {
	var d Delivery
	if err = readBody(r, &d); err == nil {
		answer.Run, err = h.Deliver(r.Context(), r.PathValue("job"), d)
	}
	return answer, err
}

// Deliver implements [Service].
func (c *Client) Deliver(ctx context.Context, job string, d Delivery) (int64, error) {
	answer, err := post[triggered](ctx, c, jobPath(job, "deliver"), nil, d)
	return answer.Run, err
}

// Promise is a run that has been asked for.
type Promise struct {
	Run int64  `json:"run,string"`
	Job string `json:"job"`
}

// Rerun implements [Service].
func (l Local) Rerun(ctx context.Context, run int64, by string) (Promise, error) {
	record, err := l.view().record(ctx, run)
	if err != nil {
		return Promise{}, err
	}
	data, err := l.Scheduler.Data(ctx, run)
	switch {
	case err != nil:
	case record.Status == journal.Running:
		err = conflict("run %d has not ended", run)
	case record.Count > 1:
		err = conflict("run %d stands for %d slots: use backfill", run, record.Count)
	case data.Input == nil && record.Parcel != 0:
		err = conflict("the input of run %d is no longer kept", run)
	case data.Input == nil && record.Cause == journal.After && record.Started.IsZero():
		err = conflict("run %d was passed over before it had an input: rerun the job that it follows", run)
	default:
		var job *config.Job
		if job, err = l.job(record.Job); err == nil && !record.Started.IsZero() {
			data.Input = withParents(data.Input, job.After)
		}
	}
	if err = errors.Join(err, l.makeRoom(data.Input.Size())); err != nil {
		return Promise{}, err
	}
	again, err := l.Scheduler.Ask(ctx, record.Job, scheduler.Ask{Due: record.Due, Input: data.Input, By: asker(by)})
	return Promise{again, record.Job}, err
}

// withParents gives an empty output to each parent of a run that had none, or it would get today's.
func withParents(in *journal.Input, parents []string) *journal.Input {
	if len(parents) == 0 || in != nil && len(in.Parents) > 0 {
		return in
	}
	whole := *cmp.Or(in, &journal.Input{})
	for _, name := range slices.Compact(slices.Sorted(slices.Values(parents))) {
		whole.Parents = append(whole.Parents, journal.Parent{Job: name})
	}
	return &whole
}

type rerunJSON struct {
	By string `json:"by,omitzero"`
}

func (h handlers) rerun(r *http.Request) (Promise, error) {
	var run int64
	var body rerunJSON
	if err := errors.Join(readBody(r, &body), number(r, "run", &run)); err != nil {
		return Promise{}, err
	}
	return h.Rerun(r.Context(), run, body.By)
}

// Rerun implements [Service].
func (c *Client) Rerun(ctx context.Context, run int64, by string) (Promise, error) {
	return post[Promise](ctx, c, "runs/"+itoa(run)+"/rerun", nil, rerunJSON{by})
}
