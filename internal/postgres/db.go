// Package postgres is the journal of a cluster, on PostgreSQL.
//
// Any node reads through a [DB]. The one that holds the leader's advisory lock
// writes through a [Writer], on the very connection that holds the lock, so a
// leader that has lost the lock has lost the means to write as well.
//
// The tables are described in migrations/.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Schema holds every table, River's too. A database has room for one cluster.
const Schema = "wasched"

// Advisory locks have two keys: LockClass, and one of the others.
const (
	LockClass   = 0x77617363 // "wasc"
	LockLeader  = 1
	LockMigrate = 2
)

const (
	poolSize       = 8
	connectTimeout = 5 * time.Second
	oldestServer   = 14 // the first with idle_session_timeout
	idleSession    = "idle_session_timeout"
)

// The parser's own errors quote the URL, and cannot tell what in a malformed one is the password.
var errURL = errors.New("the database URL is not valid, or names a file that cannot be read; " +
	"write postgres://USER:PASSWORD@HOST:5432/DATABASE, with any of @ / ? # % in the password percent-encoded")

// DB is a cluster's database. As a journal it only reads. It is safe for concurrent use.
type DB struct {
	Pool *pgxpool.Pool

	idleSession string // for connections of their own; those of the pool may idle
}

// Open connects to a database, and neither checks nor migrates its schema. The URL
// may set the size of the pool and any timeout. No error shows its password.
func Open(ctx context.Context, url string) (*DB, error) {
	config, err := configure(url)
	if err != nil {
		return nil, err
	}
	db := &DB{idleSession: cmp.Or(config.ConnConfig.RuntimeParams[idleSession], "10s")}
	delete(config.ConnConfig.RuntimeParams, idleSession)
	if db.Pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, fmt.Errorf("cannot use the database: %w", err)
	}
	var version int
	err = db.Pool.QueryRow(ctx, `SELECT current_setting('server_version_num')::int / 10000`).Scan(&version)
	if err == nil && version < oldestServer {
		err = fmt.Errorf("it is PostgreSQL %d, and wasched needs %d or later", version, oldestServer)
	}
	if err != nil {
		db.Close()
		return nil, fmt.Errorf("cannot use the database: %w", cause(err))
	}
	return db, nil
}

// cause picks the server's answer, or the network's, from among pgx's attempts with and without TLS.
func cause(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure
	}
	return err
}

func configure(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	// With an @ there, a piece of the password was taken for something that errors name.
	if err != nil || strings.Contains(config.ConnConfig.Host+config.ConnConfig.Database, "@") {
		return nil, errURL
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = poolSize
	}
	conn := config.ConnConfig
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, connectTimeout)
	for name, value := range map[string]string{
		"application_name":                    "wasched",
		"statement_timeout":                   "60s",
		"idle_in_transaction_session_timeout": "10s",
	} {
		conn.RuntimeParams[name] = cmp.Or(conn.RuntimeParams[name], value)
	}
	conn.RuntimeParams["search_path"] = Schema
	conn.RuntimeParams["client_encoding"] = "UTF8"
	conn.RuntimeParams["jit"] = "off"
	return config, nil
}

// Connect returns a connection outside the pool. The server ends it, and so frees
// its locks, once it has been idle for 10 s or the URL's idle_session_timeout.
func (db *DB) Connect(ctx context.Context, applicationName string) (*pgx.Conn, error) {
	config := db.Pool.Config().ConnConfig // a copy
	config.RuntimeParams["application_name"] = applicationName
	config.RuntimeParams[idleSession] = db.idleSession
	return pgx.ConnectConfig(ctx, config)
}

// Close closes the pool, once its connections are given back.
func (db *DB) Close() { db.Pool.Close() }

// byIndex returns a pipeline whose transaction walks indexes in their order. A
// cluster fills its tables faster than statistics follow, and a plan that was made
// for an empty table would read all of a full one.
func byIndex() *pgx.Batch {
	var p pgx.Batch
	p.Queue(`SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
		set_config('enable_sort', 'off', true), set_config('plan_cache_mode', 'force_generic_plan', true)`)
	return &p
}

// each returns what reads the result of a queued query: it scans each row, and calls f.
func each(f func() error, into ...any) func(pgx.Rows) error {
	return func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, into, f)
		return err
	}
}
