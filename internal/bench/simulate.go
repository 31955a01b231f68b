package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"strings"
	"syscall"
	"time"

	"github.com/wasched/wasched/spell"
)

// simulate times the real command on a year of hourly jobs, and compares its
// peak memory with that for a month.
func simulate(ctx context.Context, l *lab) ([]row, error) {
	const (
		jobs   = 1000
		target = 10 * time.Second
		growth = 1.25 // the collector's timing moves a peak by less than this
	)
	program, config := filepath.Join(l.dir, "wasched"), filepath.Join(l.dir, "hourly.toml")
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", program, "./cmd/wasched")
	build.Dir = "../.."
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", build, err, output)
	}
	var file strings.Builder
	file.WriteString("timezone = \"Europe/Berlin\"\n")
	for i := range jobs {
		fmt.Fprintf(&file, "[jobs.job-%d]\nschedule = \"%d * * * *\"\n", i, i%60)
	}
	if err := os.WriteFile(config, []byte(file.String()), 0o666); err != nil {
		return nil, err
	}

	measure := func(length, runs string) (took time.Duration, peak int64, err error) {
		cmd := exec.CommandContext(ctx, program, "simulate", "--config", config, "--from", "2027-01-01", "--for", length)
		cmd.Stderr = os.Stderr
		start := time.Now()
		output, err := cmd.Output()
		if took = time.Since(start); err != nil {
			return 0, 0, fmt.Errorf("%s: %w", cmd, err)
		}
		if !strings.Contains(string(output), " "+runs+" ok") {
			return 0, 0, fmt.Errorf("%s does not report %s runs", cmd, runs)
		}
		if peak = cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss; goruntime.GOOS != "darwin" {
			peak <<= 10
		}
		return took, peak, nil
	}
	_, month, err := measure("30d", "720,000")
	if err != nil {
		return nil, err
	}
	took, year, err := measure("365d", "8,760,000")
	if err != nil {
		return nil, err
	}
	ratio := float64(year) / float64(month)
	return []row{{
		work: "simulate a year of 1,000 hourly jobs", ours: spell.Roughly(took),
		target: "under " + spell.Roughly(target), met: took < target,
	}, {
		work: "its peak memory", ours: spell.FormatSize(year), peer: spell.FormatSize(month) + ", for a month",
		ratio: fmt.Sprintf("%.2fx the memory", ratio), target: fmt.Sprintf("at most %gx", growth), met: ratio <= growth,
	}}, nil
}
