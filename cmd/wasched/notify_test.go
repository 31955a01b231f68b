//go:build unix

package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

func TestANotificationSurvivesAKill(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	var seen sync.Map
	events := make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Text, Event, Job, ID string }
		if json.NewDecoder(r.Body).Decode(&body) != nil || !up.Load() || body.Text == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		// Delivery is at least once: the killed daemon's last post may arrive this late.
		if _, repeat := seen.LoadOrStore(body.ID, true); !repeat {
			events <- body.Job + " " + body.Event
		}
	}))
	defer server.Close()
	schedules := "[defaults]\nnotify = '" + server.URL + "'\n[jobs.a]\nschedule = 'manual'\n"
	r := newRig(t, schedules+"plugin = 'grumble'", "grumble", "one")
	r.start()
	r.awaitMessage("ready")
	r.do("trigger", "a")
	r.awaitMessage("a failed")
	r.awaitMessage("cannot notify")
	r.end(syscall.SIGKILL)

	up.Store(true)
	r.must(os.WriteFile(filepath.Join(r.dir, "schedules.toml"), []byte(schedules+"plugin = 'one'"), 0o666))
	r.start()
	r.awaitMessage("ready")
	r.do("trigger", "a")
	for _, want := range []string{"a failing", "a recovered"} {
		select {
		case got := <-events:
			if got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		case <-time.After(patience):
			t.Fatalf("still waiting for %q", want)
		}
	}
	r.end(syscall.SIGTERM)
}
