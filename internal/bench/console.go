package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/internal/sqlite"
	"github.com/wasched/wasched/scheduler/journal"
)

const (
	consoleJobs    = 10_000
	consoleRecords = 1_000_000
	consolePeriod  = 10 * time.Minute
	consoleAsks    = 40
	consoleTarget  = 100 * time.Millisecond
)

// console times the pages of the real daemon, while its jobs run.
func console(ctx context.Context, l *lab) (rows []row, err error) {
	program, dir := filepath.Join(l.dir, "wasched"), filepath.Join(l.dir, "console")
	if output, err := exec.CommandContext(ctx, "go", "-C", "../..", "build", "-buildvcs=false", "-o", program, "./cmd/wasched").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building wasched: %w\n%s", err, output)
	}
	plugin, err := l.build(ctx, "hello.c", true)
	if err != nil {
		return nil, err
	}
	if err := fillProject(ctx, dir, filepath.Base(plugin)); err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.CommandContext(ctx, program, "run", "--listen", "127.0.0.1:0", "--log-format", "json", "--plugins", filepath.Dir(plugin))
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, os.Stderr
	cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+filepath.Join(l.dir, "cache"))
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()) }()
	site, err := awaitSite(log.Name())
	if err != nil {
		return nil, err
	}
	token, err := os.ReadFile(filepath.Join(dir, ".wasched", "token"))
	if err != nil {
		return nil, err
	}
	for _, page := range []struct{ name, path string }{
		{"overview", "/"},
		{"search", "/?q=job-99"},
		{"timeline", "/timeline?span=1d"},
		{"job", "/jobs/job-5000"},
		{"run with 10,000 lines", fmt.Sprint("/runs/", consoleRecords)},
	} {
		times := make([]time.Duration, consoleAsks)
		for i := range times {
			if times[i], err = timePage(ctx, site+page.path, strings.TrimSpace(string(token))); err != nil {
				return nil, err
			}
		}
		median, slowest := slices.Sorted(slices.Values(times))[len(times)/2], slices.Max(times)
		rows = append(rows, row{
			work:   fmt.Sprintf("console, 10,000 jobs and a million records: %s", page.name),
			ours:   fmt.Sprintf("%s; the slowest, no. %d of %d, %s", spell.Roughly(median), slices.Index(times, slowest)+1, len(times), spell.Roughly(slowest)),
			target: "each within " + spell.Roughly(consoleTarget), met: slowest <= consoleTarget,
		})
	}
	return rows, nil
}

// fillProject writes a file and a past for it. The jobs took turns, so no two records of one
// are neighbors on disk, and one job in 101 has always failed.
func fillProject(ctx context.Context, dir, plugin string) error {
	db, err := sqlite.Open(filepath.Join(dir, ".wasched"))
	if err != nil {
		return err
	}
	defer db.Close()
	var b journal.Batch
	began := time.Now().Add(-consolePeriod * consoleRecords / consoleJobs)
	for i := range int64(consoleRecords) {
		due := began.Add(time.Duration(i) * (consolePeriod / consoleJobs))
		r := journal.Record{
			Run: i + 1, Job: fmt.Sprint("job-", i%consoleJobs), Due: due, Started: due, Status: journal.OK, Attempt: 1,
			Cause: journal.Schedule, Duration: time.Duration(1+i%7) * time.Millisecond, PeakMemory: 128 << 10,
		}
		if i%consoleJobs%101 == 0 {
			r.Status, r.ExitCode, r.Error = journal.Failed, 1, "exit code 1"
		}
		lines := []journal.Line{{Time: due, Stream: "stdout", Text: "a line of the length that a program might well print"}}
		if r.Run == consoleRecords {
			lines = slices.Repeat(lines, 10_000)
		}
		b.LastRun, b.Records, b.Logs = r.Run, append(b.Records, r), append(b.Logs, journal.Output{Run: r.Run, Lines: lines})
		b.Jobs = append(b.Jobs, journal.JobState{Job: r.Job, Keep: 200, LastStatus: r.Status, LastDue: due, LastEnded: due})
		if len(b.Records) == 1000 {
			if err := db.Commit(ctx, b); err != nil {
				return err
			}
			b = journal.Batch{}
		}
	}
	var file bytes.Buffer
	fmt.Fprintf(&file, "[defaults]\nplugin = %q\njitter = %q\n", plugin, consolePeriod)
	for i := range consoleJobs {
		fmt.Fprintf(&file, "[jobs.job-%d]\nschedule = \"every %s\"\ntags = [\"team-%d\"]\ndescription = \"Does the work of number %[1]d\"\n", i, consolePeriod, i%20)
	}
	return os.WriteFile(filepath.Join(dir, "schedules.toml"), file.Bytes(), 0o666)
}

// awaitSite returns the address in a daemon's log, once that daemon is ready.
func awaitSite(path string) (string, error) {
	address := regexp.MustCompile(`"url":"([^"]+)"`)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		log, err := os.ReadFile(path)
		if match := address.FindSubmatch(log); match != nil && bytes.Contains(log, []byte(`"event":"ready"`)) {
			return string(match[1]), nil
		}
		if err != nil || time.Now().After(deadline) {
			return "", errors.Join(err, fmt.Errorf("the daemon is not ready:\n%.1000s", log))
		}
	}
}

func timePage(ctx context.Context, url, token string) (time.Duration, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	began := time.Now()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("%s: %s", url, response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return time.Since(began), err
}
