package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"syscall"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// ErrNoDaemon means that nothing listens on the control socket.
var ErrNoDaemon = errors.New("no daemon is running")

// Client is the service of a daemon in another process.
type Client struct {
	http    http.Client
	offline Stored
	direct  bool // records and logs come from offline even while there is a daemon
	// Slow is called if the daemon keeps a question waiting. It may be nil.
	Slow func()
}

// NewClient returns a client of the daemon that has the given state folder.
// While there is none, offline answers the questions, unless it is nil.
func NewClient(state string, offline Stored) *Client {
	return newClient(state, offline, fmt.Errorf("%w with the state folder %s: start one with \"wasched run\"", ErrNoDaemon, state))
}

// NewRehearsalClient returns a client of the rehearsal whose socket is in folder.
func NewRehearsalClient(folder string) *Client {
	return newClient(folder, nil, fmt.Errorf(
		"%w as a rehearsal, and an ordinary one keeps real time: start one with \"wasched run --rehearse\"", ErrNoDaemon))
}

// NewRemoteClient returns a client of a cluster's leader. While there is none, transport
// fails with [ErrNoDaemon].
func NewRemoteClient(transport http.RoundTripper, shared Shared) *Client {
	return &Client{http: http.Client{Transport: transport}, offline: shared, direct: true}
}

func newClient(state string, offline Stored, absent error) *Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := atSocket(state, func(address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", address)
		})
		// A full backlog or a lack of permission does not mean that nobody is there.
		if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EAGAIN) && ctx.Err() == nil {
			err = absent
		}
		return conn, err
	}
	// A connection for each request, so that a daemon that has gone shows as gone.
	transport := &http.Transport{DialContext: dial, DisableKeepAlives: true}
	return &Client{http: http.Client{Transport: transport}, offline: offline}
}

// call is send for a request that a healthy daemon answers at once.
func call[T any](ctx context.Context, c *Client, method, path string, query url.Values, body []byte) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if c.Slow != nil {
		defer time.AfterFunc(10*time.Second, c.Slow).Stop()
	}
	return send[T](ctx, c, method, path, query, body)
}

// post is call for a command with a body.
func post[T, Body any](ctx context.Context, c *Client, path string, query url.Values, body Body) (answer T, err error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return answer, err
	}
	return call[T](ctx, c, http.MethodPost, path, query, encoded)
}

func jobPath(job, rest string) string { return "jobs/" + url.PathEscape(job) + "/" + rest }

// setMoment puts a time in a query, unless it is zero.
func setMoment(query url.Values, name string, t time.Time) {
	if !t.IsZero() {
		query.Set(name, t.UTC().Format(time.RFC3339Nano))
	}
}

// send makes one request, and decodes its answer.
func send[T any](ctx context.Context, c *Client, method, path string, query url.Values, body []byte) (answer T, err error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://wasched"+Prefix+path+"?"+query.Encode(), bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		if err = errors.Unwrap(err); !errors.Is(err, ErrNoDaemon) { // the URL means nothing to the user
			err = fmt.Errorf("the daemon does not answer: %w", err)
		}
		return answer, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		err = json.NewDecoder(response.Body).Decode(&answer)
		return answer, err
	}
	refusal := &Error{Status: response.StatusCode, Message: "the daemon answered " + response.Status}
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(refusal) // else the status must do
	return answer, refusal
}

// get is call for a question. It may be asked twice, so a daemon that stops in
// mid-answer is seen to be gone.
func get[T any](ctx context.Context, c *Client, path string, query url.Values, offline func(view) (T, error)) (T, error) {
	answer, err := call[T](ctx, c, http.MethodGet, path, query, nil)
	if err != nil && !errors.As(err, new(*Error)) && !errors.Is(err, ErrNoDaemon) && !errors.Is(err, context.DeadlineExceeded) {
		time.Sleep(100 * time.Millisecond)
		answer, err = call[T](ctx, c, http.MethodGet, path, query, nil)
	}
	if errors.Is(err, ErrNoDaemon) && c.offline != nil {
		return read(c.offline, offline)
	}
	return answer, err
}

func read[T any](s Stored, question func(view) (T, error)) (answer T, err error) {
	err = s.look(func(v view) error {
		answer, err = question(v)
		return err
	})
	return answer, err
}

func itoa[T int | int64](n T) string { return strconv.FormatInt(int64(n), 10) }

// Health says why the daemon can start no slot, or returns nil.
func (c *Client) Health(ctx context.Context) error {
	_, err := call[struct{}](ctx, c, http.MethodGet, "health", nil, nil)
	return err
}

// FileProblem implements [Service].
func (c *Client) FileProblem(ctx context.Context) (string, error) {
	answer, err := call[fileAnswer](ctx, c, http.MethodGet, "file", nil, nil)
	return answer.Problem, err
}

// Running reports whether a daemon answers.
func (c *Client) Running(ctx context.Context) bool { return !errors.Is(c.Health(ctx), ErrNoDaemon) }

// Jobs implements [Service].
func (c *Client) Jobs(ctx context.Context, s Selection) ([]Job, error) {
	return get(ctx, c, "jobs", url.Values{"job": s.Names, "tag": s.Tags}, func(v view) ([]Job, error) { return v.jobs(ctx, s) })
}

// History implements [Service].
func (c *Client) History(ctx context.Context, q journal.Query) ([]journal.Record, error) {
	stored := func(v view) ([]journal.Record, error) { return v.history(ctx, q) }
	if c.direct {
		return read(c.offline, stored)
	}
	query := url.Values{
		"job": {q.Job}, "status": {string(q.Status)}, "before": {itoa(q.Before)}, "after": {itoa(max(q.After, 0))}, "limit": {itoa(q.Limit)},
	}
	setMoment(query, "since", q.Since)
	setMoment(query, "until", q.Until)
	return get(ctx, c, "runs", query, stored)
}

// Log implements [Service].
func (c *Client) Log(ctx context.Context, run int64, skip int) (log []journal.Line, err error) {
	stored := func(v view) (_ []Line, err error) {
		log, err = v.past.Log(ctx, run, skip)
		return nil, err
	}
	if c.direct {
		_, err = read(c.offline, stored)
		return log, err
	}
	lines, err := get(ctx, c, "runs/"+itoa(run)+"/log", url.Values{"skip": {itoa(skip)}}, stored)
	for _, line := range lines {
		log = append(log, line.line())
	}
	if err != nil && Status(err) == http.StatusNotFound {
		return nil, nil
	}
	return log, err
}

// SetPaused implements [Service].
func (c *Client) SetPaused(ctx context.Context, s Selection, paused bool) ([]string, error) {
	path := "resume"
	if paused {
		path = "pause"
	}
	answer, err := post[selected](ctx, c, path, nil, pauseRequest{s, len(s.Names)+len(s.Tags) == 0})
	return answer.Jobs, err
}

// Cancel implements [Service].
func (c *Client) Cancel(ctx context.Context, job string) (int, error) {
	answer, err := call[canceled](ctx, c, http.MethodPost, jobPath(job, "cancel"), nil, nil)
	return answer.Canceled, err
}

// CancelRun implements [Service].
func (c *Client) CancelRun(ctx context.Context, run int64) error {
	_, err := call[canceled](ctx, c, http.MethodPost, "runs/"+itoa(run)+"/cancel", nil, nil)
	return err
}
