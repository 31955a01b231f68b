package scaffold_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/scaffold"
)

func TestInitKeepsWhatIsThere(t *testing.T) {
	dir := t.TempDir()
	ignore := filepath.Join(dir, ".gitignore")
	if err := os.WriteFile(ignore, []byte("mine\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	written, err := scaffold.Init(dir)
	want := []string{filepath.Join(dir, "plugins", "hello.wasm"), filepath.Join(dir, "schedules.toml")}
	if err != nil || !slices.Equal(written, want) {
		t.Errorf("got %q and %v, want %q", written, err, want)
	}
	if text, _ := os.ReadFile(ignore); string(text) != "mine\n" {
		t.Errorf(".gitignore became %q", text)
	}
	if written, err := scaffold.Init(dir); err == nil || written != nil {
		t.Errorf("a second time: got %q and %v, want a refusal", written, err)
	}
}

func TestEntryCanBePastedIntoTheFile(t *testing.T) {
	const text = "[jobs.taken]\nschedule = \"manual\"\nplugin = \"other\"\n"
	file, err := config.Parse("schedules.toml", []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	for plugin, name := range map[string]string{
		"report.wasm":       "report",
		"taken.wasm":        "taken-2",
		"report.v2.wasm":    "report-v2",
		`my "report".wasm`:  "my--report-",
		"größe.wasm":        "größe",
		"SHOUT.WASM":        "SHOUT",
		"report.wasm.wasm":  "report-wasm",
		"2027_numbers.wasm": "2027_numbers",
	} {
		entry := scaffold.Entry(plugin, file)
		pasted, err := config.Parse("schedules.toml", []byte(text+entry), nil)
		if err != nil {
			t.Errorf("%s: %v", entry, err)
		} else if job := pasted.Find(name); job == nil || job.Plugin != plugin {
			t.Errorf("%s\ndoes not run %s as the job %s", entry, plugin, name)
		}
	}
}
