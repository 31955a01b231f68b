package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	supercronicModule = "github.com/aptible/supercronic@v0.2.48"

	// By the end of the warm-up, each job has as many records as it keeps, so
	// the window pays for deleting them too.
	warmUp = 5 * time.Second
	window = 7 * time.Second
)

// A service is a whole scheduler, as a process whose standard output goes to a file.
type service struct {
	// command sets up jobs in dir that ask for so many runs a second.
	command func(dir string, offered int) (*exec.Cmd, error)
	// success is in the output once for each run that went well.
	success string
}

// durable measures the runs a second that the real daemon sustains, each claimed and
// recorded on disk. The disk is that of $TMPDIR, which must not be in memory.
func durable(ctx context.Context, l *lab) ([]row, error) {
	for _, args := range [][]string{{"-C", "../..", "install", "-buildvcs=false", "./cmd/wasched"}, {"install", supercronicModule}} {
		cmd := exec.CommandContext(ctx, "go", args...)
		cmd.Env = append(os.Environ(), "GOBIN="+l.dir)
		if output, err := cmd.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%s: %w\n%s", cmd, err, output)
		}
	}
	var rows []row
	for _, c := range []struct {
		name         string
		guest        guest
		offered      int     // wasched's first load
		least, times float64 // the targets: runs a second, and against the peer
	}{
		{"C hello", "hello.c", 22_500, 10_000, 30},
		{"Go hello", "hello", 1500, 0, 4},
	} {
		plugin, err := l.build(ctx, c.guest, true)
		if err != nil {
			return nil, err
		}
		program, err := l.build(ctx, c.guest, false)
		if err != nil {
			return nil, err
		}
		ours, err := l.bestRate(l.daemon(ctx, plugin), c.offered)
		if err != nil {
			return nil, fmt.Errorf("%s, wasched: %w", c.name, err)
		}
		theirs, err := l.bestRate(l.supercronic(ctx, program), 600)
		if err != nil {
			return nil, fmt.Errorf("%s, supercronic: %w", c.name, err)
		}
		r := row{work: "durable runs of " + c.name + ", sustained", ours: fmt.Sprintf("%.0f/s", ours)}
		if c.least > 0 {
			r.target, r.met = fmt.Sprintf("at least %.0f/s", c.least), ours >= c.least
			rows = append(rows, r)
		}
		r.peer, r.ratio = fmt.Sprintf("%.0f/s, supercronic with a native build", theirs), fmt.Sprintf("%.1fx as many", ours/theirs)
		r.target, r.met = fmt.Sprintf("at least %gx", c.times), ours >= c.times*theirs
		r.lost = ours < theirs
		rows = append(rows, r)
	}
	return rows, nil
}

// daemon is wasched with every default. It logs a record only once that is on disk.
func (l *lab) daemon(ctx context.Context, plugin string) service {
	return service{success: `"status":"ok"`, command: func(dir string, offered int) (*exec.Cmd, error) {
		var file bytes.Buffer
		for i := range offered / 100 {
			fmt.Fprintf(&file, "[jobs.job-%d]\nschedule = \"every 10ms\"\nplugin = %q\n", i, filepath.Base(plugin))
		}
		path := filepath.Join(dir, "schedules.toml")
		cmd := exec.CommandContext(ctx, filepath.Join(l.dir, "wasched"), "run", "--log-format", "json",
			"--config", path, "--plugins", filepath.Dir(plugin), "--state", filepath.Join(dir, "state"))
		cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+filepath.Join(l.dir, "cache"))
		return cmd, os.WriteFile(path, file.Bytes(), 0o666)
	}}
}

// supercronic is spared all that it can be: its own log, the pipes for a job's
// output, and the shell's second fork. Its shortest interval is a second.
func (l *lab) supercronic(ctx context.Context, program string) service {
	return service{success: "\n", command: func(dir string, offered int) (*exec.Cmd, error) {
		path := filepath.Join(dir, "crontab")
		cmd := exec.CommandContext(ctx, filepath.Join(l.dir, "supercronic"), "-quiet", "-passthrough-logs", "-no-reap", path)
		return cmd, os.WriteFile(path, []byte(strings.Repeat("* * * * * * * exec '"+program+"'\n", offered)), 0o666)
	}}
}

// bestRate raises the load until that brings no more runs, and then tries between the steps
// on either side of the best. Too much of it costs either scheduler something, so each is
// given the load that suits it.
func (l *lab) bestRate(s service, offered int) (best float64, err error) {
	peak := offered
	try := func(offered int) (gained bool) {
		rate, failure := l.rate(s, offered)
		gained, err = rate >= 1.05*best, errors.Join(err, failure)
		if rate > best {
			best, peak = rate, offered
		}
		return gained && err == nil
	}
	for try(offered) {
		offered += offered / 2
	}
	for _, between := range []int{peak * 5 / 6, peak * 9 / 8, peak * 5 / 4} {
		try(between)
	}
	return best, err
}

// rate counts the successes a second that s writes during the window.
func (l *lab) rate(s service, offered int) (float64, error) {
	dir, err := os.MkdirTemp(l.dir, "")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	cmd, err := s.command(dir, offered)
	if err != nil {
		return 0, err
	}
	log, err := os.OpenFile(filepath.Join(dir, "log"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return 0, err
	}
	defer log.Close()
	cmd.Stdout = log
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	output, took, err := watch(log)
	if err := errors.Join(err, cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); err != nil {
		return 0, fmt.Errorf("%s: %w", cmd, err)
	}
	runs := bytes.Count(output, []byte(s.success))
	switch {
	case runs == 0:
		return 0, fmt.Errorf("no run went well:\n%.1000s", output)
	case bytes.Contains(output, []byte(`"event":"dropped"`)):
		return 0, errors.New("the log dropped lines, so its count is too low")
	}
	return float64(runs) / took.Seconds(), nil
}

// watch returns what is added to log during the window, and how long that really was.
// The warm-up counts from the first output, which is after any compiling.
func watch(log *os.File) (output []byte, took time.Duration, err error) {
	size := func() int64 {
		info, statErr := log.Stat()
		if err = errors.Join(err, statErr); err != nil {
			return 0
		}
		return info.Size()
	}
	for deadline := time.Now().Add(time.Minute); size() == 0; time.Sleep(10 * time.Millisecond) {
		if err != nil || time.Now().After(deadline) {
			return nil, 0, errors.Join(err, errors.New("it printed nothing"))
		}
	}
	time.Sleep(warmUp)
	from, began := size(), time.Now()
	time.Sleep(window)
	to, took := size(), time.Since(began)
	if err != nil {
		return nil, 0, err
	}
	output = make([]byte, to-from)
	_, err = log.ReadAt(output, from)
	return output, took, err
}
