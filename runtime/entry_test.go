package runtime

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// loadGo builds the Go program in a folder of testdata.
func loadGo(t *testing.T, name string, flags ...string) *Plugin {
	t.Helper()
	built := filepath.Join(t.TempDir(), name+".wasm")
	args := append([]string{"build", "-buildvcs=false", "-o", built}, flags...)
	build := exec.CommandContext(t.Context(), "go", append(args, "./testdata/"+name)...)
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "GOFLAGS=", "CGO_ENABLED=0")
	if said, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	wasm, err := os.ReadFile(built)
	must(t, err)
	p, err := newRuntime(t, Options{}).Load(t.Context(), wasm)
	must(t, err)
	return p
}

func TestAGoModuleWithExportsIsToldWhatItLacks(t *testing.T) {
	library, command := loadGo(t, "exports", "-buildmode=c-shared"), loadGo(t, "exports", "-ldflags=-s -w -buildid=")
	for _, c := range []struct {
		plugin               *Plugin
		entry, error, prints string
	}{
		{plugin: library, entry: "greet", prints: "greet\n"},
		{plugin: library, error: `exports no "_start" function: set entry = "greet"`},
		{plugin: command, entry: "greet", error: `"greet" cannot be called: build it with -buildmode=c-shared`},
		{plugin: command, error: `-buildmode=c-shared and set entry = "greet"; to run its main, set entry = "_start"`},
		{plugin: command, entry: "_start", prints: "main\n"},
	} {
		var said strings.Builder
		result := c.plugin.Run(t.Context(), Spec{Entry: c.entry, Stderr: &said, Timeout: ample})
		if c.error == "" {
			must(t, result.Err)
		} else {
			wantError(t, c.plugin.CheckEntry(c.entry), c.error)
			wantResult(t, result, Failed, c.error)
		}
		if said.String() != c.prints {
			t.Errorf("entry %q printed %q, want %q", c.entry, &said, c.prints)
		}
	}
}
