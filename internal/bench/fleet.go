package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/wasched/wasched/internal/postgres/pgtest"
)

// A fleet is a cluster on this machine, with a PostgreSQL of its own that waits for the disk.
// All nodes have the same file, and the first one leads.
type fleet struct {
	nodes []*process
	db    *pgx.Conn
}

func (l *lab) withFleet(ctx context.Context, size int, file string, use func(*fleet) error) (err error) {
	server, err := pgtest.New(pgtest.Durable)
	if err != nil {
		return err
	}
	f := &fleet{}
	defer func() {
		for _, node := range f.nodes {
			err = errors.Join(err, node.stop())
		}
		err = errors.Join(err, server.Close())
	}()
	if f.db, err = pgx.Connect(ctx, server.URL()); err != nil {
		return err
	}
	defer f.db.Close(ctx)
	for i := range size {
		dir, err := l.project(ctx, file, "hello.c", "nap.c")
		if err != nil {
			return err
		}
		node, err := l.launch(ctx, dir, "--database", server.URL(), "--node", fmt.Sprint("node-", i))
		if err != nil {
			return err
		}
		f.nodes = append(f.nodes, node)
	}
	return use(f)
}

// A bill is what a cluster has spent.
type bill struct {
	server, writer time.Duration // the CPU of all of PostgreSQL, and of the leader's connection
	leader, others time.Duration // that of the nodes
	wal            int64
}

func (f *fleet) bill(ctx context.Context) (b bill, err error) {
	var (
		writer   int
		backends []int
	)
	err = f.db.QueryRow(ctx, `SELECT pid, ARRAY(SELECT pid FROM pg_stat_activity), (pg_current_wal_lsn() - '0/0')::bigint FROM wasched.leader`).
		Scan(&writer, &backends, &b.wal)
	if err != nil {
		return b, err
	}
	u, err := usageOf(writer)
	b.writer = u.cpu
	for _, pid := range append(backends, u.parent) {
		u, _ := usageOf(pid) // one that has ended counts with its parent
		b.server += u.cpu
	}
	for i, node := range f.nodes {
		u, failure := node.usage()
		if err = errors.Join(err, failure); i == 0 {
			b.leader = u.cpu
		} else {
			b.others += u.cpu
		}
	}
	return b, err
}

// each returns what was spent since before, for each of so many runs.
func (b bill) each(before bill, runs int) bill {
	n := time.Duration(runs)
	return bill{
		(b.server - before.server) / n, (b.writer - before.writer) / n,
		(b.leader - before.leader) / n, (b.others - before.others) / n, (b.wal - before.wal) / int64(runs),
	}
}
