package postgres

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

// The version of a schema counts the files that have been applied to it.
//
//go:embed migrations/*.sql
var migrations embed.FS

// Reasons why a schema cannot be used. Test for them with [errors.Is].
var (
	ErrNoSchema = errors.New("the database has no cluster yet")
	ErrOlder    = errors.New("the database was set up by an older wasched")
	ErrNewer    = errors.New("the database was set up by a newer wasched")
)

var errSharedSession = errors.New("a pooler shares its sessions between clients, which breaks the locks that keep a slot from running twice; " +
	"set its pool_mode to session, or connect directly")

// upgradeRetry is the pause between looks at the older nodes that an upgrade waits for.
const upgradeRetry = 500 * time.Millisecond

// Check returns nil if the schema is there and of this version, or else says what to do.
func (db *DB) Check(ctx context.Context) error {
	_, _, err := db.pending(ctx)
	return err
}

// pending returns the version of the schema and the files that it lacks, with the verdict of Check.
func (db *DB) pending(ctx context.Context) (version int, files []string, err error) {
	if files, err = fs.Glob(migrations, "migrations/*.sql"); err != nil {
		return 0, nil, err
	}
	err = db.Pool.QueryRow(ctx, `SELECT coalesce(max(version), 0) FROM migrations`).Scan(&version)
	if err != nil && !hasCode(err, undefinedTable) {
		return 0, nil, fmt.Errorf("cannot read the version of the database: %w", err)
	}
	switch {
	case version == 0:
		return 0, files, fmt.Errorf(`%w; start one with "wasched run --database URL", or check the URL and its user's rights`, ErrNoSchema)
	case version < len(files):
		return version, files[version:], fmt.Errorf("%w (version %d, not %d); use that one until its nodes are stopped and a node of this one has upgraded the database", ErrOlder, version, len(files))
	case version > len(files):
		return version, nil, fmt.Errorf("%w (version %d, not %d); upgrade this one", ErrNewer, version, len(files))
	}
	return version, nil, nil
}

// Migrate creates the schema or brings it up to date, wholly or not at all. Nodes that call it
// at once take turns. While nodes of an older format are alive, it waits.
func (db *DB) Migrate(ctx context.Context, u Upgrade) error {
	if err := db.checkSessions(ctx); err != nil {
		return fmt.Errorf("cannot use the database: %w", err)
	}
	for told := (nodesAlive{}); ; {
		err := db.migrate(ctx, u)
		alive, waiting := errors.AsType[nodesAlive](err)
		switch {
		case err == nil || errors.Is(err, ErrNewer):
			return err
		case !waiting:
			return fmt.Errorf("cannot set up the schema %s: %w", Schema, err)
		case u.Waiting != nil && !slices.Equal(alive, told):
			u.Waiting(alive)
			told = alive
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(upgradeRetry):
		}
	}
}

// checkSessions refuses a pooler in transaction mode. Through one, two connections get the same
// session of the server, or one connection gets several.
func (db *DB) checkSessions(ctx context.Context) error {
	var conns [2]*pgx.Conn
	for i := range conns {
		conn, err := db.Connect(ctx, "wasched schema")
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

func (db *DB) migrate(ctx context.Context, u Upgrade) error {
	conn, err := db.Connect(ctx, "wasched schema")
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }() // which frees the lock
	// A turn may be long, and this connection idles while River's migrations use the pool.
	if _, err := conn.Exec(ctx, `SET statement_timeout = 0; SET idle_session_timeout = '60s'`); err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock($1, $2)`, LockClass, LockMigrate); err != nil {
		return err
	}
	version, files, err := db.pending(ctx)
	if errors.Is(err, ErrNoSchema) {
		// IF NOT EXISTS would ask for the right to create a schema, even with one made for us.
		_, err = conn.Exec(ctx, `DO $$ BEGIN IF to_regnamespace('`+Schema+`') IS NULL THEN CREATE SCHEMA `+Schema+`; END IF; END $$;
			CREATE TABLE IF NOT EXISTS migrations (version integer PRIMARY KEY, applied timestamptz NOT NULL DEFAULT now())`)
	}
	if err != nil && !errors.Is(err, ErrOlder) {
		return err
	}
	upgrading := version == formatOneVersion
	if upgrading {
		if err := u.ready(ctx, conn); err != nil {
			return err
		}
	}
	// River's come first, so that ours may refer to its tables.
	river, err := rivermigrate.New(riverpgxv5.New(db.Pool), &rivermigrate.Config{Schema: Schema, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	if _, err := river.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		if upgrading {
			if err := u.lockOut(ctx, tx); err != nil {
				return err
			}
		}
		for i, file := range files {
			if err := applyFile(ctx, tx, file, version+i+1); err != nil {
				return fmt.Errorf("%s: %w", file, err)
			}
		}
		if upgrading {
			return convert(ctx, tx)
		}
		return nil
	})
}

func applyFile(ctx context.Context, tx pgx.Tx, file string, version int) error {
	script, err := migrations.ReadFile(file)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, string(script)); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `INSERT INTO migrations (version) VALUES ($1)`, version)
	return err
}
