package postgres

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// This file deals with connections that are not what they seem: shared, dropped or stalled.

var errSharedSession = errors.New("a pooler shares its sessions between clients, which breaks the locks that keep a slot from running twice; " +
	"set its pool_mode to session, or connect directly")

// checkSessions refuses a pooler in transaction mode. Through one, two connections get the same
// session of the server, or one connection gets several.
func (db *DB) checkSessions(ctx context.Context) error {
	var conns [2]*pgx.Conn
	for i := range conns {
		conn, err := db.Connect(ctx, "wasched")
		if err != nil {
			return err
		}
		defer func() { _ = conn.Close(ctx) }()
		conns[i] = conn
	}
	var pids []int
	for _, conn := range []*pgx.Conn{conns[0], conns[1], conns[0], conns[0]} {
		var pid int
		if err := conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeExec).Scan(&pid); err != nil {
			return err
		}
		pids = append(pids, pid)
	}
	if pids[1] == pids[0] || pids[2] != pids[0] || pids[3] != pids[0] {
		return errSharedSession
	}
	return nil
}

// socket is a connection that its DB knows of until it is closed.
type socket struct {
	net.Conn
	db *DB
}

func (db *DB) tracking(dial pgconn.DialFunc) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		db.sockets.Store(conn, nil)
		return socket{conn, db}, nil
	}
}

func (s socket) Close() error {
	s.db.sockets.Delete(s.Conn)
	return s.Conn.Close()
}

// CloseSockets cuts every connection, also those of [DB.Connect]. The pool makes new ones.
func (db *DB) CloseSockets() {
	for conn := range db.sockets.Range {
		_ = socket{conn.(net.Conn), db}.Close()
	}
}

// blockingFor is how long a stalled session may keep the leader waiting for a row.
const blockingFor = 2 * time.Second

// EndStalled ends the sessions that hold a cluster up. One that falls silent halfway through a
// statement counts as active, so no timeout of the server's ends it. It goes if it blocks the
// leader. The leader's own goes once it has stalled, or its node has had no heartbeat, for deadAfter.
func (db *DB) EndStalled(ctx context.Context, deadAfter time.Duration) error {
	_, err := db.Pool.Exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE datname = current_database() AND usename = current_user AND (
			pid IN (SELECT pid FROM leader JOIN nodes USING (session) WHERE seen < now() - $1::interval)
			OR state = 'active' AND wait_event IN ('ClientRead', 'ClientWrite') AND (
				state_change < now() - $2::interval AND pid IN (SELECT unnest(pg_blocking_pids(pid)) FROM leader)
				OR state_change < now() - $1::interval AND pid IN (SELECT pid FROM leader)))`,
		deadAfter, blockingFor)
	return err
}
