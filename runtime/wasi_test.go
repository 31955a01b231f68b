package runtime

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

const (
	chunkSize                   = 64 << 10
	subscriptionSize, eventSize = 48, 32

	eventClock, eventFdRead, eventFdWrite = 0, 1, 2
	clockRealtime, clockMonotonic         = 0, 1
	absoluteTime                          = 1

	// signposts are the variables that every guest has.
	signposts = "TZ=UTC\x00ZONEINFO=/usr/share/zoneinfo\x00PYTHONTZPATH=/./usr/share/zoneinfo\x00SSL_CERT_FILE=/etc/ssl/cert.pem\x00"
)

func TestArguments(t *testing.T) {
	if got := output(t, probe(t), Spec{Entry: "args", Args: []string{"job", "-v", "", "é"}}); got != "-v\x00\x00é\x00" {
		t.Errorf("got %q", got)
	}
}

func TestEachRunSeesOnlyItsOwnVariables(t *testing.T) {
	t.Setenv("OF_THE_HOST", "1")
	p := probe(t)
	var runs sync.WaitGroup
	for i := range 32 {
		runs.Go(func() {
			own := fmt.Sprintf("JOB%d=a=b", i)
			if got := output(t, p, Spec{Entry: "env", Env: []string{"A=old", own, "A="}}); got != signposts+"A=\x00"+own+"\x00" {
				t.Errorf("run %d saw %q", i, got)
			}
		})
	}
	runs.Wait()
	if got := output(t, p, Spec{Entry: "env", Env: []string{"TZ=own"}}); got != strings.Replace(signposts, "UTC", "own", 1) {
		t.Errorf("a run with a TZ of its own saw %q", got)
	}
}

func TestTextThatIsNoCStringIsRefused(t *testing.T) {
	p := probe(t)
	wantResult(t, p.Run(t.Context(), Spec{Args: []string{"job", "a\x00b"}}), Failed, "argument 1 holds a NUL")
	wantResult(t, p.Run(t.Context(), Spec{Env: []string{"A=\x00B=1"}}), Failed, `"A" holds a NUL`)
	wantResult(t, p.Run(t.Context(), Spec{Env: []string{"A"}}), Failed, "not KEY=value")
}

func TestWallClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, rehearsed := probe(t), time.Date(2040, 1, 2, 3, 4, 5, 6, time.UTC)
		for want, now := range map[time.Time]func() time.Time{time.Now(): nil, rehearsed: func() time.Time { return rehearsed }} {
			got := time.Unix(0, int64(le.Uint64([]byte(output(t, p, Spec{Entry: "date", Now: now})))))
			if !got.Equal(want) {
				t.Errorf("the guest saw %v, want %v", got, want)
			}
		}
	})
}

func TestRandomBytesDoNotRepeat(t *testing.T) {
	p := probe(t)
	if first, second := output(t, p, Spec{Entry: "random"}), output(t, p, Spec{Entry: "random"}); first == second {
		t.Errorf("both runs got %x", first)
	}
}

func TestOneLargeRandomGetWatchesTheDeadline(t *testing.T) {
	g := &Guest{parent: t.Context(), started: time.Now()} // with no time at all
	pool := newRuntime(t, Options{}).pool
	g.memory.limit = 4 * chunkSize
	must(t, g.memory.acquire(pool, &Image{size: 4 * chunkSize}))
	defer g.memory.release(pool)
	defer func() {
		if recover() == nil || bytes.Count(g.memory.bytes()[chunkSize:], []byte{0}) != 3*chunkSize {
			t.Error("it went on past the first chunk")
		}
	}()
	must(t, g.openSystem(probe(t)))
	puppet{g, t}.call("random_get", 0, 4*chunkSize)
}

func subscription(tag, kind byte, clock uint32, timeout uint64, flags uint16) []byte {
	b := make([]byte, subscriptionSize)
	b[0], b[8] = tag, kind
	le.PutUint32(b[16:], clock)
	le.PutUint64(b[24:], timeout)
	le.PutUint16(b[40:], flags)
	return b
}

func TestPoll(t *testing.T) {
	const second = uint64(time.Second)
	after := func(tag byte, timeout uint64) []byte {
		return subscription(tag, eventClock, clockMonotonic, timeout, 0)
	}
	writable := subscription(9, eventFdWrite, 1, 0, 0)
	for name, c := range map[string]struct {
		subscriptions []byte
		status        Status
		code          errno
		took          time.Duration
		events        string // the tag and kind of each
	}{
		"sleep":            {after(1, 5*second), OK, 0, 5 * time.Second, "1:0 "},
		"only what is due": {slices.Concat(after(1, 9*second), after(2, second), after(3, second)), OK, 0, time.Second, "2:0 3:0 "},
		"write alone":      {writable, OK, 0, 0, "9:2 "},
		"write and clock":  {slices.Concat(after(1, second), writable), OK, 0, 0, "9:2 "},
		"until a date":     {subscription(1, eventClock, clockRealtime, 1007*second, absoluteTime), OK, 0, 7 * time.Second, "1:0 "},
		"until the past":   {subscription(1, eventClock, clockMonotonic, 1, absoluteTime), OK, 0, 0, "1:0 "},
		"closed":           {slices.Concat(after(1, second), subscription(2, eventFdRead, 99, 0, 0)), OK, 0, 0, "2:1 error 8 "},
		"for ever":         {after(1, math.MaxUint64), Timeout, 0, DefaultTimeout, ""},
		"nothing":          {nil, Failed, errInval, 0, ""},
		"unknown clock":    {subscription(1, eventClock, 7, 1, absoluteTime), Failed, errInval, 0, ""},
		"unknown kind":     {subscription(1, 3, 0, 0, 0), Failed, errInval, 0, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			var out bytes.Buffer
			began := time.Now()
			got := probe(t).Run(t.Context(), Spec{
				Entry: "poll", Stdin: bytes.NewReader(c.subscriptions), Stdout: &out,
				Now: func() time.Time { return time.Unix(1000, 0) },
			})
			events := ""
			for event := range slices.Chunk(out.Bytes(), eventSize) {
				events += fmt.Sprintf("%d:%d ", event[0], event[10])
				if event[8] != 0 {
					events += fmt.Sprintf("error %d ", event[8])
				}
			}
			if took := time.Since(began); got.Status != c.status || got.ExitCode != int(c.code) || took != c.took || events != c.events {
				t.Errorf("%s: got %+v and events %q after %v", name, got, events, took)
			}
		})
	}
}

func TestWaitingEndsWithTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRuntime(t, Options{})
		silent, _ := io.Pipe()
		defer silent.Close()
		for name, spec := range map[string]Spec{"guests/sleep-an-hour": {}, "probe": {Entry: "cat_to_stderr", Stdin: silent}} {
			p, began := load(t, r, name), time.Now()
			wantResult(t, p.Run(t.Context(), spec), Timeout, "timed out")
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			wantResult(t, p.Run(ctx, spec), Canceled, "deadline")
			cancel()
			if took := time.Since(began); took != DefaultTimeout+time.Second {
				t.Errorf("%s: the two runs took %v", name, took)
			}
		}
	})
}

func TestStandardInputArrivesWhole(t *testing.T) {
	p, text := probe(t), strings.Repeat("0123456", 40_000)
	for name, in := range map[string]io.Reader{
		"in memory":     strings.NewReader(text),
		"in pieces":     iotest.HalfReader(strings.NewReader(text)),
		"EOF with data": iotest.DataErrReader(strings.NewReader(text)),
	} {
		var got strings.Builder
		if output(t, p, Spec{Entry: "cat_to_stderr", Stdin: in, Stderr: &got}); got.String() != text {
			t.Errorf("%s: got %d bytes of %d", name, got.Len(), len(text))
		}
	}
	output(t, p, Spec{Entry: "cat_to_stderr"})
}

// slowWriter takes a second for each write.
type slowWriter struct{ written int }

func (w *slowWriter) Write(b []byte) (int, error) {
	time.Sleep(time.Second)
	w.written += len(b)
	return len(b), nil
}

func TestOneHugeWriteWatchesTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out slowWriter
		got := probe(t).Run(t.Context(), Spec{Entry: "write_a_gigabyte", Stdout: &out, Timeout: 3 * time.Second})
		wantResult(t, got, Timeout, "fd_write")
		if out.written != 3*chunkSize {
			t.Errorf("wrote %d bytes, want three chunks", out.written)
		}
	})
}

func TestGuestCannotTruncateItsOutputFile(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	defer file.Close()
	fmt.Fprint(file, "earlier")
	wantResult(t, probe(t).Run(t.Context(), Spec{Entry: "truncate_stdout", Stdout: file, Timeout: ample}), Failed, "exit code")
	if kept, _ := os.ReadFile(file.Name()); string(kept) != "earlier" {
		t.Errorf("the file holds %q", kept)
	}
}

func TestErrorNumbers(t *testing.T) {
	p := probe(t)
	for entry, want := range map[string]errno{"renumber": errBadf, "find_folder": success, "bad_pointers": 5 * errFault} {
		if got := p.Run(t.Context(), Spec{Entry: entry, Timeout: ample}); got.ExitCode != int(want) {
			t.Errorf("%s: got %+v, want error number %d", entry, got, want)
		}
	}
}
