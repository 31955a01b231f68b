package script_test

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/internal/script"
	"github.com/wasched/wasched/internal/script/engines"
	"github.com/wasched/wasched/internal/script/source"
	"github.com/wasched/wasched/runtime"
)

// ample is a timeout that no machine is slow enough to reach.
const ample = 5 * time.Minute

// loader serves all tests, so that each engine is compiled once.
var loader = script.NewLoader(runtime.New(runtime.Options{Functions: hostapi.Functions()}), nil)

// missing skips the test, unless `make test-all` has installed all that tests need.
func missing(t testing.TB, err error) {
	t.Helper()
	if os.Getenv("WASCHED_TEST_ALL") == "1" {
		t.Fatal(err)
	}
	t.Skip(err)
}

// folder returns a script of these names and contents, of which the first is the main file.
func folder(pairs ...string) *source.Source {
	s := &source.Source{Main: pairs[0], Files: map[string]string{}}
	for i := 0; i < len(pairs); i += 2 {
		s.Files[pairs[i]] = pairs[i+1]
	}
	return s
}

func fixture(t testing.TB, path string) *source.Source {
	t.Helper()
	text, err := os.ReadFile("testdata/" + path)
	must(t, err)
	return folder(path[strings.LastIndexByte(path, '/')+1:], string(text))
}

func tryLoad(t testing.TB, s *source.Source) (*script.Script, error) {
	t.Helper()
	if _, err := engines.Read(engines.JavaScript); err != nil {
		missing(t, err)
	}
	return loader.Load(t.Context(), s)
}

func load(t testing.TB, s *source.Source) *script.Script {
	t.Helper()
	loaded, err := tryLoad(t, s)
	must(t, err)
	return loaded
}

// trial is one run, with what it is given and what it says.
type trial struct {
	runtime.Spec
	host     hostapi.Host
	out, log strings.Builder
}

func (r *trial) Log(level slog.Level, text []byte) {
	r.log.WriteString(level.String() + " " + string(text) + "\n")
}

func (r *trial) run(ctx context.Context, s *script.Script) runtime.Result {
	r.Timeout, r.Args = cmp.Or(r.Timeout, ample), append([]string{"job"}, r.Args...)
	r.Stdout, r.Stderr, r.host.Log = &r.out, &r.log, r
	defer r.host.Close()
	return s.Run(hostapi.With(ctx, &r.host), r.Spec)
}

// printed returns the output of a run, which must end well.
func (r *trial) printed(t testing.TB, s *script.Script) string {
	t.Helper()
	if result := r.run(t.Context(), s); result.Err != nil {
		t.Errorf("%s: %v\n%s%s", result.Status, result.Err, &r.out, &r.log)
	}
	return r.out.String()
}

func (r *trial) want(t testing.TB, s *source.Source, want string) {
	t.Helper()
	if got := r.printed(t, load(t, s)); got != want {
		t.Errorf("%s printed\n%s\nwant\n%s", s.Main, got, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func BenchmarkHello(b *testing.B) {
	for name, text := range map[string]string{"hello.py": `print("hello")`, "json.py": `import json; print("hello")`, "hello.js": `console.log("hello")`} {
		b.Run(name, func(b *testing.B) {
			s := load(b, folder(name, text))
			var result runtime.Result
			for b.Loop() {
				result = new(trial).run(b.Context(), s)
			}
			must(b, result.Err)
			b.ReportMetric(float64(result.PeakMemory), "memory")
		})
	}
}
