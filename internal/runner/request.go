package runner

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/secret"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler/journal"
)

const (
	// shownBody is how many bytes of a response's body are logged.
	shownBody = 2 << 10
	// readBody is how many are masked first, so that the cut cannot fall within a secret.
	readBody = 256 << 10
	// leastPart is the length from which a part of a secret is masked by itself.
	leastPart = 8
)

// request runs a job that is one request. It reads the response to its end, since a server may
// give up its work when the client goes.
func (e *executor) request(ctx context.Context, job *config.Job, output Output) journal.Outcome {
	var secrets []string
	var missing error
	request := job.Request.Resolve(func(s config.Secret) string {
		value, err := secret.Read(s)
		secrets, missing = append(secrets, partsOf(value)...), errors.Join(missing, err)
		return value
	})
	switch {
	case missing != nil:
		return Refused(missing)
	case e.NoNetwork:
		return Refused(errors.New("the request was not sent, since this run has no network"))
	}
	mask, timeout := secret.NewMask(secrets...), fmt.Errorf("timed out after %s", spell.FormatDuration(job.Timeout))
	timed, cancel := context.WithTimeoutCause(ctx, job.Timeout, timeout)
	defer cancel()
	var refusal error
	network := hostapi.Network{Client: e.http, Hosts: job.Hosts, Private: job.PrivateNetwork}
	err := request.Do(timed, network, func(status int, body io.Reader) error {
		line, level := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))), slog.LevelInfo
		if status/100 != 2 {
			refusal, level = errors.New(line), slog.LevelError
		}
		output.Log(level, []byte(line))
		start, err := io.ReadAll(io.LimitReader(body, readBody))
		showBody(output.Stdout(), mask.Text(string(start)))
		if err == nil {
			_, err = io.Copy(io.Discard, body)
		}
		return err
	})
	switch err = cmp.Or(refusal, err); {
	case err == nil:
		return journal.Outcome{Status: journal.OK}
	case ctx.Err() != nil:
		return journal.Outcome{Status: journal.Canceled, ExitCode: ExitCanceled, Err: context.Cause(ctx)}
	case timed.Err() != nil:
		return journal.Outcome{Status: journal.Timeout, ExitCode: ExitTimeout, Err: timeout}
	}
	return journal.Outcome{Status: journal.Failed, ExitCode: 1, Err: errors.New(mask.Text(err.Error()))}
}

// showBody prints the start of a body. It is a server's text, which may be going to a terminal.
func showBody(out io.Writer, body string) {
	if len(body) > shownBody {
		body = strings.ToValidUTF8(body[:shownBody], "") + "..."
	}
	for line := range strings.Lines(body) {
		fmt.Fprintln(out, spell.Printable(strings.TrimRight(line, "\r\n")))
	}
}

// partsOf returns a secret, and the parts of it that a server may echo alone: the token after
// "Bearer", or the sign-in, the path and the query of a URL.
func partsOf(value string) []string {
	parts := []string{value}
	if u, err := url.Parse(value); err == nil && u.Host != "" {
		password, _ := u.User.Password()
		if u.User != nil {
			parts = append(parts, base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
		}
		value = password + " " + u.Path + " " + u.EscapedPath() + " " + u.RawQuery
	}
	for _, part := range strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" /&=", r) }) {
		if len(part) >= leastPart {
			parts = append(parts, part)
		}
	}
	return parts
}
