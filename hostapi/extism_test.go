package hostapi_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/runtime"
)

// Extism's own plugins are run by the tests of internal/bench.

func (s script) extism(name string, args ...any) int {
	return int(s.call(hostapi.ExtismModule, name, args...))
}

func (s script) store(text string) int {
	address := s.extism("alloc", len(text))
	for i := range len(text) {
		s.extism("store_u8", address+i, int(text[i]))
	}
	return address
}

func (s script) load(address int) string {
	text := make([]byte, s.extism("length", address))
	for i := range text {
		text[i] = byte(s.extism("load_u8", address+i))
	}
	return string(text)
}

func TestExtismBlocksKeepTheirContents(t *testing.T) {
	play(t, &hostapi.Host{}, func(s script) {
		random := rand.New(rand.NewPCG(1, 2))
		var addresses [40]int
		var texts [40]string
		for i := range 2000 {
			slot := random.IntN(len(texts))
			if got := s.load(addresses[slot]); got != texts[slot] {
				t.Errorf("step %d: got %q, want %q", i, got, texts[slot])
				return
			}
			s.extism("free", addresses[slot])
			texts[slot] = strings.Repeat(fmt.Sprint(i), random.IntN(12))
			addresses[slot] = s.store(texts[slot])
		}
		if got, want := s.extism("memory_bytes"), len(strings.Join(texts[:], "")); got != want {
			t.Errorf("%d bytes in use, want %d", got, want)
		}
		s.extism("reset")
		if got := s.extism("memory_bytes"); got != 0 {
			t.Errorf("%d bytes after a reset", got)
		}
	})
}

func TestExtismOutcomes(t *testing.T) {
	n := newNetwork(t, func(w http.ResponseWriter, _ *http.Request) {
		for range 8 {
			fmt.Fprint(w, chunk)
		}
	})
	for name, c := range map[string]struct {
		body           func(script)
		status         runtime.Status
		reason, output string
	}{
		"freed memory returns to the budget": {status: runtime.OK, body: func(s script) {
			for range 10 {
				address := s.extism("alloc", 1<<19)
				s.extism("output_set", address, 0)
				s.extism("free", address)
				s.extism("free", address)
			}
		}},
		"the last output wins, though freed": {status: runtime.OK, output: "ast", body: func(s script) {
			s.extism("output_set", s.store("first"), 5)
			last := s.store("last")
			s.extism("output_set", last+1, 3)
			s.extism("free", last)
			s.store("next")
		}},
		"a block is logged and then output": {status: runtime.OK, output: "both", body: func(s script) {
			block := s.store("both")
			s.extism("log_info", block)
			s.extism("log_info", s.store("more"))
			s.extism("output_set", block, 4)
			for range 5000 { // long enough for its address to be used again
				s.extism("free", s.store("junk"))
			}
		}},
		"a large block is logged and then output": {status: runtime.OK, output: "\x00", body: func(s script) {
			block := s.extism("alloc", 3<<19)
			s.extism("log_info", block)
			s.extism("output_set", block, 1)
		}},
		"a freed output stays in the budget": {status: runtime.OutOfMemory, body: func(s script) {
			block := s.extism("alloc", 3<<19)
			s.extism("free", block)
			s.extism("output_set", block, 0)
			s.extism("alloc", 3<<19)
		}},
		"logged blocks return to the budget": {status: runtime.OK, body: func(s script) {
			for range 30_000 {
				s.extism("log_info", s.extism("alloc", 200))
			}
		}},
		"an error fails a run that returns 0": {status: runtime.Failed, reason: "no luck", body: func(s script) {
			s.extism("error_set", s.store("no luck\x1b[2J\n"+strings.Repeat("é", 5000)))
		}},
		"an error can be taken back": {status: runtime.OK, body: func(s script) {
			s.extism("error_set", s.store("no luck"))
			s.extism("error_set", 0)
		}},
		"a load past a block": {status: runtime.Failed, reason: "outside", body: func(s script) { s.extism("load_u64", s.store("seven b")) }},
		"a huge output":       {status: runtime.Failed, reason: "outside", body: func(s script) { s.extism("output_set", s.store("a"), -1) }},
		"a huge block":        {status: runtime.OutOfMemory, body: func(s script) { s.extism("alloc", -1) }},
		"many small blocks": {status: runtime.OutOfMemory, body: func(s script) {
			for range 100_000 {
				s.extism("alloc", 1)
			}
		}},
		"a response over the budget": {status: runtime.OutOfMemory, body: func(s script) {
			s.extism("http_request", s.store(`{"url":"https://a.example.com"}`), 0)
		}},
		"a var over the quota": {status: runtime.Failed, reason: "limit of 1MiB", body: func(s script) {
			s.extism("var_set", s.store("k"), s.extism("alloc", hostapi.MaxStateSize))
		}},
		"a line break in a header": {status: runtime.Failed, reason: "line break", body: func(s script) {
			s.extism("http_request", s.store(`{"url":"https://a.example.com","headers":{"a":"b\nc: d"}}`), 0)
		}},
	} {
		var output strings.Builder
		h := n.host(sites...)
		h.Output, h.State = &output, stateOf(nil)
		result := runScript(t.Context(), t, h, runtime.Spec{Memory: 4 << 20, Timeout: time.Hour}, c.body)
		reason := fmt.Sprint(result.Err)
		if result.Status != c.status || !strings.Contains(reason, c.reason) || output.String() != c.output ||
			len(reason) > 1000 || strings.Contains(reason, "\x1b") {
			t.Errorf("%s: %s, %q, with the output %q", name, result.Status, reason, &output)
		}
	}
}

func TestExtismConfigVarsAndRequests(t *testing.T) {
	n := newNetwork(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, "%s %d %s", r.Method, r.ContentLength, body)
	})
	h := n.host(sites...)
	h.Config, h.State = []string{"a=first", "ab=other", "a=last"}, stateOf(values{"old": []byte("kept")})
	play(t, h, func(s script) {
		got := []string{
			s.load(s.extism("config_get", s.store("a"))),
			s.load(s.extism("config_get", s.store("A"))),
			s.load(s.extism("var_get", s.store("old"))),
			s.load(s.extism("http_request", s.store(`{"url":"http://a.example.com","method":"post"}`), s.store("hi"))),
			fmt.Sprint(s.extism("http_status_code")),
		}
		if strings.Join(got, "|") != "last||kept|POST 2 hi|201" {
			t.Errorf("got %q", got)
		}
		s.extism("var_set", s.store("old"), 0)
		s.extism("var_set", s.store("new"), s.store("v"))
	})
	if got := h.State.Changes(); !reflect.DeepEqual(got, values{"old": nil, "new": []byte("v")}) {
		t.Errorf("got %q", got)
	}
}

// The lengths and bytes are those that Extism's Go SDK and its kernel give.
func TestExtismFreesWhatExtismDoes(t *testing.T) {
	h := newNetwork(t, hello).host(sites...)
	h.State, h.Input = stateOf(nil), strings.NewReader("input")
	const text = `{"url":"http://a.example.com"}`
	play(t, h, func(s script) {
		for name, c := range map[string]struct {
			blocks int
			frees  bool
		}{
			"free": {1, true}, "log_warn": {1, true}, "var_get": {1, true}, "var_set": {2, true}, "http_request": {2, true},
			"config_get": {1, false}, "error_set": {1, false},
		} {
			blocks := []any{s.store(text), s.store(text)}[:c.blocks]
			s.extism(name, blocks...)
			next := s.store(strings.ToUpper(text))
			for _, block := range blocks {
				if freed := s.extism("length", block) == 0; freed != c.frees || s.extism("load_u8", block.(int)+2) != 'u' {
					t.Errorf("%s: freed is %v, or the block has lost its bytes", name, freed)
				}
				s.extism("free", block)
			}
			if s.load(next) != strings.ToUpper(text) {
				t.Errorf("%s: a second free took another block", name)
			}
		}
		s.extism("error_set", 0)
		if s.extism("free", s.extism("input_offset")); s.extism("input_length") != 0 {
			t.Error("the input has a length once it is freed")
		}
	})
}

func TestExtismInputThatNeverEndsTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		input, writer := io.Pipe()
		defer writer.Close()
		result := runScript(t.Context(), t, &hostapi.Host{Input: input}, runtime.Spec{}, func(s script) { s.extism("input_length") })
		if result.Status != runtime.Timeout {
			t.Errorf("%s: %v", result.Status, result.Err)
		}
	})
}
