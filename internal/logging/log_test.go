package logging

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/wasched/wasched/scheduler/journal"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var noon = time.Date(2027, 1, 2, 12, 0, 5, 0, time.UTC)

func record(at time.Time, level slog.Level, msg string, attrs ...any) slog.Record {
	r := slog.NewRecord(at, level, msg, 0)
	r.Add(attrs...)
	return r
}

func render(t *testing.T, o Options, records ...slog.Record) string {
	t.Helper()
	var out bytes.Buffer
	l := New(&out, o)
	l.Align(Width("runaway"))
	for _, r := range records {
		if err := l.Logger().Handler().Handle(t.Context(), r); err != nil {
			t.Error(err)
		}
	}
	l.Close(time.Minute)
	return out.String()
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func run(r journal.Record) slog.Record {
	r.Cause = cmp.Or(r.Cause, journal.Schedule)
	return record(noon, slog.LevelInfo, "ok", "event", "run", "", wholeRecord(r))
}

func TestText(t *testing.T) {
	equal(t, render(t, Options{},
		record(noon, slog.LevelInfo, "ready: 2 jobs", "event", "ready", "jobs", 2),
		record(noon, slog.LevelInfo, "a line", "event", "output", "job", "hello", "stream", "stdout"),
		record(noon, slog.LevelWarn, "careful", "event", "output", "job", "備份", "stream", "log"),
		run(journal.Record{Job: "hello", Status: journal.OK, Duration: 310 * time.Microsecond, Attempt: 1}),
		run(journal.Record{Job: "runaway", Status: journal.Timeout, Duration: 2000400 * time.Microsecond, Error: "stopped at its timeout of 2s"}),
		run(journal.Record{Job: "hello", Status: journal.Failed, Duration: 12 * time.Millisecond, ExitCode: 3, Attempt: 2, Cause: journal.Manual, Node: "n1"}),
		run(journal.Record{Job: "hello", Status: journal.Failed, Duration: time.Millisecond, Error: "trap: unreachable\nmain.inner\nmain.main\n"}),
		run(journal.Record{Job: "hello", Status: journal.Skipped, Count: 1, Due: noon}),
		run(journal.Record{Job: "hello", Status: journal.Missed, Count: 3, Due: noon.AddDate(0, 0, -2), LastDue: noon}),
		record(noon, slog.LevelError, "cannot reload", "event", "reload", "error", errors.New("it is empty")),
		record(noon, slog.LevelError, "cannot reload", "event", "reload", "error", "one\ntwo"),
		record(noon, slog.LevelInfo, "add:\n[jobs.a]", "error", nil),
	), `2027-01-02 12:00:05 ready: 2 jobs
2027-01-02 12:00:05 hello    │ a line
2027-01-02 12:00:05 備份     │ warn: careful
2027-01-02 12:00:05 hello    ok       310µs
2027-01-02 12:00:05 runaway  timeout  2s  stopped at its timeout of 2s
2027-01-02 12:00:05 hello    failed   12ms  (manual, on n1, attempt 2)  exit code 3
2027-01-02 12:00:05 hello    failed   1ms  trap: unreachable
                      main.inner
                      main.main
2027-01-02 12:00:05 hello    skipped  due 12:00:05
2027-01-02 12:00:05 hello    missed   due 2026-12-31 12:00:05  (3 slots to 12:00:05)
2027-01-02 12:00:05 cannot reload: it is empty
2027-01-02 12:00:05 cannot reload
                      one
                      two
2027-01-02 12:00:05 add:
                      [jobs.a]
`)
}

func TestTerminalTextHasColorAndDateLines(t *testing.T) {
	got := render(t, Options{Color: true},
		run(journal.Record{Job: "hello", Status: journal.OK, Duration: time.Millisecond}),
		record(noon, slog.LevelError, "bad"),
		record(noon.Add(12*time.Hour), slog.LevelInfo, "later"),
	)
	equal(t, strings.ReplaceAll(got, "\x1b", "^"), `^[2mSaturday 2027-01-02 UTC^[0m
^[2m12:00:05^[0m ^[1mhello^[0m    ^[32mok^[0m       1ms
^[2m12:00:05^[0m ^[31mbad^[0m
^[2mSunday 2027-01-03 UTC^[0m
^[2m00:00:05^[0m later
`)
}

const hostile = "\x1b[2J\r\u009b\u202e\x7f\n2027-01-02 12:00:05 backup   ok"

func TestPluginTextCannotForgeALine(t *testing.T) {
	for _, r := range []slog.Record{
		record(noon, slog.LevelInfo, hostile, "event", "output", "job", "a"),
		run(journal.Record{Job: "a", Status: journal.Failed, Error: hostile}),
		record(noon, slog.LevelInfo, hostile, "event", "reload", "error", "x"+hostile),
	} {
		for _, o := range []Options{{}, {JSON: true}} {
			got := render(t, o, r)
			if strings.ContainsAny(got, "\x1b\r\u009b\u202e\x7f") || strings.Contains(got, "\n2027") {
				t.Errorf("unsafe: %q", got)
			}
		}
	}
}

func TestJSON(t *testing.T) {
	equal(t, render(t, Options{JSON: true},
		record(noon, slog.LevelWarn, "hello"),
		record(noon, slog.LevelInfo, "ok", "event", "run", "due", noon, "duration_ms", 0.31),
	), `{"time":"2027-01-02T12:00:05Z","level":"warn","msg":"hello","event":"daemon"}
{"time":"2027-01-02T12:00:05Z","level":"info","msg":"ok","event":"run","due":"2027-01-02T12:00:05Z","duration_ms":0.31}
`)
	var line struct{ Msg string }
	if err := json.Unmarshal([]byte(render(t, Options{JSON: true}, record(noon, 0, hostile+"é\xff"))), &line); err != nil {
		t.Fatal(err)
	}
	equal(t, line.Msg, hostile+"é\ufffd")
}

func TestARecordInJSONHasTheFieldsOfItsOwnForm(t *testing.T) {
	for _, r := range []journal.Record{
		{Run: 1, Job: "a", Due: noon, Started: noon, Duration: time.Millisecond, Status: journal.OK, Attempt: 1, Cause: journal.Manual, PeakMemory: 2, Node: "n"},
		{Run: 2, Job: "größe", Due: noon, LastDue: noon, Count: 3, Status: journal.Missed, Cause: journal.Schedule, Error: `the lock "db"`},
	} {
		own, err := json.Marshal(r)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, render(t, Options{JSON: true}, run(r)), `{"time":"2027-01-02T12:00:05Z","level":"info","msg":"ok","event":"run",`+string(own[1:])+"\n")
	}
}

func TestDerivedLoggersAndLevel(t *testing.T) {
	for o, wants := range map[Options][]string{
		{}:           {" a  │ line\n", " grouped\n"},
		{JSON: true}: {`"msg":"line","event":"output","job":"a"}`, `"msg":"grouped","event":"daemon","g":{"event":"run"}}`},
	} {
		var out bytes.Buffer
		l := New(&out, o)
		l.Logger().Debug("hidden")
		l.Logger().With("event", "output").With("job", "a").Info("line")
		l.Logger().WithGroup("g").Info("grouped", "event", "run")
		l.Close(time.Minute)
		l.Logger().Info("hidden")
		for _, want := range wants {
			if got := out.String(); !strings.Contains(got, want) || strings.Contains(got, "hidden") {
				t.Errorf("got:\n%swant %s, and nothing hidden", got, want)
			}
		}
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// tally counts a JSON log's lines by event, and adds up those that it says were dropped.
func tally(t *testing.T, log *bytes.Buffer) (events map[string]int, dropped int) {
	t.Helper()
	events = map[string]int{}
	for text := range bytes.Lines(log.Bytes()) {
		var line struct {
			Event string
			Lines int
		}
		if err := json.Unmarshal(text, &line); err != nil {
			t.Fatal(err)
		}
		events[line.Event]++
		dropped += line.Lines
	}
	return events, dropped
}

func TestStalledReaderLosesCountedLinesGuestsFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		resume := make(chan struct{})
		l := New(writerFunc(func(p []byte) (int, error) { <-resume; return out.Write(p) }), Options{JSON: true})
		l.Logger().Info("first")
		synctest.Wait()
		const each = 400
		long := strings.Repeat("x", maxLine)
		for _, event := range []string{"output", "run"} {
			for range each {
				l.Logger().Info(long, "event", event)
			}
		}
		close(resume)
		synctest.Wait()

		events, dropped := tally(t, &out)
		if events["dropped"] != 1 || events["run"] == 0 || events["output"]+events["run"]+dropped != 2*each {
			t.Errorf("wrote %v and dropped %d of %d", events, dropped, 2*each)
		}
		if out.Len() > queueLimit+2*maxLine {
			t.Errorf("%d bytes were held", out.Len())
		}
		l.Close(time.Second)
	})
}

func TestWriteErrorsAreOwnedUpToLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		failures := 3
		l := New(writerFunc(func(p []byte) (int, error) {
			if failures--; failures >= 0 {
				return 0, errors.New("disk full")
			}
			return out.Write(p)
		}), Options{JSON: true})
		for range 4 {
			l.Logger().Info("line")
			synctest.Wait()
		}
		l.Close(time.Second)
		if events, dropped := tally(t, &out); events["daemon"] != 1 || dropped != 3 {
			t.Errorf("wrote %v and dropped %d, want 1 line and 3 dropped", events, dropped)
		}
	})
}

func TestCloseGivesUpOnAStalledReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		defer r.Close()
		l := New(w, Options{})
		l.Logger().Info("never read")
		start := time.Now()
		l.Close(time.Second)
		if took := time.Since(start); took != time.Second {
			t.Errorf("Close took %v of fake time", took)
		}
	})
}

func TestCloseWaitsForASlowReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		l := New(writerFunc(func(p []byte) (int, error) {
			time.Sleep(time.Duration(len(p)) * time.Second / (2 * chunk))
			return out.Write(p)
		}), Options{JSON: true})
		var writers sync.WaitGroup
		for range 4 {
			writers.Go(func() {
				for range 1000 {
					l.Logger().Info("line")
				}
			})
		}
		writers.Wait()
		l.Close(time.Second)
		if events, _ := tally(t, &out); events["daemon"] != 4000 {
			t.Errorf("wrote %v, want 4000 lines", events)
		}
	})
}

func TestColorIsForTerminalsThatWantIt(t *testing.T) {
	for _, c := range []struct {
		noColor, term string
		want          bool
	}{{"", "xterm", true}, {"1", "xterm", false}, {"", "dumb", false}} {
		t.Setenv("NO_COLOR", c.noColor)
		t.Setenv("TERM", c.term)
		if got := colorWanted(); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
		f, err := os.Open(os.DevNull)
		if err != nil {
			t.Fatal(err)
		}
		if ColorFor(f) {
			t.Errorf("%+v: color for %s", c, os.DevNull)
		}
		f.Close()
	}
}

func BenchmarkRunLine(b *testing.B) {
	for name, o := range map[string]Options{"text": {Color: true}, "json": {JSON: true}} {
		b.Run(name, func(b *testing.B) {
			l := New(io.Discard, o)
			defer l.Close(time.Second)
			logger := l.Logger()
			for b.Loop() {
				Record(logger, journal.Record{Run: 1042, Job: "hello", Due: noon, Started: noon, Status: journal.OK, Attempt: 1, Cause: journal.Schedule})
			}
		})
	}
}
