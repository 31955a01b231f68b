package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/wasched/wasched/internal/transfer"
	"github.com/wasched/wasched/scheduler/journal"
)

// Reasons why [DB.Import] refuses. Test for them with [errors.Is].
var (
	ErrLed      = errors.New("the cluster has a leader")
	ErrHasState = errors.New("the database already has state")
)

// Import copies all of a journal into a migrated database without state, or else
// nothing. It holds the leader's lock meanwhile.
func (db *DB) Import(ctx context.Context, from transfer.Source) (copied transfer.Counts, err error) {
	conn, err := db.Connect(ctx, "wasched migrate")
	if err != nil {
		return copied, err
	}
	defer func() { _ = conn.Close(ctx) }()
	w, err := db.Lead(ctx, conn)
	if err != nil {
		return copied, err
	}
	if w == nil {
		return copied, fmt.Errorf("%w; migrate into a new database, before any node runs on it", ErrLed)
	}
	defer w.Close()
	err = w.transact(ctx, 0, func(tx pgx.Tx, first *pgx.Batch) error {
		first.Queue(`SET LOCAL idle_in_transaction_session_timeout = '5min'`) // the source's disk may be slow
		first.Queue(`SELECT last_run > 0 OR EXISTS (SELECT FROM jobs) OR EXISTS (SELECT FROM job_values) FROM meta`).QueryRow(wantNoState)
		if err := send(ctx, tx, first); err != nil {
			return err
		}
		w.logs.Copying = true
		copied, err = transfer.Copy(ctx, from, func(b *journal.Batch) error {
			p := byIndex()
			p.Queue(`UPDATE meta SET last_run = $1 WHERE last_run < $1`, b.LastRun)
			return apply(ctx, tx, p, b, w.logs)
		})
		return err
	})
	return copied, err
}

func wantNoState(row pgx.Row) error {
	var used bool
	if err := row.Scan(&used); err != nil || !used {
		return err
	}
	return fmt.Errorf("%w; migrate into a new database, before any node runs on it", ErrHasState)
}
