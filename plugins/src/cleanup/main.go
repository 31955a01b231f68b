// Cleanup deletes old files from a folder and those below it. It needs no SDK, and whatever
// its arguments say, it can delete only where the job's `dirs` grant has :rw.
//
//	cleanup -days 30 [-match '*.log'] [-dry-run] FOLDER
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

func main() {
	if err := run(os.Args[1:], time.Now(), os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string, now time.Time, out io.Writer) error {
	flags := flag.NewFlagSet("cleanup", flag.ContinueOnError)
	days := flags.Uint("days", 0, "delete files last changed more than this many days ago")
	match := flags.String("match", "*", "only those whose names match this pattern")
	dryRun := flags.Bool("dry-run", false, "list them, and delete nothing")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *days < 1 || *days > 36500 || flags.NArg() != 1 {
		return errors.New("give -days, from 1 to 36500, and then one folder")
	}
	if _, err := filepath.Match(*match, ""); err != nil {
		return fmt.Errorf("-match %q: %w", *match, err)
	}
	verb, remove := "deleted", os.Remove
	if *dryRun {
		verb, remove = "would delete", func(string) error { return nil }
	}

	cutoff := now.AddDate(0, 0, -int(*days))
	var files, size int64
	visit := func(path string, entry fs.DirEntry) error {
		if matches, _ := filepath.Match(*match, entry.Name()); !matches || !entry.Type().IsRegular() {
			return nil
		}
		info, err := entry.Info()
		if err != nil || !info.ModTime().Before(cutoff) {
			return err
		}
		if err := remove(path); err != nil {
			return err
		}
		fmt.Fprintln(out, verb, path)
		files, size = files+1, size+info.Size()
		return nil
	}

	// One file that cannot be deleted fails the run, but does not keep the others.
	var failures []error
	err := filepath.WalkDir(flags.Arg(0), func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			err = visit(path, entry)
		}
		if err != nil {
			failures = append(failures, err)
		}
		return nil
	})
	fmt.Fprintf(out, "%s %d files, %d bytes\n", verb, files, size)
	return errors.Join(append(failures, err)...)
}
