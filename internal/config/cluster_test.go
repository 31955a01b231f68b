package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestAClusterHasNoLocalZone(t *testing.T) {
	for _, keys := range []string{
		"schedule = '@daily'\ntimezone = 'local'", "schedule = 'TZ=Local 0 9 * * *'",
		"schedule = '2030-01-01 09:00 Local'", "schedule = '@daily'\nstarts = '2030-01-01 09:00 Local'",
	} {
		data := []byte("[jobs.a]\n" + keys)
		if _, err := Parse("schedules.toml", data, nil); err != nil {
			t.Errorf("%q on one machine: %v", keys, err)
		}
		if _, err := ParseIn("schedules.toml", data, time.UTC); err == nil || !strings.Contains(err.Error(), "another zone on each node") {
			t.Errorf("%q in a cluster: %v", keys, err)
		}
	}
}

func TestExposuresHasEveryFolderThatIsHere(t *testing.T) {
	dir := t.TempDir()
	for _, folder := range []string{"data/keys", "public"} {
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	file, err := ParseIn(filepath.Join(dir, "schedules.toml"), []byte(`[jobs]
a = { schedule = "manual", dirs = ["data:/a", "data/keys:/b", "public:/c", "elsewhere:/d"] }
b = { schedule = "manual", secrets.KEY.file = "data/keys/key" }
`), time.UTC)
	if err != nil {
		t.Fatal(err)
	}
	found := file.Exposures()
	for folder, want := range map[string]bool{"data": true, "data/keys": true, "public": false} {
		if err, here := found[filepath.Join(dir, folder)]; !here || (err != nil) != want {
			t.Errorf("%s: here %v, with %v", folder, here, err)
		}
	}
	if len(found) != 3 {
		t.Errorf("the folders are %v", found)
	}
}
