//go:build linux || darwin

package release

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

// `cp -p` of a reproducible build can leave the size, the time and the inode as they were.
func TestLookSeesARewriteThatKeepsTheTime(t *testing.T) {
	path, then := filepath.Join(t.TempDir(), "file"), time.Unix(1e9, 0)
	rewrite := func(text string) {
		write(t, path, text)
		must(t, os.Chtimes(path, then, then))
	}
	rewrite("one")
	before := lookAt(path)
	for start := time.Now(); lookAt(path).equal(before); rewrite("two") { // until the file's clock ticks
		if time.Since(start) > limit {
			t.Fatal("the change was missed")
		}
	}
}
