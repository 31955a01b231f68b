//go:build unix

package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/scheduler/journal"
)

// A rig is a project whose daemons a test starts and mistreats, one at a time. It
// keeps their logs, which tell what the guests did without asking the journal.
type rig struct {
	*testing.T
	dir     string
	program string   // if not the one under test
	env     []string // besides the usual
	daemon  *os.Process
	exited  chan struct{}
	stderr  bytes.Buffer // of the latest daemon; read it only once that has exited

	mu      sync.Mutex
	partial []byte
	events  []logEvent // of all daemons
	latest  int        // where those of the latest begin
}

type logEvent struct {
	Event, Msg, Job, Error string
	Address                string
	Run                    int64 `json:",string"`
	Time, Due              time.Time
	Status                 journal.Status
	Cause                  journal.Cause
}

func newRig(t *testing.T, schedules string, plugins ...string) *rig {
	r := &rig{T: t, dir: t.TempDir()}
	r.must(os.WriteFile(filepath.Join(r.dir, "schedules.toml"), []byte(schedules), 0o666))
	r.must(os.Mkdir(filepath.Join(r.dir, "plugins"), 0o777))
	for _, name := range plugins {
		wasm, err := os.ReadFile("testdata/plugins/" + name + ".wasm")
		r.must(err)
		r.must(os.WriteFile(filepath.Join(r.dir, "plugins", name+".wasm"), wasm, 0o666))
	}
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// command finds the program where TestMain has put it. It does not outlive the test.
func (r *rig) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.Context(), cmp.Or(r.program, "wasched"), args...)
	cmd.Dir = r.dir
	cmd.Env = []string{"XDG_CACHE_HOME=" + r.dir, "HOME=" + r.dir, "TZ=UTC", "GORACE=atexit_sleep_ms=0 halt_on_error=1", "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}
	cmd.Env = append(cmd.Env, r.env...)
	return cmd
}

// do runs a command that must succeed, and returns its output.
func (r *rig) do(args ...string) []byte {
	r.Helper()
	out, err := r.command(args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		r.Fatalf("%s: %v\n%s", args, err, exit.Stderr)
	}
	r.must(err)
	return out
}

// refused runs a command that must fail, and give the reason.
func (r *rig) refused(reason string, args ...string) {
	r.Helper()
	cmd := r.command(args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), reason) {
		r.Fatalf("%s: %v, want status 1 and %q:\n%s", args, err, reason, out)
	}
}

func report[T any](r *rig, args ...string) (values []T) {
	r.Helper()
	for line := range bytes.Lines(r.do(append(args, "--json")...)) {
		var value T
		r.must(json.Unmarshal(line, &value))
		values = append(values, value)
	}
	return values
}

func (r *rig) history() []journal.Record { return report[journal.Record](r, "history", "--limit", "0") }

func (r *rig) job(name string) api.Job { return report[api.Job](r, "list", name)[0] }

// start returns without waiting for the daemon to be ready.
func (r *rig) start(flags ...string) { r.launch("run", flags...) }

func (r *rig) launch(verb string, flags ...string) {
	cmd, exited := r.command(append([]string{verb, "--log-format", "json"}, flags...)...), make(chan struct{})
	r.partial, r.latest = nil, len(r.events)
	r.stderr.Reset()
	cmd.Stdout, cmd.Stderr = r, &r.stderr
	r.must(cmd.Start())
	r.daemon, r.exited = cmd.Process, exited
	go func() {
		if err := cmd.Wait(); err != nil && cmd.ProcessState.Exited() {
			r.stderr.WriteString(err.Error())
		}
		close(exited)
	}()
	r.Cleanup(func() { <-exited })
}

// Write takes the daemon's log.
func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.partial = append(r.partial, p...)
	for {
		line, rest, whole := bytes.Cut(r.partial, []byte("\n"))
		if !whole {
			return len(p), nil
		}
		var e logEvent
		if err := json.Unmarshal(line, &e); err != nil {
			r.Errorf("the log has %q: %v", line, err)
		}
		r.events, r.partial = append(r.events, e), rest
	}
}

func (r *rig) log() []logEvent {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.events)
}

// await returns the first match in the latest daemon's log.
func (r *rig) await(what string, match func(logEvent) bool) logEvent {
	r.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(2 * time.Millisecond) {
		late, events := time.Now().After(deadline), r.log()[r.latest:]
		if i := slices.IndexFunc(events, match); i >= 0 {
			return events[i]
		}
		select {
		case <-r.exited:
			r.Fatalf("the daemon ended before %s:\n%s", what, &r.stderr)
		default:
		}
		if late {
			r.Fatalf("still waiting for %s; the log ends in %+v", what, events[max(0, len(events)-20):])
		}
	}
}

func (r *rig) awaitMessage(text string) logEvent {
	r.Helper()
	return r.await(text, func(e logEvent) bool { return strings.Contains(e.Msg, text) })
}

// end signals the daemon, which must not have failed by itself, and waits for it.
func (r *rig) end(signal syscall.Signal) {
	r.Helper()
	err := r.daemon.Signal(signal)
	select {
	case <-r.exited:
	case <-time.After(patience):
		r.Fatalf("the daemon outlives the signal %q", signal)
	}
	if err != nil || r.stderr.Len() > 0 {
		r.Fatalf("the daemon failed: %v\n%s", err, &r.stderr)
	}
}

// finish stops the daemon with none of the jobs' slots left waiting, so that
// each one due until the returned time has its record.
func (r *rig) finish(jobs ...string) (until time.Time) {
	until = time.Now()
	r.do("pause", "--all")
	for _, job := range jobs {
		r.do("cancel", job)
	}
	r.end(syscall.SIGTERM)
	return until
}

var stampedDue = regexp.MustCompile(`WASCHED_DUE=(\S+)`)

// auditLog checks a log against records that were read after it: each start of
// the guest stamp was claimed, none was a slot's second, and no result was undone.
func (r *rig) auditLog(events []logEvent, records []journal.Record) {
	r.Helper()
	byRun := map[int64]journal.Record{}
	for _, record := range records {
		byRun[record.Run] = record
	}
	begun := map[string]bool{}
	for _, e := range events {
		record := byRun[e.Run]
		if e.Event == "run" && (record.Job != e.Job || record.Status != e.Status || !record.Due.Equal(e.Due)) {
			r.Fatalf("the log has %+v, but the record is %+v", e, record)
		}
		stamp := stampedDue.FindStringSubmatch(e.Msg)
		if stamp == nil {
			continue
		}
		due, err := time.Parse(time.RFC3339, stamp[1])
		r.must(err)
		if record.Job != e.Job || !record.Due.Equal(due) || !started(record) {
			r.Fatalf("%s began its slot %s as run %d, but that record is %+v", e.Job, stamp[1], e.Run, record)
		}
		slot := e.Job + " " + stamp[1]
		if begun[slot] {
			r.Fatalf("%s began twice", slot)
		}
		begun[slot] = true
	}
	if len(begun) == 0 {
		r.Fatal("no guest printed its slot")
	}
}

// auditSlots checks that an interval job's records hold each of its slots once,
// from from to until at least, and returns the record of each slot.
func (r *rig) auditSlots(records []journal.Record, job string, every time.Duration, from, until time.Time) map[time.Time]journal.Record {
	r.Helper()
	slots := map[time.Time]journal.Record{}
	for _, record := range records {
		if record.Job != job {
			continue
		}
		if record.Status == journal.Running {
			r.Fatalf("never ended: %+v", record)
		}
		due := record.Due.UTC()
		for range max(record.Count, 1) {
			if other, twice := slots[due]; twice {
				r.Fatalf("the slot %s is in two records:\n%+v\n%+v", due, record, other)
			}
			slots[due], due = record, due.Add(every)
		}
		if record.Count > 0 && !record.LastDue.Add(every).Equal(due) {
			r.Fatalf("the count does not fit the row: %+v", record)
		}
	}
	for _, due := range slotsBetween(from, until, every) {
		if _, ok := slots[due]; !ok {
			r.Fatalf("the slot %s of %s is in no record", due, job)
		}
	}
	return slots
}

// slotsBetween lists the slots after from and before until, of an interval that divides a second.
func slotsBetween(from, until time.Time, every time.Duration) (slots []time.Time) {
	for due := from.UTC().Truncate(every).Add(every); due.Before(until); due = due.Add(every) {
		slots = append(slots, due)
	}
	return slots
}
