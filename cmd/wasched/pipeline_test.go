//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wasched/wasched/internal/postgres/pgtest"
	"github.com/wasched/wasched/internal/script/engines"
	"github.com/wasched/wasched/scheduler/journal"
)

// This file backfills examples/pipeline through a kill.

var pipelineSteps = []string{"export", "transform", "upload"}

const fortnight = "backfill export --from 2026-06-01 --to 2026-06-14"

// copyPipeline puts the example in a rig's folder, with no slot of its own to come.
func copyPipeline(r *rig) {
	r.must(os.RemoveAll(filepath.Join(r.dir, "schedules.toml")))
	r.must(os.CopyFS(r.dir, os.DirFS("../../examples/pipeline")))
	file, err := os.ReadFile(filepath.Join(r.dir, "schedules.toml"))
	r.must(err)
	edited := strings.NewReplacer(`02:00"`, `02:00"`+"\nends = \"2026-07-01\"", "retries = 2", "retries = 5").Replace(string(file))
	r.must(os.WriteFile(filepath.Join(r.dir, "schedules.toml"), []byte(edited), 0o666))
}

// checkPipeline sees that each step was ok once for each day, in order, with the data of that day.
func checkPipeline(r *rig, records []journal.Record, output func(run int64) []byte) {
	r.Helper()
	ok := map[string][]journal.Record{}
	for _, record := range slices.Backward(records) {
		if record.Status == journal.OK {
			ok[record.Job] = append(ok[record.Job], record)
		}
	}
	for step, job := range pipelineSteps {
		if len(ok[job]) != 14 || len(ok["clean-up"]) > 0 {
			r.Fatalf("%s was ok %d times: %+v", job, len(ok[job]), records)
		}
		for day, record := range ok[job] {
			due := time.Date(2026, 6, 1+day, 2, 0, 0, 0, time.UTC)
			if !record.Due.Equal(due) || step > 0 && string(record.Parents) != fmt.Sprint(ok[pipelineSteps[step-1]][day].Run) {
				r.Errorf("for %v there is %+v", due, record)
			}
			var data struct{ Day string }
			if job != "upload" && (json.Unmarshal(output(record.Run), &data) != nil || data.Day != due.AddDate(0, 0, -1).Format(time.DateOnly)) {
				r.Errorf("%+v has the data of %q", record, data.Day)
			}
		}
	}
}

func TestAPipelineIsBackfilledThroughAKill(t *testing.T) {
	if _, err := engines.Read(engines.JavaScript); err != nil && os.Getenv("WASCHED_TEST_ALL") != "1" {
		t.Skip(err)
	}
	t.Parallel()
	r := newRig(t, "")
	copyPipeline(r)
	r.start()
	r.awaitMessage("ready: ")
	wait := r.command(strings.Fields(fortnight + " --wait")...)
	r.must(wait.Start())
	for _, day := range []string{"2026-06-03", "2026-06-09"} {
		r.awaitMessage("uploaded /uploads/" + day)
		r.end(syscall.SIGKILL)
		r.start()
	}
	r.must(wait.Wait())
	checkPipeline(r, r.history(), func(run int64) []byte { return r.do("output", fmt.Sprint(run)) })

	// A step that fails for good is cleaned up after.
	r.refused("TypeError", "trigger", "upload", "--input", os.DevNull, "--wait")
	r.awaitMessage("clean-up ok")
	r.end(syscall.SIGTERM)
	if files, _ := filepath.Glob(filepath.Join(r.dir, "uploads/2*")); len(files) != 14 {
		t.Errorf("the uploads are %q", files)
	}
}

func clusterPipeline(t *testing.T, server *pgtest.Server) {
	f := newFleet(t, server)
	for _, name := range []string{"a", "b", "c"} {
		m := f.add(name, "# the example takes its place")
		copyPipeline(m.rig)
		m.write("hook", []byte(memberToken))
		file, err := os.ReadFile(filepath.Join(m.dir, "schedules.toml"))
		f.must(err)
		m.write("schedules.toml", append(file, "[jobs.hooked]\nhook.file = 'hook'\npython = 'import wasched; wasched.output(wasched.input())'\n"...))
		m.listen()
	}
	f.boot(f.nodes...)
	leader := f.leader(nil)
	for _, m := range f.nodes { // any of which takes a hook
		f.serves(m, "POST", "/hooks/hooked", 202, `{"run":"`)
	}
	f.insist("output hooked", "null")

	f.until("the backfill is asked for", func() bool {
		return len(f.records(journal.Query{Job: "export"})) > 0 || f.command(strings.Fields(fortnight)...).Run() == nil
	})
	uploads := func(n int) func() bool {
		return func() bool { return len(f.records(journal.Query{Job: "upload", Status: journal.OK})) >= n }
	}
	f.until("it is under way", uploads(3))
	leader.halt(syscall.SIGKILL)
	f.until("it is through", uploads(14))
	checkPipeline(f.rig, f.records(journal.Query{}), func(run int64) (out []byte) {
		f.eventually("an output", func() (err error) {
			out, err = f.command("output", fmt.Sprint(run)).Output()
			return err
		})
		return out
	})
}
