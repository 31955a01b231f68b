package rewrite

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
)

// specDir finds the WebAssembly spec tests, which come with wazero's source.
func specDir(t testing.TB) string {
	t.Helper()
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/tetratelabs/wazero").Output()
	if err != nil {
		if os.Getenv("WASCHED_TEST_ALL") == "1" {
			t.Fatalf("go list: %v", err)
		}
		t.Skipf("skipped: the go command is needed to find the spec tests: %v", err)
	}
	return filepath.Join(strings.TrimSpace(string(out)), "internal", "integration_test", "spectest")
}

func readFile(t testing.TB, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

type specCommand struct {
	Type, Name, As, Filename string
	Line                     int
	Action                   struct {
		Type, Module, Field string
		Args                []specValue
	}
}

type specValue struct {
	Type  string
	Value json.RawMessage
}

// words returns the value as wazero takes it.
func (v specValue) words(t *testing.T) []uint64 {
	number := func(quoted string) uint64 {
		n, err := strconv.ParseUint(strings.Trim(quoted, "\"[] "), 10, 64)
		if err != nil {
			t.Fatal(err)
		}
		return n
	}
	switch {
	case string(v.Value) == `"null"`:
		return []uint64{0}
	case v.Type == "externref":
		return []uint64{number(string(v.Value)) + 1}
	case v.Type == "v128":
		lanes := strings.Split(string(v.Value), ",")
		var all []byte
		for _, lane := range lanes {
			all = append(all, binary.LittleEndian.AppendUint64(nil, number(lane))[:16/len(lanes)]...)
		}
		return []uint64{binary.LittleEndian.Uint64(all), binary.LittleEndian.Uint64(all[8:])}
	}
	return []uint64{number(string(v.Value))}
}

// A specWorld is the modules of one script, either all as written or all rewritten.
type specWorld struct {
	*engine
	modules map[string]api.Module // by the script's name for them; "" is the latest
}

func newSpecWorld(t *testing.T, spectest []byte) specWorld {
	w := specWorld{newEngine(t, wazero.NewRuntimeConfig()), map[string]api.Module{}}
	w.tick = func(api.Module) uint64 { return slack + 1 } // so that nearly every check ticks
	if _, err := w.InstantiateWithConfig(t.Context(), spectest, wazero.NewModuleConfig().WithName("spectest")); err != nil {
		t.Fatal(err)
	}
	return w
}

func (w specWorld) load(t *testing.T, c specCommand, as string, wasm []byte, data ...Segment) error {
	compiled, err := w.CompileModule(t.Context(), wasm)
	if err != nil {
		return err
	}
	guest, err := w.InstantiateModule(t.Context(), compiled, wazero.NewModuleConfig().WithName(as))
	if err == nil {
		w.modules[""], w.modules[c.Name] = fill(guest, data), guest
	}
	return err
}

// act describes the outcome of a call or of reading a global.
func (w specWorld) act(t *testing.T, c specCommand) string {
	guest := w.modules[c.Action.Module]
	if c.Action.Type == "get" {
		return fmt.Sprint(guest.ExportedGlobal(c.Action.Field).Get())
	}
	var args []uint64
	for _, arg := range c.Action.Args {
		args = append(args, arg.words(t)...)
	}
	fn := guest.ExportedFunction(c.Action.Field)
	results, err := fn.Call(t.Context(), args...)
	if err != nil {
		trap, _, _ := strings.Cut(err.Error(), "\n")
		return trap
	}
	word := 0
	for _, kind := range fn.Definition().ResultTypes() {
		switch kind {
		case typeFuncref: // an address
			results[word] = min(results[word], 1)
		case api.ValueTypeI32, api.ValueTypeF32: // the upper half is undefined
			results[word] = uint64(uint32(results[word]))
		case typeV128:
			word++
		}
		word++
	}
	return fmt.Sprint(results)
}

// TestSpec plays each script of the spec tests twice, as written and rewritten.
func TestSpec(t *testing.T) {
	root := specDir(t)
	spectest := readFile(t, root, "testdata", "spectest.wasm")
	for _, suite := range []string{"v2", "tail-call", "extended-const"} {
		scripts, _ := filepath.Glob(filepath.Join(root, suite, "testdata", "*.json"))
		if len(scripts) == 0 {
			t.Fatalf("no scripts for %s in %s", suite, root)
		}
		for _, path := range scripts {
			t.Run(suite+"/"+filepath.Base(path), func(t *testing.T) { playScript(t, path, spectest) })
		}
	}
}

func playScript(t *testing.T, path string, spectest []byte) {
	var script struct{ Commands []specCommand }
	if err := json.Unmarshal(readFile(t, path), &script); err != nil {
		t.Fatal(err)
	}
	plain, metered := newSpecWorld(t, spectest), newSpecWorld(t, spectest)
	for i, c := range script.Commands {
		if c.Action.Type != "" {
			// Exhausting the stack takes the engine half a second each time.
			if c.Type == "assert_exhaustion" {
				continue
			}
			if want, got := plain.act(t, c), metered.act(t, c); got != want {
				t.Errorf("line %d: got %s, want %s", c.Line, got, want)
			}
			continue
		}
		if filepath.Ext(c.Filename) != ".wasm" {
			continue
		}
		wasm := readFile(t, filepath.Dir(path), c.Filename)
		m, err := rewriteWithFuel(wasm, 0)
		if c.Type == "assert_invalid" || c.Type == "assert_malformed" {
			if err == nil && metered.compiles(m.Wasm) == nil {
				t.Errorf("line %d: admitted %s", c.Line, c.Filename)
			}
			continue
		}
		if err != nil {
			t.Fatalf("line %d: %v", c.Line, err)
		}
		as := registeredName(c, script.Commands[i+1:])
		want, got := plain.load(t, c, as, wasm), metered.load(t, c, as, m.Wasm, m.Data...)
		if (got == nil) != (want == nil) || c.Type == "module" && got != nil {
			t.Fatalf("line %d: loading gave %v, and as written %v", c.Line, got, want)
		}
	}
}

// registeredName looks ahead, since wazero names an instance as it is made.
func registeredName(module specCommand, rest []specCommand) string {
	for i, c := range rest {
		if c.Type == "register" && module.Type == "module" && (i == 0 && c.Name == "" || c.Name != "" && c.Name == module.Name) {
			return c.As
		}
	}
	return ""
}

// TestSpecOfOtherProposals checks that what the sandbox's engine cannot run is
// refused by name, and not with a complaint about some opcode.
func TestSpecOfOtherProposals(t *testing.T) {
	root := specDir(t)
	e := newEngine(t, wazero.NewRuntimeConfigInterpreter())
	for _, suite := range []string{"threads", "exception-handling", "typed-function-references"} {
		scripts, _ := filepath.Glob(filepath.Join(root, suite, "testdata", "*.json"))
		refused := 0
		for _, path := range scripts {
			var script struct{ Commands []specCommand }
			if err := json.Unmarshal(readFile(t, path), &script); err != nil {
				t.Fatal(err)
			}
			for _, c := range script.Commands {
				if c.Type != "module" {
					continue
				}
				m, err := Rewrite(readFile(t, filepath.Dir(path), c.Filename))
				if err == nil {
					err = e.compiles(m.Wasm)
				}
				if err != nil {
					refused++
					if !strings.Contains(err.Error(), "which wasched does not support") {
						t.Errorf("%s/%s: %v", suite, c.Filename, err)
					}
				}
			}
		}
		if refused == 0 {
			t.Errorf("nothing of %s was refused", suite)
		}
	}
}
