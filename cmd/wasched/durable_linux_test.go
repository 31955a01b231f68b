package main

import (
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wasched/wasched/scheduler/journal"
)

func TestDurableOnAFailingDisk(t *testing.T) {
	t.Parallel()
	const every = 20 * time.Millisecond
	r := newRig(t, stampDefaults+stampJob("tick", every, "once", "allow"), "stamp")
	r.start()
	r.awaitMessage("tick ok")
	from := time.Now()

	// With a size limit of 0 every write to a file fails. The log is a pipe.
	var usual unix.Rlimit
	r.must(unix.Prlimit(r.daemon.Pid, unix.RLIMIT_FSIZE, nil, &usual))
	r.must(unix.Prlimit(r.daemon.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: usual.Max}, nil))
	if e := r.awaitMessage("nothing starts until"); !strings.Contains(e.Error, "journal.db") {
		t.Errorf("the log does not say why: %+v", e)
	}
	r.refused("cannot write to the journal", "trigger", "tick")
	r.refused("cannot write to the journal", "pause", "tick")
	time.Sleep(10 * every) // slots come due, and none may start
	events := r.log()
	r.auditLog(events, r.history())

	r.must(unix.Prlimit(r.daemon.Pid, unix.RLIMIT_FSIZE, &usual, nil))
	mended := time.Now()
	r.awaitMessage("runs resume")
	r.await("a new run", func(e logEvent) bool { return e.Status == journal.OK && e.Due.After(mended) })
	until := r.finish("tick")
	records := r.history()
	r.auditLog(r.log(), records)
	r.auditSlots(records, "tick", every, from, until)
}
