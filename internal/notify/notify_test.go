package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// receiver answers in the process, so that time can be fake and nothing is dialled.
type receiver func(*http.Request) (status int)

func (f receiver) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	w.Header().Set("Location", "/elsewhere")
	status := f(r)
	if status == 0 {
		return nil, errors.New("no answer")
	}
	w.WriteHeader(status)
	return w.Result(), nil
}

// play runs jobs that fail at midnight and are ok from a minute later, and returns the log.
func play(t *testing.T, schedules string, span time.Duration, receive receiver) string {
	t.Helper()
	file, err := config.Parse("schedules.toml", []byte("timezone = 'UTC'\n"+schedules))
	if err != nil {
		t.Fatal(err)
	}
	var log bytes.Buffer
	synctest.Test(t, func(t *testing.T) {
		s, err := scheduler.New(scheduler.Options{})
		for _, job := range file.Jobs {
			err = errors.Join(err, s.Add(job.Plan(scheduler.Func(func(ctx context.Context) error {
				if scheduler.RunFrom(ctx).Cause == journal.Start {
					return errors.New("broken")
				}
				return nil
			}))))
		}
		if err != nil {
			t.Fatal(err)
		}
		s.Start()
		time.Sleep(time.Millisecond)
		ctx, cancel := context.WithTimeout(t.Context(), span)
		defer cancel()
		n := Notifier{Outbox: scheduler.Operate(s), File: func() *config.File { return file }, Log: slog.New(slog.NewTextHandler(&log, nil)), Transport: receive}
		n.Run(ctx)
		if err := s.Stop(t.Context()); err != nil {
			t.Error(err)
		}
	})
	return log.String()
}

func eventOf(t *testing.T, r *http.Request) string {
	var m message
	if err := json.NewDecoder(r.Body).Decode(&m); err != nil || r.Method != http.MethodPost {
		t.Errorf("%s: %v", r.Method, err)
	}
	return fmt.Sprintf("%s %s at %d", m.Job, m.Event, time.Now().Unix()%86400)
}

const jobA = "[jobs.a]\nschedule = ['@start', '1 0 * * *']\n"

func TestItBacksOffAndKeepsTheOrder(t *testing.T) {
	t.Setenv("WASCHED_TEST_HOOK", " https://hooks.invalid/s3cret\r\n")
	var got []string
	log := play(t, jobA+"notify = { env = 'WASCHED_TEST_HOOK' }", 10*time.Minute, func(r *http.Request) int {
		got = append(got, eventOf(t, r))
		return []int{0, 500, 302, 404, 0, 0, 0, 200, 204}[len(got)-1]
	})
	var want []string
	for _, second := range []int{0, 1, 3, 7, 15, 31, 63, 127} {
		want = append(want, fmt.Sprint("a failing at ", second))
	}
	if want = append(want, "a recovered at 127"); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	if strings.Count(log, "\n") != 1 || !strings.Contains(log, "no answer") || strings.Contains(log, "s3cret") {
		t.Errorf("the log is %s", log)
	}
}

func TestAReceiverThatHangsHoldsUpNoOther(t *testing.T) {
	schedules := ""
	for i := range 20 {
		schedules += fmt.Sprintf("[jobs.j%d]\nschedule = '@start'\nnotify = 'https://hangs.invalid/'\n", i)
	}
	var (
		mu    sync.Mutex
		got   []string
		hangs int
	)
	play(t, schedules+jobA+"notify = 'https://well.invalid/'", 5*time.Second, func(r *http.Request) int {
		mu.Lock()
		if r.Host == "well.invalid" {
			defer mu.Unlock()
			got = append(got, eventOf(t, r))
			return http.StatusOK
		}
		hangs++
		mu.Unlock()
		<-r.Context().Done()
		return 0
	})
	if !slices.Equal(got, []string{"a failing at 0"}) || hangs != postsAtOnce {
		t.Errorf("delivered %q, with %d posts hanging", got, hangs)
	}
}

func TestASecretWithoutAURLIsToldBeforeItIsNeeded(t *testing.T) {
	t.Setenv("WASCHED_TEST_EMPTY", "")
	t.Setenv("WASCHED_TEST_HOOK", "hooks.invalid/s3cret")
	for value, want := range map[string]string{
		"env = 'WASCHED_TEST_EMPTY'": "WASCHED_TEST_EMPTY is not set",
		"env = 'WASCHED_TEST_HOOK'":  "does not hold a URL",
	} {
		log := play(t, "[defaults]\nnotify = { "+value+" }\n[jobs.a]\nschedule = 'manual'\n[jobs.b]\nschedule = 'manual'", time.Minute, nil)
		if strings.Count(log, "\n") != 1 || !strings.Contains(log, want) || strings.Contains(log, "s3cret") {
			t.Errorf("with %q the log is %s", value, log)
		}
	}
}

// tray is an outbox that counts how often it is read. The notifier uses it under its own lock.
type tray struct {
	notices map[int64]journal.Notice
	looks   int
}

func (o *tray) Notices() []journal.Notice {
	o.looks++
	return slices.Collect(maps.Values(o.notices))
}

func (o *tray) Delivered(n journal.Notice) { delete(o.notices, n.Run) }

func TestAFullOutboxIsNotReadAgainForEachPost(t *testing.T) {
	file, err := config.Parse("schedules.toml", []byte(jobA+"notify = 'https://hooks.invalid/'"))
	if err != nil {
		t.Fatal(err)
	}
	outbox := &tray{notices: map[int64]journal.Notice{}}
	for run := range int64(1000) {
		outbox.notices[run] = journal.Notice{Event: journal.StandingFailing, Record: journal.Record{Run: run, Job: "a"}}
	}
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 900*time.Millisecond)
		defer cancel()
		n := Notifier{Outbox: outbox, File: func() *config.File { return file }, Transport: receiver(func(*http.Request) int {
			time.Sleep(time.Millisecond)
			return http.StatusOK
		})}
		n.Run(ctx)
	})
	if len(outbox.notices) > 0 || outbox.looks != 4 {
		t.Errorf("%d notices are left after %d looks, want none after 4", len(outbox.notices), outbox.looks)
	}
}

func TestItGivesUpAfterADay(t *testing.T) {
	var last string
	log := play(t, jobA+"notify = 'https://hooks.invalid/'", 25*time.Hour, func(r *http.Request) int {
		last = eventOf(t, r)
		return http.StatusBadRequest
	})
	if !strings.HasPrefix(last, "a recovered") || strings.Count(log, "gave up") != 1 {
		t.Errorf("the last post is %q, and the log %s", last, log)
	}
}

func TestAPluginsWordsStayText(t *testing.T) {
	r := journal.Record{Run: 7, Job: "a", Due: time.Unix(0, 0), Status: journal.Failed, Attempt: 3, Error: "`<!channel> @all \x1b[2J &\n  at main"}
	want := "wasched on h: `a` is failing: run 7, due 1970-01-01 00:00:00 UTC, ended `failed` after 3 attempts: `'&lt;!channel&gt; @\u200ball \\x1b[2J &amp;`"
	if got := newMessage(journal.Notice{Event: journal.StandingFailing, Record: r}, time.UTC, "h").Text; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestEachKindOfTroubleIsTold(t *testing.T) {
	file, err := config.Parse("schedules.toml", []byte(`timezone = "UTC"
defaults = { notify = "https://hooks.invalid/", lock = "db" }
jobs.hog = { schedule = "@start" }
jobs.starved = { schedule = "every 1m" }
jobs.broken = { schedule = "manual" }`))
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		s, err := scheduler.New(scheduler.Options{})
		if err != nil {
			t.Fatal(err)
		}
		add := func(name, fault string, takes time.Duration) {
			job := file.Find(name).Plan(scheduler.Func(func(context.Context) error { time.Sleep(takes); return nil }))
			if job.Fault = fault; s.Add(job) != nil {
				t.Errorf("%s is refused", name)
			}
		}
		add("hog", "", 150*time.Second)
		add("starved", "", 0)
		add("broken", "broken.wasm is cut short", 0)
		s.Start()
		time.AfterFunc(time.Minute, func() { add("broken", "", 0) })

		var got []string
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		defer cancel()
		n := Notifier{Outbox: scheduler.Operate(s), File: func() *config.File { return file }, Transport: receiver(func(r *http.Request) int {
			var m message
			if err := json.NewDecoder(r.Body).Decode(&m); err != nil || m.Record.Job != m.Job {
				t.Errorf("%+v: %v", m, err)
			}
			got = append(got, m.Event+": "+strings.TrimPrefix(m.Text, "wasched on "+m.Host+": "))
			return http.StatusOK
		})}
		n.Run(ctx)
		if want := []string{
			"cannot_load: `broken` cannot load: `broken.wasm is cut short`",
			"recovered: `broken` is ok again: it loads",
			"missed: `starved` missed 1 slot from 2000-01-01 00:02:00 UTC: `the job was still waiting for the lock \"db\", held by hog`",
			"recovered: `starved` is ok again: run 5, due 2000-01-01 00:01:00 UTC",
		}; !slices.Equal(got, want) {
			t.Errorf("got  %q\nwant %q", got, want)
		}
		if err := s.Stop(t.Context()); err != nil {
			t.Error(err)
		}
	})
}
