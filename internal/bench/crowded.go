package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/wasched/wasched/internal/spell"
)

const (
	heartbeat = "[jobs.heartbeat]\nschedule = \"every 10ms\"\nplugin = \"hello.c\"\n"
	beat      = 10 * time.Millisecond
)

// heartbeatLateness returns the lateness of each slot of the one job that ends ok in the
// log. A slot that was skipped is late until the next run starts.
func heartbeatLateness(log []byte) (late []time.Duration, err error) {
	records, err := successes(log)
	if err != nil {
		return nil, err
	}
	slot := records[0].Due
	for _, r := range records {
		for ; !slot.After(r.Due); slot = slot.Add(beat) {
			late = append(late, r.Started.Sub(slot))
		}
	}
	return late, nil
}

// crowded measures a frequent job's lateness while other guests want every core.
func crowded(ctx context.Context, l *lab) (rows []row, err error) {
	const (
		spinners = 32
		target   = 25 * time.Millisecond
	)
	file := heartbeat
	for i := range spinners {
		file += fmt.Sprintf("[jobs.%s]\nschedule = \"@start\"\nplugin = \"spin.c\"\n", jobName(i))
	}
	dir, err := l.project(ctx, file, "hello.c", "spin.c")
	if err != nil {
		return nil, err
	}
	err = l.withDaemon(ctx, dir, func(p *process) error {
		log, err := p.observe(10 * time.Second)
		if err != nil {
			return err
		}
		if u, err := p.usage(); err != nil || u.cpu < 5*time.Second {
			return errors.Join(err, errors.New("the guests did not spin"))
		}
		late, err := heartbeatLateness(log)
		if err != nil {
			return err
		}
		p99 := percentile99(late)
		rows = []row{{work: "a 10ms job beside 32 spinning guests, lateness p99", ours: spell.Roughly(p99), target: "under " + spell.Roughly(target), met: p99 < target}}
		return nil
	})
	return rows, err
}
