package main

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/wasched/wasched/internal/spell"
)

// failover measures how long a cluster stands still when its leader fails, and how long
// the run that the leader had goes on counting as running.
func failover(ctx context.Context, l *lab) (rows []row, err error) {
	const (
		rounds   = 3
		lostGoal = 15 * time.Second
		file     = heartbeat + "[jobs.long]\nschedule = \"@start\"\nplugin = \"nap.c\"\nargs = [3600000]\ntimeout = \"1h\"\n"
	)
	within := func(work string, times []time.Duration, goal time.Duration) row {
		worst := slices.Max(times)
		return row{work: work, ours: spell.Roughly(worst), target: "within " + spell.Roughly(goal), met: worst <= goal}
	}
	for _, c := range []struct {
		fate   string
		signal syscall.Signal
		goal   time.Duration
	}{{"killed", syscall.SIGKILL, 5 * time.Second}, {"frozen", syscall.SIGSTOP, 15 * time.Second}} {
		resumed, lost := make([]time.Duration, rounds), make([]time.Duration, rounds)
		for i := range rounds {
			err := l.withFleet(ctx, 3, file, func(f *fleet) (err error) {
				resumed[i], lost[i], err = f.failLeader(ctx, c.signal)
				return err
			})
			if err != nil {
				return nil, err
			}
		}
		rows = append(rows,
			within("cluster: from a leader being "+c.fate+" to the next ok record, worst of 3", resumed, c.goal),
			within("and to the record `lost` of its own run", lost, lostGoal))
	}
	return rows, nil
}

// failLeader returns the times from the signal to the first ok record of a later slot,
// and to the end of the long run, which the leader has because it was the first node.
func (f *fleet) failLeader(ctx context.Context, signal syscall.Signal) (resumed, lost time.Duration, err error) {
	leader := f.nodes[0]
	time.Sleep(2 * time.Second)
	if err := leader.cmd.Process.Signal(signal); err != nil {
		return 0, 0, err
	}
	failed := time.Now()
	f.nodes = f.nodes[1:]
	defer func() {
		_ = leader.cmd.Process.Kill()
		_ = leader.cmd.Wait() // which says that it was killed
	}()
	for ; resumed == 0 || lost == 0; time.Sleep(10 * time.Millisecond) {
		var ran, ended bool
		err := f.db.QueryRow(ctx, `SELECT
			EXISTS (SELECT FROM wasched.runs WHERE status = 'ok' AND due > $1),
			EXISTS (SELECT FROM wasched.runs WHERE status = 'lost' AND job = 'long' AND node = 'node-0')`, failed).Scan(&ran, &ended)
		if err != nil || time.Since(failed) > time.Minute {
			return 0, 0, errors.Join(err, errors.New("the cluster did not recover"))
		}
		if ran && resumed == 0 {
			resumed = time.Since(failed)
		}
		if ended && lost == 0 {
			lost = time.Since(failed)
		}
	}
	return resumed, lost, nil
}
