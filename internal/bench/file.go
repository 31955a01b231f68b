package main

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/wasched/wasched/internal/spell"
)

// largeFile has 100,000 idle jobs. With another shift, each has another schedule.
func largeFile(shift int) string {
	var file strings.Builder
	for i := range idleJobs {
		fmt.Fprintf(&file, "[jobs.%s]\nschedule = %q\nplugin = \"hello.c\"\nargs = [\"--customer\", \"%d\"]\ntimeout = \"30s\"\n\n", jobName(i), distant(i+shift), i)
	}
	return file.String()
}

// file measures the daemon with a file of 100,000 jobs.
func file(ctx context.Context, l *lab) (rows []row, err error) {
	const (
		latest   = 50 * time.Millisecond
		resident = 250e6
		idleFor  = 10 * time.Second
		idleCPU  = 0.5 // percent of a core
	)
	first, second := largeFile(0), largeFile(1)
	var parses []time.Duration
	for range 3 {
		began := time.Now()
		if _, err := toml.Decode(first, new(map[string]any)); err != nil {
			return nil, err
		}
		parses = append(parses, time.Since(began))
		debug.FreeOSMemory()
	}
	timed := func(work string, since time.Time) {
		rows = append(rows, compare("100,000 jobs in the file: "+work, time.Since(since), median(parses), yardstick("parsing it alone", atMost(1.5))))
	}
	dir, err := l.project(ctx, heartbeat+first, "hello.c")
	if err != nil {
		return nil, err
	}
	reload := func(p *process, text string) (saved time.Time, log []byte, err error) {
		if err := save(dir, text); err != nil {
			return saved, nil, err
		}
		saved = time.Now()
		log, err = p.await(`"event":"reload","ok":true`)
		return saved, log, err
	}
	err = l.withDaemon(ctx, dir, func(p *process) error {
		if _, err := p.await(`"status":"ok"`); err != nil {
			return err
		}
		timed("from launch to the first record", p.launched)
		if _, err := p.observe(2 * time.Second); err != nil {
			return err
		}
		for _, c := range []struct{ work, text string }{
			{"reload, one job changed", strings.Replace(first, "30s", "40s", 1)}, {"reload, every schedule changed", second},
		} {
			saved, during, err := reload(p, heartbeat+c.text)
			if err != nil {
				return err
			}
			timed(c.work, saved)
			after, err := p.observe(2 * time.Second)
			if err != nil {
				return err
			}
			late, err := heartbeatLateness(append(during, after...))
			if err != nil {
				return err
			}
			worst := slices.Max(late)
			rows = append(rows, row{work: "a 10ms job meanwhile, worst lateness", ours: spell.Roughly(worst), target: "under " + spell.Roughly(latest), met: worst < latest})
		}

		if _, _, err := reload(p, second); err != nil { // without the heartbeat, all is idle
			return err
		}
		time.Sleep(3 * time.Second)
		before, err := p.usage()
		if err != nil {
			return err
		}
		time.Sleep(idleFor)
		after, err := p.usage()
		percent := 100 * float64(after.cpu-before.cpu) / float64(idleFor)
		rows = append(rows,
			row{work: "resident memory after those reloads", ours: megabytes(after.resident), target: "under " + megabytes(resident), met: after.resident < resident},
			row{work: "CPU while they are idle", ours: fmt.Sprintf("%.1f%%", percent), target: fmt.Sprintf("under %g%%", idleCPU), met: percent < idleCPU})
		return err
	})
	return rows, err
}
