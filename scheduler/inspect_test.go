package scheduler

import (
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

func TestInspectAnswersAsANewSchedulerWould(t *testing.T) {
	disk := journal.NewMemory()
	jobs := []Job{
		{Name: "busy", Rule: rule("every 1m"), Executor: takes(time.Hour)},
		{Name: "broken", Rule: rule("every 1h"), Executor: takes(0), Fault: "cut short"},
		{Name: "away", Rule: rule("every 1m"), Executor: takes(0), Policy: Policy{CatchUp: CatchUpNone}},
	}
	bubble(t, Options{Journal: disk}, func(t *testing.T, s *Scheduler) {
		check(t, s.Sync(jobs, Limits{}))
		sleep(61 * time.Second)
		stored := must(disk.Load(t.Context()))
		jobs[1].Fault = ""
		for _, c := range []struct {
			job      string
			runsGoOn bool
			later    time.Duration
			want     journal.Standing
		}{
			{"busy", true, 0, journal.StandingOK},
			{"busy", false, 0, journal.StandingFailing},
			{"broken", false, 0, journal.StandingCannotLoad},
			{"away", false, 0, journal.StandingOK},
			{"away", false, time.Hour, journal.StandingMissed},
		} {
			status := must(Inspect(stored, jobs, c.runsGoOn, time.Now().Add(c.later))(c.job))
			if status.Standing != c.want || (len(status.Running) > 0) != c.runsGoOn {
				t.Errorf("%+v: the status is %+v", c, status)
			}
		}
		_, err := Inspect(stored, jobs[:1], false, time.Now())("away")
		wantError(t, err, ErrNotFound)
	})
}
