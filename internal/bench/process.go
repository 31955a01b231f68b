package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// A process is the real daemon with every default, and its JSON log in a file.
// Its plugins are the guests that the lab has built.
type process struct {
	dir      string
	cmd      *exec.Cmd
	launched time.Time
	read     int64 // how much of the log has been handed out
}

// project builds wasched and the guests, and returns a new folder with the file in it.
func (l *lab) project(ctx context.Context, file string, guests ...guest) (string, error) {
	build := exec.CommandContext(ctx, "go", "-C", "../..", "build", "-buildvcs=false", "-o", filepath.Join(l.dir, "wasched"), "./cmd/wasched")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", build, err, output)
	}
	for _, g := range guests {
		if _, err := l.build(ctx, g, true); err != nil {
			return "", err
		}
	}
	dir, err := os.MkdirTemp(l.dir, "")
	if err != nil {
		return "", err
	}
	return dir, save(dir, file)
}

// save replaces a project's file in one step.
func save(dir, file string) error {
	draft := filepath.Join(dir, "draft")
	if err := os.WriteFile(draft, []byte(file), 0o666); err != nil {
		return err
	}
	return os.Rename(draft, filepath.Join(dir, "schedules.toml"))
}

// withDaemon runs the project in dir for as long as use takes, from when it is ready.
func (l *lab) withDaemon(ctx context.Context, dir string, use func(*process) error) error {
	p, err := l.launch(ctx, dir)
	if err != nil {
		return err
	}
	return errors.Join(use(p), p.stop())
}

// launch starts the project in dir, and returns once it is ready. The cache of compiled
// code is the project's own.
func (l *lab) launch(ctx context.Context, dir string, flags ...string) (*process, error) {
	log, err := os.OpenFile(filepath.Join(dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.CommandContext(ctx, filepath.Join(l.dir, "wasched"), "run", "--log-format", "json", "--grace", "100ms", "--plugins", l.dir)
	cmd.Args, cmd.Dir, cmd.Stdout, cmd.Stderr = append(cmd.Args, flags...), dir, log, os.Stderr
	cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+filepath.Join(dir, "cache"), "WASCHED_DATABASE=")
	p := &process{dir: dir, cmd: cmd, launched: time.Now()}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	before, err := p.await(`"event":"ready"`)
	if err == nil && bytes.Contains(before, []byte(`"level":"error"`)) {
		err = fmt.Errorf("the daemon starts with an error:\n%.1000s", before)
	}
	if err != nil {
		return nil, errors.Join(err, p.stop())
	}
	return p, nil
}

func (p *process) stop() error {
	return errors.Join(p.cmd.Process.Signal(syscall.SIGTERM), p.cmd.Wait())
}

// news returns the whole lines that the log has gained since it was last asked.
func (p *process) news() ([]byte, error) {
	log, err := os.Open(filepath.Join(p.dir, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	info, err := log.Stat()
	if err != nil {
		return nil, err
	}
	lines := make([]byte, info.Size()-p.read)
	if _, err := log.ReadAt(lines, p.read); err != nil {
		return nil, err
	}
	lines = lines[:bytes.LastIndexByte(lines, '\n')+1]
	p.read += int64(len(lines))
	if bytes.Contains(lines, []byte(`"event":"dropped"`)) {
		return nil, errors.New("the log dropped lines")
	}
	return lines, nil
}

// await returns the news up to the next marker, as soon as that is there.
func (p *process) await(marker string) ([]byte, error) {
	var all []byte
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		lines, err := p.news()
		if before, after, found := bytes.Cut(lines, []byte(marker)); found || err != nil {
			_, rest, _ := bytes.Cut(after, []byte("\n"))
			p.read -= int64(len(rest))
			return append(all, before[:bytes.LastIndexByte(before, '\n')+1]...), err
		}
		all = append(all, lines...)
	}
	return nil, fmt.Errorf("the log has no %s:\n%.1000s", marker, all)
}

// observe lets the daemon work for a time, and returns the news.
func (p *process) observe(d time.Duration) ([]byte, error) {
	time.Sleep(d)
	return p.news()
}

// successes returns the ok records in a piece of the log.
func successes(log []byte) (records []journal.Record, err error) {
	for line := range bytes.Lines(log) {
		if bytes.Contains(line, []byte(`"status":"ok"`)) {
			var r journal.Record
			if err := json.Unmarshal(line, &r); err != nil {
				return nil, err
			}
			records = append(records, r)
		}
	}
	if len(records) == 0 {
		return nil, fmt.Errorf("no run went well:\n%.1000s", log)
	}
	return records, nil
}
