package release_test

import (
	"path/filepath"
	"testing"

	"github.com/wasched/wasched/internal/release"
)

func TestDefaultsStartAtTheFilesFolder(t *testing.T) {
	for given, want := range map[[3]string][3]string{
		{}:                          {"schedules.toml", "plugins", ".wasched"},
		{"etc/jobs.toml"}:           {"etc/jobs.toml", "etc/plugins", "etc/.wasched"},
		{"etc/jobs.toml", "p", "s"}: {"etc/jobs.toml", "p", "s"},
	} {
		p := release.Locate(given[0], given[1], given[2])
		if got := [3]string{filepath.ToSlash(p.Config), filepath.ToSlash(p.Plugins), filepath.ToSlash(p.State)}; got != want {
			t.Errorf("%q: got %q, want %q", given, got, want)
		}
	}
}
