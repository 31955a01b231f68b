package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/calendar"
	"github.com/wasched/wasched/scheduler/journal"
)

var simulatedDay = time.Date(2027, time.June, 1, 0, 0, 0, 0, time.UTC)

func simulatedAt(minutes int) time.Time {
	return simulatedDay.Add(time.Duration(minutes) * time.Minute)
}

func simulatedRule(t testing.TB, text string) *calendar.Rule {
	t.Helper()
	rule, err := calendar.Parse(text, time.UTC)
	if err != nil {
		t.Fatal(err)
	}
	return rule
}

type simulatedWork func(*scheduler.Run) scheduler.Result

func (f simulatedWork) Execute(_ context.Context, run *scheduler.Run) scheduler.Result { return f(run) }

func simulatedRecords(t *testing.T, sim *scheduler.Simulation) (records []journal.Record) {
	t.Helper()
	sim.Listener = func(r journal.Record) { records = append(records, r) }
	if err := sim.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	return records
}

func TestSimulationRecords(t *testing.T) {
	type (
		job    = scheduler.Job
		policy = scheduler.Policy
	)
	hourly, once, atStart := simulatedRule(t, "@hourly"), simulatedRule(t, "0 1 * * *"), simulatedRule(t, "@start")
	failing := scheduler.Func(func(context.Context) error { return errors.New("no") })
	// Each span is from 00:00 to 03:00. A record reads: job, due, status, cause, start+minutes.
	for name, c := range map[string]struct {
		jobs []job
		took int      // minutes
		down [][2]int // minutes
		want string
	}{
		"the span has its end and not its start": {
			jobs: []job{{Name: "a", Rule: hourly}, {Name: "s", Rule: atStart}, {Name: "off", Rule: hourly, Disabled: true}},
			want: "s 00:00 ok start 00:00+0; a 01:00 ok schedule 01:00+0; a 02:00 ok schedule 02:00+0; a 03:00 ok schedule 03:00+0",
		},
		"a run that ends on a slot ends first, and within its timeout": {
			jobs: []job{{Name: "a", Rule: hourly, Timeout: time.Hour}}, took: 60,
			want: "a 01:00 ok schedule 01:00+60; a 02:00 ok schedule 02:00+60; a 03:00 running schedule 03:00+0",
		},
		"what waited for it starts before that slot is judged": {
			jobs: []job{{Name: "a", Rule: simulatedRule(t, "0,30 1,2 * * *"), Policy: policy{Overlap: scheduler.OverlapQueue}}}, took: 60,
			want: "a 01:00 ok schedule 01:00+60; a 01:30 ok schedule 02:00+60; a 02:30 skipped schedule x1; a 02:00 running schedule 03:00+0",
		},
		"a timeout is retried": {
			jobs: []job{{Name: "a", Rule: once, Timeout: 10 * time.Minute, Policy: policy{Retries: 1, RetryDelay: time.Minute}}}, took: 11,
			want: "a 01:00 timeout schedule 01:00+10; a 01:00 timeout schedule 01:11+10",
		},
		"a replaced run ends at once": {
			jobs: []job{{Name: "a", Rule: hourly, Policy: policy{Overlap: scheduler.OverlapReplace}}}, took: 90,
			want: "a 01:00 canceled schedule 01:00+60; a 02:00 canceled schedule 02:00+60; a 03:00 running schedule 03:00+0",
		},
		"locks and chains": {
			jobs: []job{{Name: "a", Rule: once, Policy: policy{Lock: "l"}}, {Name: "b", Rule: once, Policy: policy{Lock: "l"}}, {Name: "c", After: []string{"a", "b"}}},
			took: 45,
			want: "a 01:00 ok schedule 01:00+45; b 01:00 ok schedule 01:45+45; c 01:00 running after 02:30+30",
		},
		"a failure stops a chain, and a panic is one": {
			jobs: []job{{Name: "a", Rule: once, Executor: scheduler.Func(func(context.Context) error { panic("oh") })}, {Name: "b", After: []string{"a"}}},
			want: "a 01:00 failed schedule 01:00+0",
		},
		"retries with no delay come to an end": {
			jobs: []job{{Name: "a", Rule: once, Executor: failing, Policy: policy{Retries: 2, RetryDelay: 1}}},
			want: "a 01:00 failed schedule 01:00+0; a 01:00 failed schedule 01:00+0; a 01:00 failed schedule 01:00+0",
		},
		"a crash loses a run, which is retried": {
			jobs: []job{{Name: "a", Rule: once, Policy: policy{Retries: 1, RetryDelay: time.Minute}}}, took: 20, down: [][2]int{{70, 90}},
			want: "a 01:00 lost schedule 01:00+0; a 01:00 ok schedule 01:31+20",
		},
		"downtimes that overlap or touch are one": {
			jobs: []job{{Name: "a", Rule: hourly}, {Name: "s", Rule: atStart}}, down: [][2]int{{100, 150}, {30, 100}, {40, 50}, {-20, 0}, {180, 200}},
			want: "s 00:00 ok start 00:00+0; a 01:00 missed catch_up x1; a 02:00 ok catch_up 02:30+0; s 02:30 ok start 02:30+0; a 03:00 ok schedule 03:00+0",
		},
		"down from before the span": {
			jobs: []job{{Name: "a", Rule: hourly, Policy: policy{CatchUp: scheduler.CatchUpAll}}, {Name: "s", Rule: atStart}}, down: [][2]int{{-600, 150}},
			want: "a 01:00 ok catch_up 02:30+0; s 02:30 ok start 02:30+0; a 02:00 ok catch_up 02:30+0; a 03:00 ok schedule 03:00+0",
		},
		"down until after the span": {
			jobs: []job{{Name: "a", Rule: hourly}}, took: 100, down: [][2]int{{130, 600}},
			want: "a 02:00 skipped schedule x1; a 01:00 lost schedule 01:00+0",
		},
	} {
		t.Run(name, func(t *testing.T) {
			sim := &scheduler.Simulation{
				Jobs: c.jobs, From: simulatedAt(0), To: simulatedAt(180),
				Took: func(*scheduler.Run) time.Duration { return time.Duration(c.took) * time.Minute },
			}
			for _, d := range c.down {
				sim.Down = append(sim.Down, scheduler.Downtime{From: simulatedAt(d[0]), To: simulatedAt(d[1])})
			}
			var lines []string
			for _, r := range simulatedRecords(t, sim) {
				detail := fmt.Sprintf("%s+%g", r.Started.Format("15:04"), r.Duration.Minutes())
				if r.Count > 0 {
					detail = fmt.Sprint("x", r.Count)
				}
				lines = append(lines, fmt.Sprint(r.Job, " ", r.Due.Format("15:04"), " ", r.Status, " ", r.Cause, " ", detail))
			}
			if got := strings.Join(lines, "; "); got != c.want {
				t.Errorf("got\n%s\nwant\n%s", got, c.want)
			}
		})
	}
}

func TestSimulationOutlivesAJobThatAlwaysWakes(t *testing.T) {
	sim := &scheduler.Simulation{From: simulatedDay, To: simulatedDay.Add(time.Second)}
	sim.Jobs = []scheduler.Job{{
		Name: "eager", Rule: simulatedRule(t, "@start"), Policy: scheduler.Policy{MinWake: 1},
		Executor: simulatedWork(func(run *scheduler.Run) scheduler.Result {
			if status, err := sim.Job(run.Job); err != nil || !slices.Equal(status.Running, []int64{run.ID}) {
				t.Errorf("run %d sees %+v, %v", run.ID, status, err)
			}
			return scheduler.Result{Wake: sim.Now()}
		}),
	}}
	if records := simulatedRecords(t, sim); len(records) != 101 || records[100].Cause != journal.Wake {
		t.Errorf("%d records, want the start and a wake every 10ms", len(records))
	}
}

// Whatever happens, each slot is in one record or still waits, and each time alike.
func TestSimulationAccountsForEverySlot(t *testing.T) {
	const minutes = 600
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		some := func(n int) time.Duration { return time.Duration(random.IntN(n)) * time.Minute }
		took := map[string]time.Duration{}
		sim := &scheduler.Simulation{From: simulatedDay, To: simulatedAt(minutes), Limits: scheduler.Limits{Workers: 1 + random.IntN(4)}}
		sim.Took = func(run *scheduler.Run) time.Duration { return took[run.Job] }
		for _, name := range []string{"a", "b", "c", "d"} {
			took[name] = some(25)
			sim.Jobs = append(sim.Jobs, scheduler.Job{Name: name, Rule: simulatedRule(t, "every 10m"), Timeout: some(30), Policy: scheduler.Policy{
				Overlap: scheduler.Overlap(random.IntN(4)), CatchUp: scheduler.CatchUp(random.IntN(3)),
				Lock: []string{"", "l"}[random.IntN(2)], MaxLate: some(3) * 7, Retries: random.IntN(2),
			}})
		}
		for range random.IntN(4) {
			from := simulatedDay.Add(some(minutes - 100))
			sim.Down = append(sim.Down, scheduler.Downtime{From: from, To: from.Add(time.Minute + some(90))})
		}
		records := simulatedRecords(t, sim)
		if again := simulatedRecords(t, sim); !slices.Equal(records, again) {
			t.Fatalf("seed %d: a second run gives other records", seed)
		}
		slots, ids := map[string]int64{}, map[int64]bool{}
		for _, r := range records {
			if ids[r.Run] {
				t.Fatalf("seed %d: run %d came twice", seed, r.Run)
			}
			if ids[r.Run] = true; r.Attempt == 1 {
				slots[r.Job] += max(r.Count, 1)
			}
		}
		for _, job := range sim.Jobs {
			status, err := sim.Job(job.Name)
			// Retries count as waiting too.
			if n := slots[job.Name]; err != nil || n > minutes/10 || n+status.Waiting < minutes/10 || status.Retry.IsZero() && n+status.Waiting != minutes/10 {
				t.Fatalf("seed %d: job %s has %d slots in records, and %+v, %v", seed, job.Name, n, status, err)
			}
		}
	}
}

func TestSimulationEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	sim := &scheduler.Simulation{
		Jobs: []scheduler.Job{{Name: "a", Rule: simulatedRule(t, "every 1m")}}, From: simulatedDay, To: simulatedDay.AddDate(100, 0, 0),
		Listener: func(journal.Record) { cancel() },
	}
	if err := sim.Run(ctx); !errors.Is(err, context.Canceled) || !sim.Now().Equal(simulatedAt(1)) {
		t.Errorf("ended at %v with %v", sim.Now(), err)
	}
}

func TestSimulationRefusesNonsense(t *testing.T) {
	from, to := simulatedAt(0), simulatedAt(1)
	for want, sim := range map[string]*scheduler.Simulation{
		"needs a From":     {To: to},
		"not before it":    {From: to, To: from},
		"must end after":   {From: from, To: to, Down: []scheduler.Downtime{{From: to, To: from}}},
		"not be negative":  {From: from, To: to, Limits: scheduler.Limits{Workers: -1}},
		"wait for itself":  {From: from, To: to, Jobs: []scheduler.Job{{Name: "a", After: []string{"a"}}}},
		"two jobs are nam": {From: from, To: to, Jobs: []scheduler.Job{{Name: "a"}, {Name: "a"}}},
	} {
		if err := sim.Run(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkSimulation(b *testing.B) {
	sim := &scheduler.Simulation{From: simulatedDay, To: simulatedDay.Add(time.Duration(b.N/1000+1) * time.Hour)}
	for i := range 1000 {
		sim.Jobs = append(sim.Jobs, scheduler.Job{Name: fmt.Sprint("job-", i), Rule: simulatedRule(b, fmt.Sprint(i%60, " * * * *"))})
	}
	b.ReportAllocs()
	if err := sim.Run(b.Context()); err != nil {
		b.Fatal(err)
	}
}
