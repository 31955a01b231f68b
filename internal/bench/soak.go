package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/spell"
)

// soakFile asks for 5,000 runs a second, a tenth of which fail, and for timeouts. Each
// version changes every job, and lets one of ten others take its turn in the file.
func soakFile(version int) string {
	var file strings.Builder
	fmt.Fprintf(&file, "[defaults]\nenv = { VERSION = %d }\n", version)
	fmt.Fprintf(&file, "[jobs.spinner-%d]\nschedule = \"every 100ms\"\nplugin = \"spin.c\"\ntimeout = \"5ms\"\nkeep = 10\n", version%10)
	for i := range 50 {
		plugin := "hello.c"
		if i%10 == 0 {
			plugin = "fail.c"
		}
		fmt.Fprintf(&file, "[jobs.%s]\nschedule = \"every 10ms\"\nplugin = %q\n", jobName(i), plugin)
	}
	return file.String()
}

// soak looks for leaks, for 15 minutes or as long as $SOAK says. It compares the last
// quarter of that time with the second, by when caches and histories are full.
func soak(ctx context.Context, l *lab) ([]row, error) {
	const (
		every  = 2 * time.Second
		growth = 1.1
	)
	length, err := spell.Duration(cmp.Or(os.Getenv("SOAK"), "15m"))
	if err != nil || length < 10*every {
		return nil, cmp.Or(err, fmt.Errorf("SOAK must be at least %v", 10*every))
	}
	dir, err := l.project(ctx, soakFile(0), "hello.c", "fail.c", "spin.c")
	if err != nil {
		return nil, err
	}
	var (
		resident, files, database []int64
		runs, failures, reloads   int
	)
	err = l.withDaemon(ctx, dir, func(p *process) error {
		for version, began := 1, time.Now(); time.Since(began) < length; version++ {
			text := soakFile(version)
			if version%7 == 0 {
				text += "a broken line"
			}
			if err := save(dir, text); err != nil {
				return err
			}
			log, err := p.observe(time.Until(began.Add(time.Duration(version) * every)))
			if err != nil {
				return err
			}
			count := func(text string) int { return bytes.Count(log, []byte(text)) }
			failed := count(`"status":"failed"`) + count(`"status":"timeout"`)
			runs, failures, reloads = runs+failed+count(`"status":"ok"`), failures+failed, reloads+count(`"event":"reload"`)
			u, err := p.usage()
			if err != nil {
				return err
			}
			size, err := folderSize(filepath.Join(dir, ".wasched"))
			if err != nil {
				return err
			}
			resident, files, database = append(resident, u.resident), append(files, u.files), append(database, size)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	rows := []row{{
		work: fmt.Sprintf("soak for %s, asked for 5,000 runs/s", spell.FormatDuration(length)),
		ours: fmt.Sprintf("%.0f/s, with %s and %s", float64(runs)/(float64(len(files))*every.Seconds()), spell.Count(failures, "failure"), spell.Count(reloads, "reload")),
	}}
	level := func(what string, samples []int64, show func(int64) string) {
		quarter := len(samples) / 4
		early, late := median(slices.Clone(samples[quarter:2*quarter])), median(slices.Clone(samples[len(samples)-quarter:]))
		ratio := float64(late) / float64(early)
		rows = append(rows, row{
			work: "its " + what + " in the last quarter", ours: show(late), peer: show(early) + ", in the second",
			ratio: fmt.Sprintf("%.2fx", ratio), target: fmt.Sprintf("at most %gx", growth), met: ratio <= growth,
		})
	}
	level("resident memory", resident, megabytes)
	level("open files", files, func(n int64) string { return fmt.Sprint(n) })
	level("database", database, megabytes)
	return rows, nil
}

func folderSize(dir string) (size int64, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return 0, err
		}
		size += info.Size()
	}
	return size, err
}
