package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/spell"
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
		var output strings.Builder
		cmd.Stdout, cmd.Stderr = &output, os.Stderr
		start := time.Now()
		if err := cmd.Start(); err != nil {
			return 0, 0, err
		}
		// Sampled, because Linux counts this program's own memory into a child's rusage.
		sampled := make(chan int64)
		go func() {
			var most int64
			for u, err := usageOf(cmd.Process.Pid); err == nil; u, err = usageOf(cmd.Process.Pid) {
				most = max(most, u.resident)
				time.Sleep(10 * time.Millisecond)
			}
			sampled <- most
		}()
		err = cmd.Wait()
		if took, peak = time.Since(start), <-sampled; err != nil {
			return 0, 0, fmt.Errorf("%s: %w", cmd, err)
		}
		if !strings.Contains(output.String(), " "+runs+" ok") {
			return 0, 0, fmt.Errorf("%s does not report %s runs", cmd, runs)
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
		work: "its peak memory", ours: megabytes(year), peer: megabytes(month) + ", for a month",
		ratio: fmt.Sprintf("%.2fx the memory", ratio), target: fmt.Sprintf("at most %gx", growth), met: ratio <= growth,
	}}, nil
}
