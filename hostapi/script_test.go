package hostapi_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/runtime"
)

// The layout of testdata/script.wat: arguments from 0, and then one buffer.
const (
	replyAt   = 1536 << 10
	replySize = 512 << 10
)

// script makes host calls from within one real run.
type script struct {
	t         *testing.T
	ctx       context.Context
	guest     *runtime.Guest
	functions []runtime.Function
}

// buffer is an argument: a pointer to the reply's place, and this capacity.
type buffer int

func runScript(ctx context.Context, t *testing.T, h *hostapi.Host, spec runtime.Spec, body func(script)) runtime.Result {
	t.Helper()
	wasm, err := os.ReadFile("testdata/script.wasm")
	if err != nil {
		t.Fatal(err)
	}
	sandbox := runtime.New(runtime.Options{Functions: []runtime.Function{{
		Module: "test", Name: "script",
		Call: func(ctx context.Context, g *runtime.Guest, _ []uint64) { body(script{t, ctx, g, hostapi.Functions()}) },
	}}})
	defer sandbox.Close()
	plugin, err := sandbox.Load(ctx, wasm)
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	return h.Finish(plugin.Run(hostapi.With(ctx, h), spec))
}

// play runs a script that must reach its end.
func play(t *testing.T, h *hostapi.Host, body func(script)) {
	t.Helper()
	if result := runScript(t.Context(), t, h, runtime.Spec{Timeout: 2 * time.Minute}, body); result.Err != nil {
		t.Fatal(result.Err)
	}
}

// call passes an int as it is, and a string or a buffer as a pointer and a length.
func (s script) call(module, name string, args ...any) uint64 {
	var stack []uint64
	var next uint32
	for _, arg := range args {
		switch arg := arg.(type) {
		case int:
			stack = append(stack, uint64(arg))
		case buffer:
			stack = append(stack, replyAt, uint64(arg))
		case string:
			s.guest.Write(next, []byte(arg))
			stack = append(stack, uint64(next), uint64(len(arg)))
			next += uint32(len(arg))
		}
	}
	for _, f := range s.functions {
		if f.Module == module && f.Name == name && len(f.Params) == len(stack) {
			stack = append(stack, 0)
			f.Call(s.ctx, s.guest, stack)
			return stack[0]
		}
	}
	panic("no function " + name + " takes these arguments")
}

func (s script) do(name string, args ...any) int {
	return int(int32(s.call(hostapi.Module, name, args...)))
}

func (s script) want(want int, name string, args ...any) {
	s.t.Helper()
	if got := s.do(name, args...); got != want {
		s.t.Errorf("%s%.60v = %d, want %d (http_error: %q)", name, args, got, want, s.text("http_error"))
	}
}

// text returns the answer of a function that ends in a buffer.
func (s script) text(name string, args ...any) string {
	s.t.Helper()
	n := s.do(name, append(args, buffer(replySize))...)
	if n < 0 {
		s.t.Errorf("%s%v = %d", name, args, n)
		return ""
	}
	return string(s.guest.Read(replyAt, uint32(n)))
}
