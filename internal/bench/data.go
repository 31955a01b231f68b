package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler/journal"
)

const (
	hookSecret  = "the-secret-of-the-benchmark"
	hookSenders = 64
)

// hooks floods one job of the real daemon, and counts the runs that end meanwhile.
func hooks(ctx context.Context, l *lab) (rows []row, err error) {
	for _, c := range []struct {
		work, keys   string
		size, target int
	}{
		{"side by side", `overlap = "allow"`, 1 << 10, 5000},
		{"one at a time, as by default", "", 1 << 10, 5000},
		{"side by side, of 256 KiB each", `overlap = "allow"`, 256 << 10, 0},
	} {
		rate, late, err := l.flood(ctx, c.keys, c.size)
		if err != nil {
			return nil, err
		}
		r := row{work: "hooks accepted and run, " + c.work, ours: fmt.Sprintf("%.0f/s", rate)}
		if c.target > 0 {
			r.target, r.met = fmt.Sprintf("at least %d/s", c.target), rate >= float64(c.target)
		}
		rows = append(rows, r, row{work: "a 10ms job meanwhile, lateness p99", ours: spell.Roughly(late)})
	}
	return rows, nil
}

func (l *lab) flood(ctx context.Context, keys string, size int) (rate float64, late time.Duration, err error) {
	dir, err := l.project(ctx, heartbeat+"[jobs.hooked]\nplugin = 'hello.c'\nhook.file = 'secret'\n"+keys, "hello.c")
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "secret"), []byte(hookSecret), 0o600)
	}
	if err != nil {
		return 0, 0, err
	}
	p, err := l.launch(ctx, dir, "--listen", "127.0.0.1:0")
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, p.stop()) }()
	site, err := awaitSite(filepath.Join(dir, "log"))
	if err != nil {
		return 0, 0, err
	}
	flooding, stop := context.WithCancelCause(ctx)
	var senders sync.WaitGroup
	defer senders.Wait()
	defer stop(nil)
	client, body := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: hookSenders}}, bytes.Repeat([]byte("x"), size)
	for sender := range hookSenders {
		senders.Go(func() {
			for n := 0; flooding.Err() == nil; n++ {
				if err := deliver(flooding, client, site+"/hooks/hooked", fmt.Sprint(sender, "-", n), body); err != nil {
					stop(err)
				}
			}
		})
	}
	_, err = p.observe(warmUp)
	began := time.Now()
	log, failure := p.observe(window)
	took := time.Since(began)
	if err := errors.Join(err, failure, context.Cause(flooding)); err != nil {
		return 0, 0, err
	}
	var beats []byte
	for line := range bytes.Lines(log) {
		if !bytes.Contains(line, []byte(`"job":"hooked"`)) {
			beats = append(beats, line...)
		} else if bytes.Contains(line, []byte(`"status":"ok"`)) {
			rate += 1 / took.Seconds()
		}
	}
	lateness, err := heartbeatLateness(beats)
	if err != nil {
		return 0, 0, err
	}
	return rate, percentile99(lateness), nil
}

// deliver sends one delivery, which has an id. If the queue is full, it rests a little.
func deliver(ctx context.Context, client *http.Client, url, id string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + hookSecret}, "Idempotency-Key": {id}}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode == http.StatusTooManyRequests {
		time.Sleep(50 * time.Millisecond)
	} else if response.StatusCode != http.StatusAccepted {
		return fmt.Errorf("%s: %s", response.Status, answer)
	}
	return err
}

// chain measures the time from a parent's end to its follower's start, in the real daemon.
func chain(ctx context.Context, l *lab) (rows []row, err error) {
	const target = 2 * time.Millisecond
	for _, size := range []int64{0, 10 << 10, 1 << 20} {
		file := fmt.Sprintf("[jobs.parent]\nschedule = 'every 50ms'\nplugin = 'output.c'\nargs = [%d]\n[jobs.follower]\nafter = 'parent'\nplugin = 'hello.c'\n", size)
		dir, err := l.project(ctx, file, "hello.c", "output.c")
		if err != nil {
			return nil, err
		}
		var gaps []time.Duration
		err = l.withDaemon(ctx, dir, func(p *process) error {
			log, err := p.observe(10 * time.Second)
			records, failure := successes(log)
			for _, r := range records {
				i := slices.IndexFunc(records, func(parent journal.Record) bool { return fmt.Sprint(parent.Run) == string(r.Parents) })
				if i >= 0 && r.InputBytes == size {
					gaps = append(gaps, r.Started.Sub(records[i].Started.Add(records[i].Duration)))
				}
			}
			return errors.Join(err, failure)
		})
		if err != nil || len(gaps) == 0 {
			return nil, errors.Join(err, errors.New("no follower has run"))
		}
		rows = append(rows, row{
			work: "from a parent's end to its follower's start, with an output of " + spell.FormatSize(size),
			ours: fmt.Sprintf("%s; p99 %s", spell.Roughly(median(gaps)), spell.Roughly(percentile99(gaps))), target: "under " + spell.Roughly(target), met: median(gaps) < target,
		})
	}
	return rows, nil
}
