package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"iter"
	"net/url"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // the driver
)

// conn is one connection with its prepared statements, for one goroutine at a
// time. Statements take no context: the driver would watch it with a goroutine
// for each, and give up the connection after an interruption.
type conn struct {
	db       *sql.DB
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
}

type args []any

// connect opens the database at an absolute path, and never creates it. Without fullfsync,
// macOS leaves a commit in the disk's cache, where a power cut loses it.
func connect(path string, pragmas ...string) (*conn, error) {
	query := url.Values{"mode": {"rw"}, "_pragma": append(pragmas, "busy_timeout(10000)", "synchronous(FULL)", "fullfsync(1)")}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query.Encode()}
	db, err := sql.Open("sqlite", uri.String())
	if err != nil {
		return nil, err
	}
	c, err := db.Conn(context.Background())
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &conn{db, c, map[string]*sql.Stmt{}}, nil
}

func (c *conn) close() error {
	var err error
	for _, stmt := range c.prepared {
		err = errors.Join(err, stmt.Close())
	}
	clear(c.prepared)
	return errors.Join(err, c.conn.Close(), c.db.Close())
}

func (c *conn) prepare(query string) (*sql.Stmt, error) {
	if stmt := c.prepared[query]; stmt != nil {
		return stmt, nil
	}
	stmt, err := c.conn.PrepareContext(context.Background(), query)
	if err == nil {
		c.prepared[query] = stmt
	}
	return stmt, err
}

func (c *conn) exec(query string, in ...any) error {
	stmt, err := c.prepare(query)
	if err == nil {
		_, err = stmt.Exec(in...)
	}
	return err
}

// get scans the first row into out. With no row, it leaves out as it is.
func (c *conn) get(query string, in args, out ...any) error {
	for err := range c.rows(query, in, out...) {
		return err
	}
	return nil
}

// rows scans each row into out and yields nil, or yields an error and ends.
func (c *conn) rows(query string, in args, out ...any) iter.Seq[error] {
	return func(yield func(error) bool) {
		stmt, err := c.prepare(query)
		if err != nil {
			yield(err)
			return
		}
		rows, err := stmt.Query(in...)
		if err != nil {
			yield(err)
			return
		}
		defer rows.Close()
		for rows.Next() {
			if err := rows.Scan(out...); !yield(err) || err != nil {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(err)
		}
	}
}

// list decodes the blob that a query selects, if any, into the space of items.
func (c *conn) list(items []item, query string, in ...any) ([]item, error) {
	var list []byte
	if err := c.get(query, in, &list); err != nil {
		return nil, err
	}
	return appendItems(items[:0], list)
}

const (
	beginRead  = `BEGIN`
	beginWrite = `BEGIN IMMEDIATE`
)

func (c *conn) transact(begin string, work func() error) error {
	err := c.exec(begin)
	if err == nil {
		err = work()
	}
	if err == nil {
		err = c.exec(`COMMIT`)
	}
	if err != nil {
		_ = c.exec(`ROLLBACK`) // fails if SQLite has rolled back by itself, as on a full disk
	}
	return err
}
