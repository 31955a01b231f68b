package release_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasched/wasched/internal/release"
	"github.com/wasched/wasched/runtime"
)

func TestCheckDir(t *testing.T) {
	t.Chdir(t.TempDir())
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, dir := range []string{"etc", "real", "plugins/sub", "builds", "var/cache/deep", "data", "states", "links"} {
		must(os.MkdirAll(dir, 0o777))
	}
	must(os.WriteFile("real/jobs.toml", nil, 0o666))
	for link, target := range map[string]string{
		"etc/jobs.toml": "../real/jobs.toml", "plugins/a.wasm": "../builds", "alias": "states", "links/state": "../states",
	} {
		must(os.Symlink(filepath.FromSlash(target), link))
	}
	p := release.Project{Config: "etc/jobs.toml", Plugins: "plugins", State: "links/state/not-yet", Cache: "var/cache"}
	for dir, want := range map[string][2]string{ // read-only, and writable
		"data":           {},
		"nowhere":        {"there is no folder", "there is no folder"},
		"real/jobs.toml": {"not a folder", "not a folder"},
		".":              {"state folder", "state folder"},
		"states":         {"state folder", "state folder"},
		"alias":          {"state folder", "state folder"},
		"links":          {"state folder", "state folder"},
		"etc":            {"", "change the file"},
		"real":           {"", "change the file"},
		"plugins/sub":    {"", "change the plugins"},
		"builds":         {"", "change the plugin"},
		"var":            {"", "compiled code"},
		"var/cache/deep": {"", "compiled code"},
	} {
		for i, want := range want {
			err := p.CheckDir(runtime.Mount{Host: dir, Writable: i == 1})
			if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("%s, writable %v: got %v, want %q", dir, i == 1, err, want)
			}
		}
	}
}
