//go:build unix

package main

import (
	"fmt"
	"maps"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/wasched/wasched/internal/postgres/pgtest"
	"github.com/wasched/wasched/scheduler/journal"
)

const loadEvery = 500 * time.Millisecond

var loadJobs = []string{"all", "once", "none", "nap-1", "nap-2", "count"}

// A loaded fleet is three nodes that may all lead, with jobs that audit can check.
type loaded struct {
	*fleet
	from time.Time
}

func newLoaded(t *testing.T, server *pgtest.Server) loaded {
	schedules := stampDefaults + stampJob("all", loadEvery, "all", "queue") + stampJob("once", loadEvery, "once", "skip") +
		stampJob("none", loadEvery, "none", "allow") +
		stampJob("nap-1", loadEvery, "once", "allow") + "plugin = 'nap'\nlock = 'bed'\nmax_late = '2s'\n" +
		stampJob("nap-2", loadEvery, "once", "queue") + "plugin = 'nap'\nlock = 'bed'\n" +
		stampJob("count", loadEvery, "once", "allow") + "plugin = 'count'\nmemory = '2MiB'\nretries = 2\nretry_delay = '100ms'\n"
	names := []string{"a", "b", "c"}
	for _, name := range names {
		schedules += pinned("sleep", name, "overlap = 'allow'") + pinned("one", name, "")
	}
	f := newFleet(t, server)
	for _, name := range names {
		f.add(name, schedules, "stamp", "nap", "count", "sleep", "one")
	}
	f.boot(f.nodes...) // at once, on an empty database
	l := loaded{fleet: f}
	l.carriesOn() // by when the cursors are committed
	l.from = time.Now()
	return l
}

// carriesOn waits until a slot that is still to come has run.
func (l loaded) carriesOn() {
	l.Helper()
	now := time.Now()
	l.awaitRecord("none", "runs again", func(r journal.Record) bool { return r.Status == journal.OK && r.Due.After(now) })
}

// other returns a node that is not m.
func (l loaded) other(m *member) *member { return l.nodes[(slices.Index(l.nodes, m)+1)%len(l.nodes)] }

// audit checks that every node works, and then that no promise was broken on the way.
func (l loaded) audit() {
	for _, m := range l.nodes {
		if r := l.achieve("one-"+m.name, journal.OK); r.Node != m.name {
			l.Fatalf("not on the node of its queue: %+v", r)
		}
	}
	l.carriesOn()
	until := l.records(journal.Query{Job: "none", Limit: 1})[0].Due // the leader has come this far
	l.insist("pause --all")
	for _, job := range append([]string{"sleep-a", "sleep-b", "sleep-c"}, loadJobs...) {
		l.until(job+" is at rest", func() bool {
			_, err := l.view.Client().Cancel(l.Context(), job)
			status := l.status(job)
			return err == nil && status.Running == 0 && status.Waiting == 0
		})
	}
	var events []logEvent
	for _, m := range l.nodes {
		m.halt(syscall.SIGTERM)
		events = append(events, m.log()...)
	}
	records := l.records(journal.Query{})
	l.auditLog(events, records)
	for _, job := range []string{"all", "once", "none", "nap-1", "nap-2"} {
		l.auditSlots(records, job, loadEvery, l.from, until)
	}

	ok, counted := map[int64]bool{}, 0
	for _, r := range records {
		if ok[r.Run] = r.Status == journal.OK; ok[r.Run] && r.Job == "count" {
			counted++
		}
	}
	if marks := len(l.state("count")["n"]); marks != counted {
		l.Errorf("%d runs of count were ok, but its state has %d marks", counted, marks)
	}
	// A run that ended ok had the lock from its first line to its last.
	naps := map[int64][]time.Time{}
	for _, e := range events {
		if e.Event == "output" && ok[e.Run] && (e.Job == "nap-1" || e.Job == "nap-2") {
			naps[e.Run] = append(naps[e.Run], e.Time)
		}
	}
	var free time.Time
	for _, run := range slices.Sorted(maps.Keys(naps)) {
		if naps[run][0].Before(free) {
			l.Errorf("run %d began at %s, but its lock was held until %s", run, naps[run][0], free)
		}
		free = naps[run][len(naps[run])-1]
	}
}

func clusterKills(t *testing.T, server *pgtest.Server) {
	l := newLoaded(t, server)
	var runs []int64
	for round := range 4 {
		victim := l.leader(nil)
		if round%2 == 1 {
			victim = l.other(victim)
		}
		runs = append(runs, l.begin("sleep-"+victim.name, victim))
		victim.halt(syscall.SIGKILL)
		l.carriesOn()
		if round == 0 { // whether or not its node comes back
			l.wantLost(runs[0])
		}
		l.boot(victim)
	}
	for _, run := range runs {
		l.wantLost(run)
	}
	l.audit()
}

func clusterFreeze(t *testing.T, server *pgtest.Server) {
	l := newLoaded(t, server)
	victim := l.leader(nil)
	run := l.begin("sleep-"+victim.name, victim)
	victim.freeze()
	l.leader(victim)
	l.carriesOn()
	l.wantLost(run)
	victim.thaw()

	victim = l.leader(nil) // whose heartbeats go on
	victim.path.dropOnly(leadLink)
	l.other(victim).path.dropOnly(poolLinks)
	l.carriesOn()
	l.audit()
}

func clusterCuts(t *testing.T, server *pgtest.Server) {
	l := newLoaded(t, server)
	for _, cut := range []func(*proxy){(*proxy).reset, (*proxy).drop} {
		victim := l.leader(nil)
		run := l.begin("sleep-"+victim.name, victim)
		cut(victim.path)
		l.leader(victim)
		l.carriesOn()
		l.wantLost(run)
		victim.path.heal()
	}
	for _, m := range l.nodes { // as when a firewall forgets its connections
		m.path.drop()
		m.path.heal()
	}
	l.audit()
}

func clusterRestart(t *testing.T, _ *pgtest.Server) {
	server := pgtest.Start(t)
	l := newLoaded(t, server)
	server.Restart(t, pgtest.Fast)
	l.carriesOn()
	server.Restart(t, pgtest.Immediate)
	l.carriesOn()

	run := l.begin("sleep-a", l.nodes[0])
	server.Stop(t, pgtest.Immediate)
	time.Sleep(7 * time.Second) // longer than a lease
	server.Start(t)
	l.wantLost(run)
	l.audit()
}

// One worker ends its run well while it is cut off, and the other is frozen in the middle of its own.
func clusterLateResults(t *testing.T, server *pgtest.Server) {
	f := newFleet(t, server)
	const gated = "dirs = ['gate:/gate']\noverlap = 'allow'"
	f.add("a", stampDefaults+pinned("late", "b", gated)+pinned("late", "c", gated)+pinned("one", "b", "")+pinned("one", "c", "")+
		pinned("nap", "c", "lock = 'bed'")+pinned("nap", "a", "lock = 'bed'"), "late", "one", "nap")
	b, c := f.add("b", ""), f.add("c", "")
	f.boot(f.nodes...)
	runs := map[*member]int64{b: f.begin("late-b", b), c: f.begin("late-c", c)}
	b.path.drop()
	c.freeze()
	f.eventually("a report that is cut off halfway, and keeps its row locked", func() error {
		conn, err := pgconn.Connect(t.Context(), f.url)
		if err != nil {
			return err
		}
		t.Cleanup(func() { conn.Conn().Close() })
		conn.Frontend().SendParse(&pgproto3.Parse{Query: fmt.Sprint("UPDATE wasched.claims SET node = node WHERE run = ", runs[c])})
		conn.Frontend().SendBind(&pgproto3.Bind{})
		conn.Frontend().SendExecute(&pgproto3.Execute{})
		return conn.Frontend().Flush()
	})
	f.trigger("nap-c") // it is claimed for c, which still seems alive, and must not keep the lock
	for m := range runs {
		m.write("gate/1", nil)
	}
	for _, run := range runs {
		f.wantLost(run)
	}
	f.achieve("nap-a", journal.OK)
	b.path.heal()
	c.thaw()
	for m, run := range runs {
		f.achieve("one-"+m.name, journal.OK) // a node reports in order
		f.wantLost(run)
		// A trigger that had to be repeated may have left a second run, which is free to succeed.
		all := f.records(journal.Query{Job: "late-" + m.name})
		if state := f.state("late-" + m.name); len(all) == 1 && len(state) > 0 {
			t.Errorf("the lost run on %s has left the state %q", m.name, state)
		}
		f.achieve("late-"+m.name, journal.OK)
		if len(f.state("late-"+m.name)) != 1 {
			t.Errorf("an ok run on %s has left no state", m.name)
		}
	}
}
