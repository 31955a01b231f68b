//go:build unix

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/wasched/wasched/internal/postgres/pgtest"
	"github.com/wasched/wasched/scheduler/journal"
)

// Scripts reach a worker that has no files, and outlive the leader that had them.
func clusterScripts(t *testing.T, server *pgtest.Server) {
	f := newFleet(t, server)
	schedules := func(script string) string {
		return "jobs.folder = { schedule = 'manual', queue = 'w' }\njobs.inline = { schedule = 'manual', queue = 'w', javascript = '" + script + "' }\n"
	}
	a, w := f.add("a", schedules(`console.log("one")`)), f.add("w", "")
	f.must(os.MkdirAll(filepath.Join(a.dir, "plugins/folder"), 0o777))
	a.write("plugins/folder/main.py", []byte("import lib; print(lib.WORD, open('/plugin/note').read())"))
	a.write("plugins/folder/lib.py", []byte("WORD = 'first'"))
	a.write("plugins/folder/note", []byte("note"))
	prints := func(job, text string) func() bool {
		return func() bool { return w.printed(f.achieve(job, journal.OK).Run, text) }
	}
	f.boot(a, w)
	f.until("the folder runs", prints("folder", "first note"))
	f.until("the inline script runs", prints("inline", "one"))

	a.write("plugins/folder/lib.py", []byte("WORD = 'second'"))
	a.write("schedules.toml", []byte(schedules(`console.log("two")`)))
	f.until("an edit of an imported file arrives", prints("folder", "second note"))
	f.until("and one of the inline script", prints("inline", "two"))

	a.write("schedules.toml", []byte(schedules(`console.log("three"`)))
	f.until("the mistake is told", func() bool { return f.status("inline").Fault != "" })
	f.until("the last good version runs", prints("inline", "two"))
	f.insist("list --json", `"plugin":"folder/"`)
}
