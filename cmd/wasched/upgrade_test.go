//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/wasched/wasched/internal/postgres/pgtest"
	"github.com/wasched/wasched/internal/sqlite"
	"github.com/wasched/wasched/scheduler/journal"
)

// The script make.sh there tells what happened in each fixture.
const formatOneFixtures = "../../internal/format1/testdata"

// upgradeRig is the project of a fixture, with a webhook that is now up.
type upgradeRig struct {
	*rig
	told sync.Map // "JOB EVENT ID"
}

func newUpgradeRig(t *testing.T, fixture string) *upgradeRig {
	schedules, err := os.ReadFile(filepath.Join(formatOneFixtures, fixture, "schedules.toml"))
	r := &upgradeRig{rig: newRig(t, string(schedules), "cat", "count", "grumble", "late", "one", "sleep")}
	plugin := func(name string) string { return filepath.Join(r.dir, "plugins", name+".wasm") }
	r.must(errors.Join(err, os.Link(plugin("one"), plugin("mended")), os.Link(plugin("grumble"), plugin("broke")), os.Mkdir(filepath.Join(r.dir, "gate"), 0o777)))
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		var body struct{ Job, Event, ID string }
		if json.NewDecoder(request.Body).Decode(&body) == nil {
			r.told.Store(body.Job+" "+body.Event+" "+body.ID, true)
		}
	}))
	t.Cleanup(hook.Close)
	r.env = []string{"UP=" + hook.URL, "DOWN=" + hook.URL}
	return r
}

func (r *rig) until(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("still waiting until %s; the log is %+v", what, r.log())
		}
	}
}

func (r *rig) wantOutput(text string, args ...string) {
	r.Helper()
	if out := r.do(args...); !strings.Contains(string(out), text) {
		r.Errorf("%s: want %q in:\n%s", args, text, out)
	}
}

func (r *upgradeRig) wantStandings() {
	r.Helper()
	for job, want := range map[string]journal.Standing{
		"told": journal.StandingFailing, "broke": journal.StandingFailing, "away": journal.StandingMissed,
		"paused": journal.StandingPaused, "mended": journal.StandingOK, "yearly": journal.StandingOK,
	} {
		if got := r.job(job).Standing; got != want {
			r.Errorf("%s is %s, want %s", job, got, want)
		}
	}
}

func (r *rig) awaitStatus(run int64, status journal.Status) {
	r.Helper()
	r.until("a run is "+string(status), func() bool {
		return slices.ContainsFunc(r.history(), func(record journal.Record) bool { return record.Run == run && record.Status == status })
	})
}

// wantCarriesOn checks a node that has been started on a fixture.
func (r *upgradeRig) wantCarriesOn() {
	r.Helper()
	r.awaitMessage("ready")
	r.awaitStatus(13, journal.Lost)
	r.awaitStatus(14, journal.Running)
	r.wantStandings()
	r.wantOutput("xxx", "trigger", "counter", "--wait")
	r.do("trigger", "told")
	r.awaitMessage("told failed")
	r.do("trigger", "away", "--wait")
	var told []string
	r.until("four notifications have come", func() bool {
		told = nil
		for key := range r.told.Range {
			told = append(told, strings.TrimRight(key.(string), " 0123456789"))
		}
		return len(told) >= 4
	})
	slices.Sort(told)
	if want := []string{"away recovered", "mended failing", "mended recovered", "untold failing"}; !slices.Equal(told, want) {
		r.Errorf("the notifications are %q, want %q", told, want)
	}
	for _, record := range r.history() {
		if record.Error == journal.WhyUnknown {
			r.Errorf("a schedule was taken for another: %+v", record)
		}
	}
}

func TestUpgradeOfAFolder(t *testing.T) {
	t.Parallel()
	r := newUpgradeRig(t, "folder")
	state, file := filepath.Join(r.dir, ".wasched"), filepath.Join(r.dir, "schedules.toml")
	r.must(os.CopyFS(state, os.DirFS(filepath.Join(formatOneFixtures, "folder"))))

	r.wantStandings()
	r.wantOutput("ancient", "history")
	r.wantOutput("a long line", "logs", "talker")
	r.wantOutput("xx", "state", "counter")
	r.do("check")
	r.refused(`start "wasched run" once`, "state", "counter", "--clear")
	r.must(os.Rename(file, file+".good"))
	r.must(os.WriteFile(file, []byte("[jobs.one]\nschedule = '0 15 10 ? * 6'\n"), 0o666))
	r.refused("schedules.toml:2", "run")
	if _, err := sqlite.OpenCurrent(state); !errors.Is(err, sqlite.ErrOlder) {
		t.Fatalf("the folder is no longer of format 1: %v", err)
	}

	r.must(os.Rename(file+".good", file))
	r.start()
	r.wantCarriesOn()
}

func TestUpgradeOfACluster(t *testing.T) {
	t.Parallel()
	r, url := newUpgradeRig(t, "cluster"), pgtest.Start(t).URL()+"&connect_timeout=60"
	dump, err := os.ReadFile(filepath.Join(formatOneFixtures, "cluster", "dump.sql"))
	r.must(err)
	conn, err := pgx.Connect(t.Context(), url)
	r.must(err)
	_, err = conn.Exec(t.Context(), string(dump)+`UPDATE wasched.nodes SET seen = now() - interval '1 hour'`)
	r.must(errors.Join(err, conn.Close(t.Context())))
	r.env = append(r.env, "WASCHED_DATABASE="+url)

	r.refused("older wasched", "list")
	r.start("--queue", "default", "--queue", "near", "--queue", "far")
	r.wantCarriesOn()
	r.awaitStatus(15, journal.OK)
	r.wantOutput(`"1"`, "state", "finished", "--json")
	r.awaitStatus(16, journal.OK)
	for run, want := range map[int64]int{13: 0, 15: 0, 16: 1} {
		lines := slices.DeleteFunc(slices.Clone(r.log()), func(e logEvent) bool { return e.Run != run || e.Event != "output" })
		if len(lines) != want {
			t.Errorf("run %d printed %+v, want %d lines", run, lines, want)
		}
	}
}

// firstRelease builds the version that wrote format 1, from the repository's history.
func firstRelease(t *testing.T) (program string) {
	const commit = "107fd84"
	if os.Getenv("WASCHED_TEST_ALL") != "1" {
		t.Skip("it builds the first release: set WASCHED_TEST_ALL=1, as make test-all does")
	}
	if exec.Command("git", "cat-file", "-e", commit).Run() != nil {
		t.Skip("this checkout lacks the commit ", commit)
	}
	dir := t.TempDir()
	build := exec.CommandContext(t.Context(), "sh", "-c", `git -C ../.. archive "$1" | tar -x -C "$2" && go -C "$2" build -o wasched ./cmd/wasched`, "sh", commit, dir)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return filepath.Join(dir, "wasched")
}

func TestUpgradeBesideTheFirstRelease(t *testing.T) {
	const schedules = "[jobs.stamp]\nschedule = 'every 100ms'\noverlap = 'allow'\nkeep = 10000\n"
	program := firstRelease(t)
	old, next := newRig(t, schedules, "stamp"), newRig(t, schedules, "stamp")
	old.program = program
	ran := func(e logEvent) bool { return e.Event == "output" }

	next.start("--state", filepath.Join(old.dir, "upgraded"))
	next.awaitMessage("ready")
	next.end(syscall.SIGTERM)
	old.refused("written by a newer wasched", "run", "--state", "upgraded")

	old.env = []string{"WASCHED_DATABASE=" + pgtest.Start(t).URL() + "&connect_timeout=60"}
	next.env = old.env
	old.start("--node", "veteran")
	from := old.await("a run", ran).Time
	next.start()
	next.awaitMessage("veteran")
	old.do("list") // the database is still its own

	old.must(old.daemon.Signal(syscall.SIGSTOP))
	next.await("a run", ran)
	woken := time.Now()
	old.must(old.daemon.Signal(syscall.SIGCONT))
	old.await("a refusal", func(e logEvent) bool {
		return e.Time.After(woken) && strings.Contains(e.Msg, "cannot reach the database")
	})
	next.await("three seconds of runs", func(e logEvent) bool { return ran(e) && e.Time.Sub(woken) > 3*time.Second })
	old.refused("set up by a newer wasched", "run")

	until := time.Now()
	next.do("pause", "--all")
	next.do("cancel", "stamp")
	var records []journal.Record
	next.until("all runs have ended", func() bool {
		records = report[journal.Record](next, "history", "--limit", "0")
		return !slices.ContainsFunc(records, func(r journal.Record) bool { return r.Status == journal.Running })
	})
	next.auditLog(slices.DeleteFunc(slices.Concat(old.log(), next.log()), func(e logEvent) bool { return !ran(e) }), records)
	next.auditSlots(records, "stamp", 100*time.Millisecond, from, until)
	for _, r := range records {
		if r.Node == "veteran" && r.Due.After(woken) {
			t.Errorf("the old node ran %+v", r)
		}
	}
}
