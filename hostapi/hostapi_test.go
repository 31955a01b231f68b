package hostapi_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/runtime"
)

// The layout of testdata/calls.wat.
const (
	textAt     = 1024
	bufAt      = 65536
	bufSize    = 65536
	memorySize = 4 * 65536
)

// lastDay is the start of the last day of the year 9999.
var lastDay = time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC).UnixMilli()

var tokyo = time.FixedZone("Asia/Tokyo", 9*60*60)

type logFunc func(slog.Level, []byte)

func (f logFunc) Log(level slog.Level, text []byte) { f(level, text) }

// directory lists its names, and has one job for each kind of answer.
type directory []string

func (d directory) Visible() []string { return d }

func (directory) Info(name string) (hostapi.JobInfo, error) {
	switch name {
	case "report":
		next := time.Date(2027, 6, 2, 0, 0, 0, 0, tokyo)
		return hostapi.JobInfo{Name: name, Schedule: "@daily", Timezone: "Asia/Tokyo", Next: next, LastStatus: "ok"}, nil
	case "idle":
		return hostapi.JobInfo{Name: name, Schedule: "manual", Timezone: "UTC"}, nil
	case "gone":
		return hostapi.JobInfo{}, fmt.Errorf("wrapped: %w", hostapi.ErrNotFound)
	case "broken":
		return hostapi.JobInfo{}, errors.New("the disk failed")
	}
	return hostapi.JobInfo{}, hostapi.ErrDenied
}

func manyNames(n int) directory {
	names := make(directory, n)
	for i := range names {
		names[i] = fmt.Sprint("job-", i)
	}
	return names
}

func load(t *testing.T, path string) *runtime.Plugin {
	t.Helper()
	wasm, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	sandbox := runtime.New(runtime.Options{Functions: hostapi.Functions()})
	t.Cleanup(func() { sandbox.Close() })
	plugin, err := sandbox.Load(t.Context(), wasm)
	if err != nil {
		t.Fatal(err)
	}
	return plugin
}

// caller makes host calls from a real guest.
type caller struct {
	t      *testing.T
	plugin *runtime.Plugin
	ctx    context.Context
}

func newCaller(t *testing.T, h *hostapi.Host) caller {
	return caller{t, load(t, "testdata/calls.wasm"), hostapi.With(t.Context(), h)}
}

// try calls a function with text at textAt.
func (c caller) try(function, text string, params ...int64) (runtime.Result, []byte) {
	var stdin [4]int64
	copy(stdin[:], params)
	input, _ := binary.Append(nil, binary.LittleEndian, stdin)
	var stdout bytes.Buffer
	result := c.plugin.Run(c.ctx, runtime.Spec{Entry: function, Stdin: bytes.NewReader(append(input, text...)), Stdout: &stdout})
	return result, stdout.Bytes()
}

// call returns the function's result, and whatever it wrote at bufAt.
func (c caller) call(function, text string, params ...int64) (int64, string) {
	c.t.Helper()
	result, out := c.try(function, text, params...)
	if result.Err != nil {
		c.t.Fatalf("%s%v: %v", function, params, result.Err)
	}
	return int64(binary.LittleEndian.Uint64(out)), strings.TrimRight(string(out[8:]), ".")
}

func TestLogLevels(t *testing.T) {
	var got []string
	c := newCaller(t, &hostapi.Host{Log: logFunc(func(level slog.Level, text []byte) {
		got = append(got, fmt.Sprintf("%v %s", level, text))
	})})
	for _, level := range []int64{0, 1, 2, 3, -1, 4} {
		c.call("log", "hi there", level, textAt, 2)
	}
	if want := []string{"DEBUG hi", "INFO hi", "WARN hi", "ERROR hi", "DEBUG hi", "ERROR hi"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestALongMessageComesInPiecesOfWholeCharacters(t *testing.T) {
	var got []string
	c := newCaller(t, &hostapi.Host{Log: logFunc(func(_ slog.Level, text []byte) { got = append(got, string(text)) })})

	const perPiece = 65536 / 3
	c.call("log", strings.Repeat("€", 2*perPiece+5), 1, textAt, 3*(2*perPiece+5))
	if full := strings.Repeat("€", perPiece); !slices.Equal(got, []string{full, full, "€€€€€"}) {
		t.Errorf("got %d pieces: %.10q", len(got), got)
	}

	got = nil
	garbage := strings.Repeat("\x80", 100_000)
	c.call("log", garbage, 1, textAt, int64(len(garbage)))
	if len(got) != 2 || got[0]+got[1] != garbage {
		t.Errorf("bytes that are not UTF-8 came in %d pieces, or changed", len(got))
	}
}

func TestALongMessageEndsWithItsRun(t *testing.T) {
	pieces := 0
	h := &hostapi.Host{}
	c := newCaller(t, h)
	var cancel context.CancelFunc
	c.ctx, cancel = context.WithCancel(c.ctx)
	defer cancel()
	h.Log = logFunc(func(slog.Level, []byte) { pieces++; cancel() })

	if result, _ := c.try("log", "", 1, 0, memorySize); result.Status != runtime.Canceled || pieces != 1 {
		t.Errorf("%s after %d pieces, want canceled after 1", result.Status, pieces)
	}
}

func TestNextTime(t *testing.T) {
	c := newCaller(t, &hostapi.Host{Zone: tokyo})
	june := time.Date(2027, 6, 1, 0, 0, 0, 0, time.UTC).UnixMilli() // 09:00 in Tokyo
	const hour = 60 * 60 * 1000
	for _, test := range []struct {
		schedule    string
		after, want int64
	}{
		{"0 9 * * *", june - 1, june},
		{"0 9 * * *", june, june + 24*hour},
		{"TZ=UTC 0 9 * * *", june, june + 9*hour},
		{"every 10ms", june + 3, june + 10},
		{"every 1s", 0, 1000},
		{"2027-06-01T00:00:00.0005Z", june, june + 1},
		{"2027-06-01T00:00:00.0005Z", june + 1, 0},
		{"manual", june, 0},
		{"", june, -3},
		{"61 * * * *", june, -3},
		{"\xff", june, -3},
		{"every 1s", -5000, -3},
		{"every 1s", math.MaxInt64, -3},
		{"every 1s", lastDay - 1001, lastDay - 1000},
		{"every 1s", lastDay - 1, 0},
		{"manual", lastDay, -3},
		{"@daily" + strings.Repeat(" ", 1024), june, -4},
	} {
		if got, _ := c.call("next_time", test.schedule, textAt, int64(len(test.schedule)), test.after); got != test.want {
			t.Errorf("%.30q after %d: got %d, want %d", test.schedule, test.after, got, test.want)
		}
	}
}

func TestTheLastWakeWins(t *testing.T) {
	now := time.Date(2027, 6, 1, 0, 0, 0, 0, tokyo)
	h := &hostapi.Host{Zone: tokyo, Now: func() time.Time { return now }, MinWake: 10 * time.Second}
	c := newCaller(t, h)
	wake := func(text string) int64 {
		got, _ := c.call("wake", text, textAt, int64(len(text)))
		return got
	}
	for text, in := range map[string]time.Duration{
		"in 90s": 90 * time.Second, "0 9 * * *": 9 * time.Hour, "wednesday at noon": 36 * time.Hour,
		"in 1s": 10 * time.Second, "2020-01-01 00:00": 10 * time.Second,
	} {
		want := now.Add(in)
		if got := wake(text); got != want.UnixMilli() || !h.Wake.Equal(want) {
			t.Errorf("%q: got %d and %v, want %v", text, got, h.Wake, want)
		}
		if got := wake("soonish"); got != -3 || !h.Wake.Equal(want) {
			t.Errorf("a wake that is refused gave %d, and left %v", got, h.Wake)
		}
	}
	if got := wake("9999-12-30T23:59:59Z"); got != lastDay-1000 {
		t.Errorf("a wake at the last second gave %d", got)
	}
	for _, text := range []string{
		"9999-12-31T23:59:59-05:00", "9999-12-31T00:00:00Z", "9999-12-30T23:00:00-05:00", "9999-12-31 12:00",
		"0000-06-01T00:00:00Z", "0001-01-01T00:00:00Z", "in 9999999d",
	} {
		if got := wake(text); got != -3 || h.Wake.UnixMilli() != lastDay-1000 {
			t.Errorf("%q gave %d, and left %v", text, got, h.Wake)
		}
	}
	if got := wake("manual"); got != 0 || !h.Wake.IsZero() {
		t.Errorf("a wake for never gave %d, and left %v", got, h.Wake)
	}
}

const reportInfo = `{"name":"report","schedule":"@daily","timezone":"Asia/Tokyo","next":"2027-06-02T00:00:00+09:00","last_status":"ok"}`

func TestJobInfo(t *testing.T) {
	c := newCaller(t, &hostapi.Host{Job: "report", Jobs: directory{}})
	for name, want := range map[string]string{
		"":       reportInfo,
		"report": reportInfo,
		"idle":   `{"name":"idle","schedule":"manual","timezone":"UTC","last_status":""}`,
	} {
		if n, got := c.call("job_info", name, textAt, int64(len(name)), bufAt, bufSize); got != want || n != int64(len(want)) {
			t.Errorf("%q: got %d, %s", name, n, got)
		}
	}
	for name, want := range map[string]int64{"gone": -1, "secret": -2, strings.Repeat("x", 1025): -4, "broken": -5} {
		if n, got := c.call("job_info", name, textAt, int64(len(name)), bufAt, bufSize); n != want || got != "" {
			t.Errorf("%.20q: got %d, %q, want %d", name, n, got, want)
		}
	}
}

func TestListJobs(t *testing.T) {
	for _, want := range []directory{{}, {`a"b`, "備份"}, manyNames(2500)} {
		n, text := newCaller(t, &hostapi.Host{Jobs: want}).call("list_jobs", "", bufAt, bufSize)
		var got directory
		if err := json.Unmarshal([]byte(text), &got); err != nil || got == nil || !slices.Equal(got, want) || n != int64(len(text)) {
			t.Errorf("%d names: got %d, %.80s, %v", len(want), n, text, err)
		}
	}
}

func TestAnAnswerIsWrittenOnlyIfItFits(t *testing.T) {
	c := newCaller(t, &hostapi.Host{Job: "report", Jobs: directory{"a"}})
	for _, test := range []struct {
		function, answer string
		params           []int64
	}{
		{"job_info", reportInfo, []int64{0, 0, bufAt}},
		{"list_jobs", `["a"]`, []int64{bufAt}},
	} {
		size := int64(len(test.answer))
		for room, want := range map[int64]string{0: "", size - 1: "", size: test.answer} {
			if n, got := c.call(test.function, "", append(test.params, room)...); n != size || got != want {
				t.Errorf("%s with room for %d: got %d, %q", test.function, room, n, got)
			}
		}
	}
}

func TestARangeOutsideMemoryFailsTheRun(t *testing.T) {
	c := newCaller(t, &hostapi.Host{})
	for _, bad := range [][2]int64{{memorySize, 1}, {memorySize - 1, 2}, {65000, -1}, {-1, 2}} {
		ptr, n := bad[0], bad[1]
		for _, test := range []struct {
			function string
			params   []int64
		}{
			{"log", []int64{1, ptr, n}},
			{"next_time", []int64{ptr, n, 0}},
			{"job_info", []int64{ptr, n, bufAt, bufSize}},
			{"job_info", []int64{0, 0, ptr, n}},
			{"list_jobs", []int64{ptr, n}},
		} {
			result, _ := c.try(test.function, "", test.params...)
			if result.Status != runtime.Failed || !strings.Contains(result.Err.Error(), "outside its memory") {
				t.Errorf("%s%v: %s, %v", test.function, test.params, result.Status, result.Err)
			}
		}
	}
}

func TestARunWithNoHostIsGrantedNothing(t *testing.T) {
	c := caller{t, load(t, "testdata/calls.wasm"), t.Context()}
	c.call("log", "dropped", 1, textAt, 7)
	if n, _ := c.call("job_info", "", 0, 0, bufAt, bufSize); n != -2 {
		t.Errorf("job_info: got %d", n)
	}
	if _, got := c.call("list_jobs", "", bufAt, bufSize); got != "[]" {
		t.Errorf("list_jobs: got %s", got)
	}
}
