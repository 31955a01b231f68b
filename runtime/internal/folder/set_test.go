package folder

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheWayToAFolderStaysInItsBase(t *testing.T) {
	base := t.TempDir()
	if err := os.Mkdir(filepath.Join(base, "real"), 0o777); err != nil {
		t.Fatal(err)
	}
	var set Set
	defer set.Close()
	for name, target := range map[string]string{"within": "real", "up": "..", "absolute": t.TempDir()} {
		if err := os.Symlink(target, filepath.Join(base, name)); err != nil {
			t.Fatal(err)
		}
		if _, err := set.Mount(base, name, false); (err == nil) != (name == "within") {
			t.Errorf("a link to %s: %v", target, err)
		}
	}
}
