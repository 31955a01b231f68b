package sqlite

import (
	"path/filepath"
	"testing"
)

const fixturePath = "testdata/format1.db"

func fixtureCopy(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	copyFile(t, fixturePath, filepath.Join(dir, databaseName))
	return dir
}
