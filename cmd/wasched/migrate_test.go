package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasched/wasched/internal/postgres"
	"github.com/wasched/wasched/internal/postgres/pgtest"
	"github.com/wasched/wasched/internal/sqlite"
	"github.com/wasched/wasched/scheduler/journal"
)

func TestMigrate(t *testing.T) {
	url, folder := pgtest.Start(t).URL()+"&connect_timeout=60", filepath.Join(t.TempDir(), "state")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	want := func(code int, text, url string) {
		t.Helper()
		cmd := exec.Command("wasched", "migrate", "--state", folder)
		cmd.Env = append(os.Environ(), "WASCHED_DATABASE="+url)
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != code || !strings.Contains(string(out), text) {
			t.Fatalf("got %v: %s\nwant status %d and %q", err, out, code, text)
		}
	}
	want(exitUsage, "give --database URL", "")
	want(1, "has no state to migrate", url)
	if _, err := os.Stat(folder); err == nil {
		t.Error("the state folder was created")
	}

	daemon, err := sqlite.Open(folder)
	must(err)
	defer daemon.Close()
	must(daemon.Commit(t.Context(), journal.Batch{
		LastRun: 9,
		Jobs:    []journal.JobState{{Job: "backup", Keep: 5, Paused: true}},
		Records: []journal.Record{{Run: 6, Job: "backup", Status: journal.OK}, {Run: 7, Job: "backup", Status: journal.Failed}},
		Logs:    []journal.Output{{Run: 7, Lines: make([]journal.Line, 3)}},
		Changes: []journal.Change{{Job: "gone", Set: journal.Values{"a": {1}, "b": {2}, "c": {3}, "d": {}}}},
	}))
	want(1, "in use by another wasched", url)
	must(daemon.Close())

	before, err := os.ReadFile(filepath.Join(folder, "journal.db"))
	must(err)
	want(0, "(jobs: 1, records: 2, log lines: 3, values: 4)", url)
	if after, err := os.ReadFile(filepath.Join(folder, "journal.db")); err != nil || !bytes.Equal(before, after) {
		t.Errorf("the source has changed: %v", err)
	}
	db, err := postgres.Open(t.Context(), url)
	must(err)
	defer db.Close()
	if s, err := db.Load(t.Context()); err != nil || s.LastRun != 9 || len(s.Jobs) != 1 || !s.Jobs[0].Paused {
		t.Errorf("the cluster has %+v, %v", s, err)
	}
	want(1, "migrate into a new database", url)

	for _, verb := range []string{"run", "history"} {
		cmd := exec.Command("wasched", verb, "--state", folder)
		cmd.Env = append(os.Environ(), "WASCHED_DATABASE=")
		if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), "moved to a cluster") {
			t.Errorf("%s without the database: %s", verb, out)
		}
	}
}

func TestMigrateFromFormat1(t *testing.T) {
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS("../../internal/format1/testdata/folder")); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command("wasched", "migrate", "--state", folder, "--database", pgtest.Start(t).URL()+"&connect_timeout=60").CombinedOutput()
	if want := "(jobs: 14, records: 13, log lines: 22, values: 1)"; err != nil || !strings.Contains(string(out), want) {
		t.Errorf("got %v: %s\nwant %q", err, out, want)
	}
	if _, err := sqlite.OpenCurrent(folder); !errors.Is(err, sqlite.ErrOlder) {
		t.Errorf("the folder is no longer of format 1: %v", err)
	}
}
