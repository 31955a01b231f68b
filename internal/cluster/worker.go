package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"github.com/wasched/wasched/internal/events"
	"github.com/wasched/wasched/internal/logging"
	"github.com/wasched/wasched/internal/sweep"
	"github.com/wasched/wasched/scheduler"
)

// takeRuns follows the releases, and takes tickets until ctx ends.
func (n *Node) takeRuns(ctx context.Context) {
	var (
		crews   sync.WaitGroup
		limits  scheduler.Limits
		dismiss = func() {}
	)
	defer crews.Wait()
	for ok := true; ok; ok = n.signals[newRelease].wait(ctx, beatEvery) {
		r, err := n.refresh(ctx)
		if err == nil {
			n.baffled.Store(false)
		} else if errors.Is(err, errUnreadable) && !n.baffled.Swap(true) { // it would fail every run that it took
			n.log.Error("this node takes no runs", "event", "reload", "ok", false, "error", err)
			dismiss()
			limits = scheduler.Limits{}
			n.offer(ctx, 0)
		}
		if err != nil || r.file.Limits() == limits {
			continue
		}
		// River's limits are fixed, so new ones take a new client. The old one ends with its runs.
		crewCtx, cancel := context.WithCancel(ctx)
		stop, err := n.hire(crewCtx, r)
		if err != nil {
			cancel()
			continue
		}
		dismiss()
		limits, dismiss = r.file.Limits(), cancel
		crews.Go(func() {
			<-crewCtx.Done()
			stop()
		})
		n.offer(ctx, min(limits.Workers, river.QueueNumWorkersMax))
		n.hired.raise()
	}
	dismiss()
	n.offer(context.WithoutCancel(ctx), 0)
}

// offer tells the leader how many runs this node takes from each of its queues.
func (n *Node) offer(ctx context.Context, workers int) {
	n.session.workers.Store(int32(workers))
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	// If this fails, the next heartbeat says the same.
	_, _ = n.db.Pool.Exec(ctx, `WITH told AS (UPDATE nodes SET workers = $2 WHERE session = $1) SELECT pg_notify('wasched', $3)`,
		n.session.id, workers, newCapacity)
}

// latestRelease returns 0 if there is none.
func (n *Node) latestRelease(ctx context.Context) (id int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, askWithin)
	defer cancel()
	err = n.db.Pool.QueryRow(ctx, `SELECT coalesce(max(id), 0) FROM releases`).Scan(&id)
	return id, err
}

// refresh returns the latest release, with the plugins of this node's queues compiled.
func (n *Node) refresh(ctx context.Context) (*release, error) {
	id, err := n.latestRelease(ctx)
	if err != nil {
		return nil, err
	}
	old := n.release.Load()
	if old != nil && old.id == id {
		return old, nil
	}
	if id == 0 {
		return nil, errNoRelease
	}
	r, err := n.library.release(ctx, id)
	if err != nil {
		return nil, err
	}
	width, seen := 0, map[string]bool{}
	for _, job := range r.file.Jobs {
		width = max(width, logging.Width(job.Name))
		if job.Enabled && !seen[job.Plugin] && slices.Contains(n.options.Queues, queueOf(job)) {
			seen[job.Plugin] = true
			if plugin, err := n.library.plugin(ctx, r, job.Plugin); err == nil { // else its runs say why
				plugin.Release()
			}
		}
	}
	n.options.Log.Align(width)
	n.release.Store(r)
	n.library.keep(r)
	sweep.ShrinkSoon(len(r.file.Jobs))
	if old != nil && n.term.Load() == nil {
		events.Difference(n.log, old.file, r.file)
	}
	return r, nil
}
