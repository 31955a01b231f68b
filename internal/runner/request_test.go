package runner_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/release"
	"github.com/wasched/wasched/internal/runner"
	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/work"
)

func TestRequestJobs(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "elsewhere %q", r.Header["X-Key"]) }))
	defer other.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		switch r.URL.Path {
		case "/":
			fmt.Fprintf(w, "%s %s %s %d\x1b[2J", r.Method, r.Header.Get("Content-Type"), body, len(token))
		case "/away":
			http.Redirect(w, r, other.URL, http.StatusFound)
		case "/done":
			http.Redirect(w, r, "/", http.StatusSeeOther)
		case "/long":
			fmt.Fprint(w, strings.Repeat("x", 2040), token, strings.Repeat("y", 1<<20))
		case "/cut":
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		case "/silent":
			<-r.Context().Done()
		default:
			http.Error(w, "no "+r.URL.Path+" for "+token, http.StatusNotFound)
		}
	}))
	defer server.Close()
	t.Setenv("AUTH", "Bearer swordfish-5f1c9a")
	t.Setenv("PING", server.URL+"/ping/swordfish-77")
	t.Setenv("BASIC", strings.Replace(server.URL, "//", "//me:swordfish@", 1)+"/none")
	const signed = `headers.authorization.env = "AUTH"`
	for entry, want := range map[string]string{
		`request = "$URL"`: `ok 0: HTTP 200 OK|GET   0\x1b[2J|`,
		`request = { url = "$URL", body = '{"a": 1}', ` + signed + ` }`:                   `ok 0: HTTP 200 OK|POST application/json {"a": 1} 16`,
		`request = { url = "$URL", method = "put", body = "a=1" }`:                        `ok 0: HTTP 200 OK|PUT application/x-www-form-urlencoded a=1`,
		`request = { url.env = "PING", ` + signed + ` }`:                                  "failed 1: HTTP 404 Not Found|no /ping/*** for ***|HTTP 404 Not Found",
		`request = { url = "$URL/long", ` + signed + ` }`:                                 "x***yyyyy...|",
		`request.env = "ABSENT"`:                                                          "failed 125: secret request.url: the variable ABSENT is not set",
		`request = "$URL/away"`:                                                           "failed 1: a redirect was refused",
		`request = { url = "$URL/away", headers.X-Key = 1 }, hosts = "` + other.URL + `"`: "ok 0: HTTP 200 OK|elsewhere []|",
		`request = { url = "$URL/away", body = "a" }`:                                     "failed 1: HTTP 302 Found",
		`request = { url = "$URL/done", body = "a" }`:                                     "ok 0: HTTP 200 OK|GET",
		`request.url.env = "BASIC"`:                                                       "no /none for Basic ***|",
		`request = "$URL/cut"`:                                                            "unexpected EOF",
		`request = "$URL/silent", timeout = "20ms"`:                                       "timeout 124: timed out after 20ms",
		`request = "$URL", tags = "simulated"`:                                            "failed 125: the request was not sent",
	} {
		file, err := config.Parse("schedules.toml", []byte(`jobs.a = { schedule = "manual", `+strings.ReplaceAll(entry, "$URL", server.URL)+" }"), nil)
		if err != nil {
			t.Fatal(err)
		}
		r, said := runner.New(release.Project{}), ""
		r.NoNetwork, r.Hear = file.Jobs[0].Tags != nil, func(_ *work.Run, line journal.Line) { said += line.Text + "|" }
		outcome := r.Run(t.Context(), &release.Release{Config: file}, &work.Run{Ticket: journal.Ticket{Job: "a"}})
		r.Close()
		if said = fmt.Sprint(outcome.Status, " ", outcome.ExitCode, ": ", said); outcome.Err != nil {
			said += outcome.Err.Error()
		}
		if !strings.Contains(said, want) || strings.Contains(said, "sword") {
			t.Errorf("%s:\ngot  %.300s\nwant %s", entry, said, want)
		}
	}
}
