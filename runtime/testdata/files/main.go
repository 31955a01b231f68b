// Command files does what ordinary programs do with folders. It reads /in and writes /out.
package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func main() {
	check(filepath.WalkDir("/in/tree", func(path string, entry fs.DirEntry, err error) error {
		check(err)
		fmt.Println(path, entry.Type())
		return nil
	}))
	fmt.Println(len(must(os.ReadDir("/in/many"))), "entries")

	check(os.MkdirAll("/out/a/b", 0o700))
	f := must(os.Create("/out/a/b/draft"))
	must(f.Write(must(os.ReadFile("/in/tree/link"))))
	must(f.WriteAt([]byte("J"), 0))
	check(f.Truncate(4))
	check(f.Sync())
	check(f.Close())
	check(os.Rename("/out/a/b/draft", "/out/a/report"))

	f = must(os.OpenFile("/out/a/report", os.O_WRONLY|os.O_APPEND, 0))
	must(f.WriteString("y"))
	check(f.Close())
	check(os.Chtimes("/out/a/report", time.Time{}, time.Unix(1e9, 0)))
	check(must(os.Open("/out/a")).Sync())

	check(os.WriteFile("/out/large", must(os.ReadFile("/in/large")), 0o600))
	check(os.CopyFS("/out/old/copy", os.DirFS("/in/many")))
	check(os.RemoveAll("/out/old"))

	// Go takes each folder that it was given for the start of any path that begins with those letters.
	for _, path := range []string{"/outside", "/tmp.txt", "/dev.log"} {
		fmt.Println(os.WriteFile(path, nil, 0o600))
	}
	fmt.Println(os.Rename("/out/large", "/in/moved"))
	fmt.Println(os.Remove("/in/large"))
	fmt.Println(os.Remove("/out/a"))
}
