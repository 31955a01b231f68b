//go:build unix

package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

const stampDefaults = "total_memory = \"1GiB\"\n[defaults]\nplugin = \"stamp\"\nmemory = \"1MiB\"\ntimeout = \"1h\"\nkeep = 1000000\n"

func stampJob(name string, every time.Duration, catchUp, overlap string) string {
	return fmt.Sprintf("[jobs.%s]\nschedule = \"every %s\"\ncatch_up = %q\noverlap = %q\n", name, every, catchUp, overlap)
}

func TestDurableAcrossKills(t *testing.T) {
	t.Parallel()
	const every = 20 * time.Millisecond // less than a run takes
	schedules := stampDefaults + stampJob("paused", every, "all", "allow") + `
[jobs.sleep]
plugin = "sleep"
schedule = "@start"
[jobs.grumble]
plugin = "grumble"
schedule = "manual"
retries = 1
retry_delay = "1h"
`
	var load []string
	for _, catchUp := range []string{"once", "all", "none"} {
		for _, overlap := range []string{"skip", "queue", "replace", "allow"} {
			load = append(load, catchUp+"-"+overlap)
			schedules += stampJob(catchUp+"-"+overlap, every, catchUp, overlap)
		}
	}
	r := newRig(t, schedules, "stamp", "sleep", "grumble")
	r.start()
	r.awaitMessage("asleep")
	r.do("pause", "paused")
	from := time.Now()
	r.do("trigger", "grumble")
	r.awaitMessage("grumble failed")
	retry := r.job("grumble").Retry

	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		r.end(syscall.SIGKILL)
		r.start()
		if random.IntN(4) > 0 { // the others may be hit while they recover
			r.awaitMessage("WASCHED_DUE")
		}
		time.Sleep(time.Duration(random.Int64N(int64(80 * time.Millisecond))))
	}
	r.end(syscall.SIGKILL)
	r.start()
	last := r.awaitMessage("asleep").Run

	if job := r.job("grumble"); retry.IsZero() || !job.Retry.Equal(retry) || job.Waiting != 1 {
		t.Errorf("the retry at %s has become %+v", retry, job)
	}
	if job := r.job("paused"); !job.Paused {
		t.Errorf("the pause is gone: %+v", job)
	}
	until := r.finish(append(load, "sleep")...)

	records := r.history()
	r.auditLog(r.log(), records)
	for _, job := range load {
		r.auditSlots(records, job, every, from, until)
	}
	status := map[int64]journal.Status{}
	for _, record := range records {
		status[record.Run] = record.Status
		if record.Job == "paused" && record.Due.After(from) {
			t.Fatalf("a paused job has %+v", record)
		}
	}
	for _, e := range r.log() {
		if e.Msg == "asleep" && e.Run != last && status[e.Run] != journal.Lost {
			t.Errorf("run %d was killed, but its status is %q", e.Run, status[e.Run])
		}
	}
}

func TestDurableAcrossSuspend(t *testing.T) {
	t.Parallel()
	const every = 250 * time.Millisecond
	jobs, schedules := []string{"once", "all", "none"}, stampDefaults
	for _, job := range jobs {
		schedules += stampJob(job, every, job, "allow")
	}
	r := newRig(t, schedules, "stamp")
	r.start()
	r.awaitMessage("WASCHED_DUE")

	r.must(r.daemon.Signal(syscall.SIGSTOP))
	var state syscall.WaitStatus
	for !state.Stopped() {
		if _, err := syscall.Wait4(r.daemon.Pid, &state, syscall.WUNTRACED, nil); err != syscall.EINTR {
			r.must(err)
		}
	}
	from := time.Now()
	time.Sleep(5500 * time.Millisecond) // a longer sleep is only a longer gap
	to := time.Now()
	r.must(r.daemon.Signal(syscall.SIGCONT))

	latest := to.Add(-every) // any slot before this has a later one in the gap
	r.await("the latest slot", func(e logEvent) bool {
		return e.Job == "once" && e.Status == journal.OK && e.Cause == journal.CatchUp && e.Due.After(latest)
	})
	for _, job := range jobs {
		r.await(job+" to carry on", func(e logEvent) bool { return e.Job == job && e.Status == journal.OK && e.Due.After(to) })
	}
	until := r.finish(jobs...)

	records := r.history()
	r.auditLog(r.log(), records)
	for job, end := range map[string]time.Time{"once": latest, "none": to} {
		slots := r.auditSlots(records, job, every, from, until)
		for _, due := range slotsBetween(from, end, every) {
			if slots[due].Status != journal.Missed {
				t.Fatalf("the slot %s is not missed: %+v", due, slots[due])
			}
		}
	}
	slots, previous := r.auditSlots(records, "all", every, from, until), int64(0)
	for _, due := range slotsBetween(from, to, every) {
		record := slots[due]
		if record.Status != journal.OK || record.Cause != journal.CatchUp || record.Run < previous {
			t.Fatalf("the slot %s was not caught up after run %d: %+v", due, previous, record)
		}
		previous = record.Run
	}
}

func TestDurableLeavesABadDatabaseAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, "[jobs.one]\nschedule = \"@start\"\n", "one")
	r.start()
	r.awaitMessage("one ok")
	r.end(syscall.SIGTERM)
	path := filepath.Join(r.dir, ".wasched", "journal.db")
	good, err := os.ReadFile(path)
	r.must(err)

	const page, userVersion = 4096, 60 // SQLite's page size, and a field of its header
	newer := bytes.Clone(good)
	binary.BigEndian.PutUint32(newer[userVersion:], 1000)
	for _, c := range []struct {
		name, reason string
		content      []byte
	}{
		{"text", "corrupt", bytes.Repeat([]byte("no database\n"), 1000)},
		{"empty", "corrupt", nil},
		{"cut off", "corrupt", good[:page+100]},
		{"overwritten", "corrupt", append(bytes.Clone(good[:page]), bytes.Repeat([]byte{0xff}, len(good)-page)...)},
		{"newer", "newer wasched", newer},
	} {
		r.must(os.WriteFile(path, c.content, 0o600))
		r.refused(c.reason, "run", "--for", "1ms")
		r.refused(c.reason, "history")
		if now, err := os.ReadFile(path); err != nil || !bytes.Equal(now, c.content) {
			t.Fatalf("%s: the file was changed (%v)", c.name, err)
		}
	}
	r.must(os.WriteFile(path, good, 0o600))
	if records := r.history(); len(records) != 1 || records[0].Status != journal.OK {
		t.Errorf("the restored database has %+v", records)
	}
}
