package sdk_test

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/wasched/wasched/sdk"
)

func TestFilesHasAllButTheTests(t *testing.T) {
	err := fs.WalkDir(os.DirFS("."), "go", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		_, missing := fs.Stat(sdk.Files, path)
		if embedded, isTest := missing == nil, strings.HasSuffix(path, "_test.go"); embedded == isTest {
			t.Errorf("%s: embedded is %v", path, embedded)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
