package runtime

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tetratelabs/wazero/api"
	"go.uber.org/goleak"
)

// ample is a timeout that no machine is slow enough to reach.
const ample = 5 * time.Minute

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == childFlag {
		os.Exit(guardChild(os.Args[2], os.Args[3]))
	}
	goleak.VerifyTestMain(m)
}

// hookKey holds, in a run's context, what the import test.hook does.
type hookKey struct{}

func withHook(ctx context.Context, hook func(*Guest)) context.Context {
	return context.WithValue(ctx, hookKey{}, hook)
}

var testFunctions = []Function{
	{Module: "test", Name: "hook", Call: func(ctx context.Context, g *Guest, _ []uint64) {
		if hook, ok := ctx.Value(hookKey{}).(func(*Guest)); ok {
			hook(g)
		}
	}},
	{
		Module: "wasched", Name: "log", Params: []api.ValueType{api.ValueTypeI32, api.ValueTypeI32, api.ValueTypeI32},
		Call: func(_ context.Context, g *Guest, stack []uint64) { g.Read(uint32(stack[1]), uint32(stack[2])) },
	},
}

func newRuntime(t testing.TB, o Options) *Runtime {
	o.Functions = testFunctions
	r := New(o)
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	return r
}

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	wasm, err := os.ReadFile(filepath.Join("testdata", name+".wasm"))
	if err != nil {
		t.Fatal(err)
	}
	return wasm
}

func load(t testing.TB, r *Runtime, name string) *Plugin {
	t.Helper()
	p, err := r.Load(t.Context(), fixture(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func probe(t testing.TB) *Plugin { return load(t, newRuntime(t, Options{}), "probe") }

// output returns what a run, which must end well, prints.
func output(t testing.TB, p *Plugin, s Spec) string {
	t.Helper()
	var out strings.Builder
	s.Stdout, s.Timeout = &out, ample
	if result := p.Run(t.Context(), s); result.Status != OK || result.Err != nil {
		t.Errorf("%s: got %+v, want ok", s.Entry, result)
	}
	return out.String()
}

func wantHello(t testing.TB, p *Plugin) {
	t.Helper()
	if got := output(t, p, Spec{}); got != "hello\n" {
		t.Errorf("printed %q, want hello", got)
	}
}

func wantError(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func wantResult(t testing.TB, got Result, status Status, part string) {
	t.Helper()
	if got.Status != status {
		t.Errorf("got %+v, want %s", got, status)
	}
	wantError(t, got.Err, part)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func BenchmarkRunHello(b *testing.B) {
	p := load(b, newRuntime(b, Options{}), "hello")
	b.ReportAllocs()
	for b.Loop() {
		if result := p.Run(b.Context(), Spec{Args: []string{"hello"}}); result.Err != nil {
			b.Fatal(result.Err)
		}
	}
}
