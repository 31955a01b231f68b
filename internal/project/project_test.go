package project_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/project"
)

func TestDefaultsStartAtTheFilesFolder(t *testing.T) {
	for given, want := range map[[3]string][3]string{
		{}:                          {"schedules.toml", "plugins", ".wasched"},
		{"etc/jobs.toml"}:           {"etc/jobs.toml", "etc/plugins", "etc/.wasched"},
		{"etc/jobs.toml", "p", "s"}: {"etc/jobs.toml", "p", "s"},
	} {
		p := project.Locate(given[0], given[1], given[2])
		if got := [3]string{filepath.ToSlash(p.Config), filepath.ToSlash(p.Plugins), filepath.ToSlash(p.State)}; got != want {
			t.Errorf("%q: got %q, want %q", given, got, want)
		}
	}
}

func TestADisabledJobNamesItsPluginButDoesNotNeedIt(t *testing.T) {
	file, err := config.Parse("schedules.toml", []byte(`[jobs]
c = { schedule = "manual" }
b = { schedule = "manual", enabled = false }
a = { schedule = "manual" }
twin = { schedule = "manual", plugin = "c" }
`))
	if err != nil {
		t.Fatal(err)
	}
	needed, named := project.PluginNames(file)
	if !slices.Equal(needed, []string{"a.wasm", "c.wasm"}) || !slices.Equal(named, []string{"a.wasm", "b.wasm", "c.wasm"}) {
		t.Errorf("needed %q, named %q", needed, named)
	}
}
