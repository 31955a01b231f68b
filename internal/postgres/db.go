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
	"slices"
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

// The codes of the server's errors that we look for.
const (
	undefinedTable = "42P01"
	diskFull       = "53100"
)

var errNoPrimary = errors.New("it is a standby, or read-only; name the primary, or all hosts as in postgres://USER@HOST1,HOST2/DATABASE")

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
	conn := config.ConnConfig
	db := &DB{idleSession: cmp.Or(conn.RuntimeParams[idleSession], "10s")}
	delete(conn.RuntimeParams, idleSession)
	conn.AfterConnect = setAfterConnecting(conn.RuntimeParams)
	if db.Pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, fmt.Errorf("cannot use the database: %w", err)
	}
	var version int
	err = db.Pool.QueryRow(ctx, `SELECT current_setting('server_version_num')::int / 10000`, pgx.QueryExecModeExec).Scan(&version)
	if err == nil && version < oldestServer {
		err = fmt.Errorf("it is PostgreSQL %d, and wasched needs %d or later", version, oldestServer)
	}
	if err != nil {
		db.Close()
		return nil, fmt.Errorf("cannot use the database: %w", cause(err))
	}
	return db, nil
}

// setAfterConnecting takes settings out of the parameters of a connection's start, where a
// pooler refuses or drops them, and returns what sets them instead.
func setAfterConnecting(params map[string]string) pgconn.AfterConnectFunc {
	var calls []string
	var args [][]byte
	for name, value := range params {
		if !slices.Contains([]string{"application_name", "client_encoding", "options"}, name) {
			args = append(args, []byte(name), []byte(value))
			calls = append(calls, fmt.Sprintf("set_config($%d, $%d, false)", len(args)-1, len(args)))
			delete(params, name)
		}
	}
	return func(ctx context.Context, conn *pgconn.PgConn) error {
		return conn.ExecParams(ctx, "SELECT "+strings.Join(calls, ", "), args, nil, nil, nil).Read().Err
	}
}

// wantPrimary passes over the hosts that take no writes.
func wantPrimary(ctx context.Context, conn *pgconn.PgConn) error {
	result := conn.ExecParams(ctx, `SHOW transaction_read_only`, nil, nil, nil, nil).Read()
	if result.Err == nil && string(result.Rows[0][0]) == "on" {
		return errNoPrimary
	}
	return result.Err
}

func hasCode(err error, code string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == code
}

// cause picks the server's answer, or the network's, from among pgx's attempts with and without TLS.
func cause(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure
	}
	if errors.Is(err, errNoPrimary) {
		return errNoPrimary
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
	if conn.ValidateConnect == nil && !strings.Contains(url, "target_session_attrs") {
		conn.ValidateConnect = wantPrimary
	}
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
	conn.RuntimeParams["wasched.format"] = "2" // see fence.sql
	return config, nil
}

// Connect returns a connection outside the pool. The server ends it, and so frees
// its locks, once it has been idle for 10 s or the URL's idle_session_timeout.
func (db *DB) Connect(ctx context.Context, applicationName string) (*pgx.Conn, error) {
	config := db.Pool.Config().ConnConfig // a copy
	config.RuntimeParams["application_name"] = applicationName
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Exec(ctx, `SELECT set_config($1, $2, false)`, pgx.QueryExecModeExec, idleSession, db.idleSession); err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	return conn, nil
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

// send makes one round trip, unless there is nothing to say.
func send(ctx context.Context, tx pgx.Tx, p *pgx.Batch) error {
	if p.Len() == 0 {
		return nil
	}
	return tx.SendBatch(ctx, p).Close()
}

// each returns what reads the result of a queued query: it scans each row, and calls f.
func each(f func() error, into ...any) func(pgx.Rows) error {
	return func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, into, f)
		return err
	}
}
