package main

import (
	"errors"
	"io"
	"net/http"
	"testing"

	wasched "github.com/wasched/wasched/sdk/go"
)

const site, webhook = "https://shop.test/health", "https://chat.test/hook"

func TestOnlyChangesAreAnnounced(t *testing.T) {
	var status int
	var posted []byte
	mux := http.NewServeMux()
	mux.HandleFunc("GET shop.test/health", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
	mux.HandleFunc("POST chat.test/hook", func(_ http.ResponseWriter, r *http.Request) { posted, _ = io.ReadAll(r.Body) })
	wasched.NewTestHost(t).Handler = mux

	for i, step := range []struct {
		status int
		want   string
	}{
		{200, ""},
		{503, `{"text":"https://shop.test/health is down: HTTP 503"}`},
		{500, ""},
		{200, `{"text":"https://shop.test/health is up: HTTP 200"}`},
		{204, ""},
	} {
		status, posted = step.status, nil
		if err := run([]string{site}, webhook); err != nil || string(posted) != step.want {
			t.Errorf("run %d: posted %q, with error %v; want %q", i+1, posted, err, step.want)
		}
	}
}

func TestAnAlertThatIsNotDeliveredFailsTheRun(t *testing.T) {
	wasched.NewTestHost(t).Handler = http.NotFoundHandler()
	if err := run([]string{site}, webhook); err == nil || err.Error() != "webhook: HTTP 404" {
		t.Errorf("got %v", err)
	}
}

func TestABadAddressIsNoOutage(t *testing.T) {
	host := wasched.NewTestHost(t)
	host.Handler = http.NotFoundHandler()
	if err := run([]string{"://"}, webhook); !errors.Is(err, wasched.ErrInvalid) || len(host.State) > 0 {
		t.Errorf("got %v, and the state %v", err, host.State)
	}
}
