package planner

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/work"
)

// farm is a planner with machines, whose jobs run when they are triggered.
type farm struct {
	*testing.T
	*Planner
}

// offer is a machine with so many workers for each of the queues "" and "q".
func offer(id int64, workers int, memory int64) work.Machine {
	return work.Machine{ID: id, Workers: map[string]int{"": workers, "q": workers}, Memory: memory}
}

func newFarm(t *testing.T, machines ...work.Machine) farm {
	f := farm{t, planned(nil)}
	f.SetMachines(machines)
	return f
}

func (f farm) ask(name string, job work.Job) int64 {
	job.Name, job.Overlap = name, work.OverlapAllow
	f.Set(&job)
	f.Advance(f.now.Add(time.Millisecond))
	return must(f.Trigger(name, work.Ask{}))
}

// want checks what the next plan starts, each as JOB@MACHINE.
func (f farm) want(starts string) []*Claim {
	f.Helper()
	plan := f.Plan()
	var got []string
	for _, c := range plan.Starts {
		got = append(got, fmt.Sprint(c.Job, "@", c.Machine))
	}
	if strings.Join(got, " ") != starts {
		f.Fatalf("it starts %q, want %q", got, starts)
	}
	return plan.Starts
}

func (f farm) wantWait(job, text string) {
	f.Helper()
	if got := must(f.Status(job)).WaitsFor; got != text {
		f.Errorf("%s waits for %q, want %q", job, got, text)
	}
}

func TestEachRunGoesToAMachineWithRoom(t *testing.T) {
	f := newFarm(t, offer(1, 8, 100), offer(2, 8, 100), offer(3, 8, 100))
	for range 7 {
		f.ask("a", work.Job{Memory: 50})
	}
	runs := f.want("a@1 a@2 a@3 a@1 a@2 a@3")
	f.wantWait("a", "memory (300B in use by a ×6)")
	endOK(f.Planner, runs[1])
	f.want("a@2")
}

func TestRunsOfAMachineThatLeavesTakeNoRoomFromOthers(t *testing.T) {
	for _, machine := range []work.Machine{offer(1, 2, 1000), offer(1, 8, 100)} {
		f := newFarm(t, machine)
		f.ask("long", work.Job{Memory: 50})
		f.ask("long", work.Job{Memory: 50})
		f.want("long@1 long@1")
		other := machine
		other.ID = 2
		f.SetMachines([]work.Machine{other})
		for range 3 {
			f.ask("tick", work.Job{Memory: 50})
		}
		f.want("tick@2 tick@2")
		f.SetMachines([]work.Machine{machine, other}) // it was only away, and is still full
		f.want("")
	}
}

func TestAMachinesQueuesShareItsMemoryAndNotItsWorkers(t *testing.T) {
	f := newFarm(t, offer(1, 1, 100))
	f.ask("a", work.Job{Memory: 50})
	f.ask("b", work.Job{Memory: 10})
	f.ask("c", work.Job{Memory: 50, Policy: work.Policy{Queue: "q"}})
	f.ask("d", work.Job{Memory: 50, Policy: work.Policy{Queue: "q"}})
	f.want("a@1 c@1")
	f.wantWait("b", "a worker (1 worker, in use by a)")
	f.SetMachines([]work.Machine{offer(1, 9, 100)}) // its runs count under new limits too
	f.want("")
	f.wantWait("d", "memory (100B in use by a, c)")
}

func TestAnAdoptedRunCountsOnItsMachine(t *testing.T) {
	adopted := Adopt(journal.Ticket{ID: 1, Job: "old", Machine: 1, Memory: 100}, epoch, nil)
	f := farm{t, New(journal.Snapshot{LastRun: 1}, Config{Adopted: []*Claim{adopted}}, epoch)}
	f.SetMachines([]work.Machine{offer(1, 8, 100), offer(2, 8, 100)})
	f.Begin()
	f.ask("a", work.Job{Memory: 100})
	f.ask("a", work.Job{Memory: 100})
	f.want("old@1 a@2")
}

func TestALargeRunKeepsOneMachineAndItsLock(t *testing.T) {
	f := newFarm(t, offer(1, 8, 100), offer(2, 8, 100))
	f.ask("slow", work.Job{Memory: 10, Timeout: time.Hour})
	f.ask("quick", work.Job{Memory: 10, Timeout: time.Minute})
	quick := f.want("slow@1 quick@2")[1]
	f.ask("large", work.Job{Memory: 100, Policy: work.Policy{Lock: "db"}})
	f.ask("rival", work.Job{Memory: 10, Timeout: time.Second, Policy: work.Policy{Lock: "db"}})
	f.ask("small", work.Job{Memory: 10, Timeout: time.Hour})
	f.ask("small", work.Job{Memory: 10, Timeout: time.Hour})
	f.want("small@1 small@1")
	f.wantWait("rival", `the lock "db", kept for large`)
	endOK(f.Planner, quick)
	f.want("large@2")
}

func TestOnlyARunThatFitsNowhereExceedsItsMachine(t *testing.T) {
	f := newFarm(t, offer(1, 8, 100), offer(2, 8, 200))
	f.ask("large", work.Job{Memory: 200})
	f.ask("large", work.Job{Memory: 200})
	f.ask("huge", work.Job{Memory: 500})
	f.want("large@2 huge@1")
}

func TestARecalledTriggerKeepsItsIDAndItsTurnButNotItsLock(t *testing.T) {
	f := newFarm(t, offer(1, 1, 0), offer(2, 1, 0))
	locked := work.Job{Policy: work.Policy{Lock: "db"}}
	id := f.ask("a", locked)
	f.ask("a", locked)
	recall := func(c *Claim) { f.End(c, journal.Outcome{Recalled: true}, Span{}) }
	recall(f.want("a@1")[0])
	again := f.want("a@2")[0]
	if again.ID != id {
		t.Errorf("run %d starts in place of %d", again.ID, id)
	}

	f.SetMachines([]work.Machine{{ID: 3, Workers: map[string]int{"q": 1}}})
	recall(again)
	locked.Queue = "q"
	f.ask("b", locked)
	f.want("b@3")
	if status := must(f.Status("a")); status.Waiting != 2 || len(status.Running) > 0 || status.Standing != journal.StandingOK || f.CancelRun(id) != nil {
		t.Errorf("it has %+v, or run %d cannot be canceled", status, id)
	}
}

// Machines come, go and change, and runs are recalled. None may get too much, none may idle
// while something waits, and every trigger runs once.
func TestMachinesAtRandom(t *testing.T) {
	for seed := range *seeds {
		random, f := rand.New(rand.NewPCG(seed, 1)), newFarm(t, offer(1, 1, 100))
		machines, asked := []work.Machine{offer(1, 1, 100)}, map[int64]bool{}
		for step := 0; step < 200 || len(asked) > 0; step++ {
			if step < 200 {
				name := random.IntN(6)
				asked[f.ask(fmt.Sprint(name), work.Job{
					Memory: []int64{10, 50, 100}[name%3], Timeout: time.Duration(name+1) * time.Second, Policy: work.Policy{Queue: []string{"", "q"}[name%2]},
				})] = true
			}
			if random.IntN(10) == 0 {
				machines = nil
				for _, id := range random.Perm(4)[random.IntN(4):] {
					machines = append(machines, offer(int64(id), 1+random.IntN(3), 100*(1+random.Int64N(2))))
				}
				f.SetMachines(machines)
			}
			for _, c := range f.claims() {
				switch fate := random.IntN(6); {
				case fate == 0:
					f.End(c, journal.Outcome{Recalled: true}, Span{})
				case fate < 3 && !asked[c.ID]:
					t.Fatalf("seed %d: run %d runs twice", seed, c.ID)
				case fate < 3:
					delete(asked, c.ID)
					endOK(f.Planner, c)
				}
			}
			starts := f.Plan().Starts
			for _, m := range machines {
				f.checkLoad(m, starts, len(asked) > f.Running())
			}
		}
	}
}

func (f farm) checkLoad(m work.Machine, starts []*Claim, someWait bool) {
	runs, memory := map[string]int{}, int64(0)
	for _, c := range f.claims() {
		if c.Machine == m.ID {
			runs[c.Queue]++
			memory += c.Memory
		}
	}
	tooMuch := func(c *Claim) bool {
		return c.Machine == m.ID && (memory > m.Memory || runs[c.Queue] > m.Workers[c.Queue])
	}
	if slices.ContainsFunc(starts, tooMuch) || len(runs) == 0 && someWait {
		f.Fatalf("%+v has the runs %v, with %d of memory", m, runs, memory)
	}
}
