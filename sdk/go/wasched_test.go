package wasched_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	wasched "github.com/wasched/wasched/sdk/go"
	"github.com/wasched/wasched/sdk/go/web"
)

func TestStateInATestHost(t *testing.T) {
	host, long := wasched.NewTestHost(t), strings.Repeat("\xff\x00", 1000)
	host.State["b"] = ""
	if err := errors.Join(wasched.Set("a", long), wasched.Set("c", "1"), wasched.Delete("c")); err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]string{"a": long, "b": ""} {
		if got, err := wasched.Get(key); got != want || err != nil {
			t.Errorf("%s: got %d bytes and %v", key, len(got), err)
		}
	}
	if _, err := wasched.Get("c"); !errors.Is(err, wasched.ErrNotFound) || !errors.Is(wasched.Delete("c"), wasched.ErrNotFound) {
		t.Errorf("a deleted key: %v", err)
	}
	if keys, err := wasched.Keys(); !slices.Equal(keys, []string{"a", "b"}) || err != nil {
		t.Errorf("got the keys %q and %v", keys, err)
	}
}

func TestLogsAndSchedulesInATestHost(t *testing.T) {
	host, noon := wasched.NewTestHost(t), time.Date(2027, 6, 1, 12, 0, 0, 0, time.UTC)
	host.Next, host.Jobs = map[string]time.Time{"noon": noon}, []wasched.Job{{Name: "backup", LastStatus: "ok"}}
	wasched.Logf(wasched.Warn, "%d°", 21)
	if !slices.Equal(host.Logs, []wasched.Message{{Level: wasched.Warn, Text: "21°"}}) {
		t.Errorf("logged %v", host.Logs)
	}
	if at, err := wasched.Wake("noon"); !at.Equal(noon) || err != nil || !slices.Equal(host.Wakes, []string{"noon"}) {
		t.Errorf("woke at %v with %v, and recorded %q", at, err, host.Wakes)
	}
	if at, err := wasched.NextTime("manual", noon); !at.IsZero() || err != nil {
		t.Errorf("never is %v, %v", at, err)
	}
	if job, err := wasched.JobInfo("backup"); job.LastStatus != "ok" || err != nil {
		t.Errorf("got %v and %v", job, err)
	}
}

func TestClientReachesAHandlerOrLoopback(t *testing.T) {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", r.Header.Get("Content-Type"))
		w.WriteHeader(http.StatusTeapot)
		_, _ = w.Write(body)
	})
	server := httptest.NewServer(echo)
	defer server.Close()
	for _, handler := range []http.Handler{echo, nil} {
		wasched.NewTestHost(t).Handler = handler
		sent := strings.Repeat("tea", 50_000)
		response, err := web.Client.Post(server.URL, "text/tea", strings.NewReader(sent))
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(response.Body)
		if string(got) != sent || err != nil || response.StatusCode != http.StatusTeapot || response.Header.Get("content-type") != "text/tea" {
			t.Errorf("got %d bytes, %v and %+v", len(got), err, response)
		}
		response.Body.Close()
		if _, err := response.Body.Read(make([]byte, 1)); err == nil || errors.Is(err, io.EOF) {
			t.Errorf("a read after Close gave %v", err)
		}
	}
}

func TestOneHeaderCannotBecomeTwo(t *testing.T) {
	wasched.NewTestHost(t).Handler = http.NotFoundHandler()
	for _, header := range []wasched.Header{{"A": {"1\nB: 2"}}, {"B: 2\nA": {"1"}}} {
		if _, err := (wasched.Request{URL: "https://a.test", Header: header}).Send(); !errors.Is(err, wasched.ErrInvalid) {
			t.Errorf("%q: got %v", header, err)
		}
	}
}

func TestAPluginDoesNotLinkNet(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", ".")
	list.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	out, err := list.Output()
	if packages := strings.Fields(string(out)); err != nil || !slices.Contains(packages, "os") || slices.Contains(packages, "net") {
		t.Errorf("got %v and %s", err, packages)
	}
}
