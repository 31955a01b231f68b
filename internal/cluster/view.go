package cluster

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/node"
	"github.com/wasched/wasched/internal/postgres"
	"github.com/wasched/wasched/internal/release"
	"github.com/wasched/wasched/scheduler/journal"
)

// View is a cluster as a command sees it, from anywhere.
type View struct {
	*postgres.DB
	// Path is where the cluster's file counts as being, for its relative paths.
	Path string
}

// Client returns the service of the leader. Records and logs come straight from the
// database, and so does all else that can while there is no leader.
func (v View) Client() *api.Client {
	return v.client(func() *node.Leader { return nil }, func() error { return nil })
}

// client is Client for a node, which may be the leader itself, or have to wait before it uses the tables.
func (v View) client(local func() *node.Leader, closed func() error) *api.Client {
	var last atomic.Pointer[release.Release] // a job is asked about only after its file
	file := func(ctx context.Context) (*config.File, error) {
		r, err := v.Release(ctx, nil)
		if err != nil {
			return nil, err
		}
		last.Store(r)
		return r.Config, nil
	}
	runs := func(job *config.Job) string { return last.Load().Runs(job) }
	return api.NewRemoteClient(leaderTransport{v.DB, local, closed}, api.Shared{Journal: v, File: file, Runs: runs, Closed: closed})
}

// Release returns the release in force. Its plugins can be run if there is a cache to compile them in.
func (v View) Release(ctx context.Context, cache *release.Cache) (*release.Release, error) {
	return (&releases{db: v.DB, path: v.Path, cache: cache}).latest(ctx)
}

// File returns the schedules in force.
func (v View) File(ctx context.Context) (*config.File, error) {
	r, err := v.Release(ctx, nil)
	if err != nil {
		return nil, err
	}
	return r.Config, nil
}

// History adds the node to the records of runs in progress.
func (v View) History(ctx context.Context, q journal.Query) ([]journal.Record, error) {
	records, err := v.DB.History(ctx, q)
	running := map[int64]*journal.Record{}
	var runs []int64
	for i, r := range records {
		if r.Status == journal.Running {
			running[r.Run], runs = &records[i], append(runs, r.Run)
		}
	}
	if err != nil || runs == nil {
		return records, err
	}
	var (
		run  int64
		node string
	)
	rows, _ := v.Pool.Query(ctx, `SELECT run, node_name FROM claims WHERE run = ANY($1)`, runs)
	_, err = pgx.ForEachRow(rows, []any{&run, &node}, func() error {
		running[run].Node = node
		return nil
	})
	return records, err
}

// NodeStatus is a node as `nodes --json` shows it.
type NodeStatus struct {
	Name    string    `json:"node"`
	Role    string    `json:"role"` // "leader", "standby" or "worker"
	Alive   bool      `json:"alive"`
	Queues  []string  `json:"queues"`
	Workers int       `json:"workers"` // for each queue; 0 while it starts or stops
	Running int       `json:"running"`
	Started time.Time `json:"started"`
	Seen    time.Time `json:"seen"`
}

// Nodes lists the nodes by name, with those that died in the last hour and have not come back.
func (v View) Nodes(ctx context.Context) ([]NodeStatus, error) {
	rows, _ := v.Pool.Query(ctx, `
		SELECT name, CASE WHEN session IN (SELECT session FROM leader) THEN 'leader' WHEN leads THEN 'standby' ELSE 'worker' END,
			session IN (SELECT session FROM working_nodes), queues, workers,
			(SELECT count(*) FROM claims WHERE node = session AND outcome IS NULL), started, seen
		FROM nodes ORDER BY name, session DESC`)
	nodes, err := pgx.CollectRows(rows, pgx.RowToStructByPos[NodeStatus])
	previous := ""
	return slices.DeleteFunc(nodes, func(n NodeStatus) bool {
		superseded := n.Name == previous && !n.Alive
		previous = n.Name
		return superseded
	}), err
}

func queueOf(job *config.Job) string { return cmp.Or(job.Queue, DefaultQueue) }

// Need is a queue that enabled jobs use, with the first of them.
type Need struct{ Queue, Job string }

// needsOf goes by the order of the file.
func needsOf(file *config.File) (needs []Need) {
	seen := map[string]bool{}
	for _, job := range file.Jobs {
		if queue := queueOf(job); job.Enabled && !seen[queue] {
			seen[queue], needs = true, append(needs, Need{queue, job.Name})
		}
	}
	return needs
}

// Unserved returns the needs of a file whose queue none of the living nodes takes.
func Unserved(file *config.File, nodes []NodeStatus) []Need {
	return slices.DeleteFunc(needsOf(file), func(need Need) bool {
		return slices.ContainsFunc(nodes, func(n NodeStatus) bool { return n.Alive && slices.Contains(n.Queues, need.Queue) })
	})
}
