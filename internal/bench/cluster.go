package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/spell"
)

// A load is how a cluster fares with a file.
type load struct {
	rate float64 // runs a second that ended ok
	cost bill    // of each
}

// cluster measures how many runs a cluster does, what each costs, and what more nodes bring.
func cluster(ctx context.Context, l *lab) ([]row, error) {
	const (
		least = 2000
		gain  = 2.5
	)
	// Slots that cannot be run are skipped, which costs something too, so the load is
	// raised only as long as that brings more runs.
	var best load
	for jobs := 300; ; jobs += jobs / 2 {
		next, err := l.carry(ctx, 3, repeating(jobs, "hello.c"))
		if err != nil {
			return nil, err
		}
		gained := next.rate > 1.05*best.rate
		if next.rate > best.rate {
			best = next
		}
		if !gained {
			break
		}
	}
	naps := "workers = 16\n" + repeating(200, "nap.c")
	one, err := l.carry(ctx, 1, naps)
	if err != nil {
		return nil, err
	}
	three, err := l.carry(ctx, 3, naps)
	if err != nil {
		return nil, err
	}
	cost := best.cost
	return []row{
		{
			work: "cluster: runs of C hello, with 3 nodes and PostgreSQL on one machine", ours: fmt.Sprintf("%.0f/s", best.rate),
			target: fmt.Sprintf("at least %d/s", least), met: best.rate >= least,
		},
		{work: "PostgreSQL's CPU for each", ours: fmt.Sprintf("%s, of which %s on the leader's connection", spell.Roughly(cost.server), spell.Roughly(cost.writer))},
		{work: "the nodes' CPU for each", ours: fmt.Sprintf("%s on the leader, %s on the others", spell.Roughly(cost.leader), spell.Roughly(cost.others))},
		{work: "write-ahead log for each", ours: fmt.Sprint(cost.wal, " B")},
		{
			work: "cluster: runs that sleep 200ms, 3 nodes of 16 workers", ours: fmt.Sprintf("%.0f/s", three.rate), peer: fmt.Sprintf("%.0f/s, 1 node", one.rate),
			ratio: fmt.Sprintf("%.2fx as many", three.rate/one.rate), target: fmt.Sprintf("at least %gx", gain), met: three.rate >= gain*one.rate,
		},
	}, nil
}

// repeating returns a file in which each job asks for ten runs a second. It keeps so few
// records that each run of the window pays for deleting one.
func repeating(jobs int, plugin guest) string {
	var file strings.Builder
	for i := range jobs {
		fmt.Fprintf(&file, "[jobs.%s]\nschedule = \"every 100ms\"\nplugin = %q\nkeep = 20\n", jobName(i), plugin)
	}
	return file.String()
}

// carry counts the records in the leader's log, which has each once it is committed.
func (l *lab) carry(ctx context.Context, nodes int, file string) (result load, err error) {
	const window = 15 * time.Second
	err = l.withFleet(ctx, nodes, file, func(f *fleet) error {
		leader := f.nodes[0]
		if _, err := leader.observe(2 * warmUp); err != nil {
			return err
		}
		began := time.Now()
		before, err := f.bill(ctx)
		if err != nil {
			return err
		}
		log, err := leader.observe(window)
		if err != nil {
			return err
		}
		took := time.Since(began)
		after, err := f.bill(ctx)
		if err != nil {
			return err
		}
		records, err := successes(log)
		if err == nil {
			result = load{float64(len(records)) / took.Seconds(), after.each(before, len(records))}
		}
		return err
	})
	return result, err
}
