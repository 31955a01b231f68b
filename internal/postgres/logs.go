package postgres

import (
	"context"
	"math"

	"github.com/jackc/pgx/v5"

	"github.com/wasched/wasched/internal/codec"
	"github.com/wasched/wasched/internal/logcap"
	"github.com/wasched/wasched/scheduler/journal"
)

// This file keeps logs within their caps. Any node adds to the log of a run in progress; the
// leader measures it when it records the end, and keeps the sums in a ledger.

// Log implements [journal.Journal]. Pieces may overlap; the log ends at a gap.
func (db *DB) Log(ctx context.Context, run int64, skip int) (lines []journal.Line, err error) {
	skip = min(max(skip, 0), math.MaxInt32)
	var start int
	var blob []byte
	p := byIndex()
	p.Queue(`SELECT skip, lines FROM logs
		WHERE run = $1 AND skip >= (SELECT max(skip) FROM logs WHERE run = $1 AND skip BETWEEN 0 AND $2)
		ORDER BY skip`, run, skip).Query(each(func() error {
		piece, err := codec.DecodeLines(blob)
		if known := skip + len(lines) - start; 0 <= known && known < len(piece) {
			lines = append(lines, piece[known:]...)
		}
		return err
	}, &start, &blob))
	err = db.Pool.SendBatch(ctx, p).Close()
	return lines, err
}

// Data implements [journal.DataReader].
func (db *DB) Data(ctx context.Context, run int64) (journal.Data, error) {
	var blob []byte
	if err := db.Pool.QueryRow(ctx, `SELECT (SELECT lines FROM logs WHERE run = $1 AND skip = $2)`, run, codec.DataSkip).Scan(&blob); err != nil {
		return journal.Data{}, err
	}
	return codec.DecodeData(run, blob)
}

// queueLogs adds pieces to the logs of runs that have a record, or are about to.
func queueLogs(p *pgx.Batch, logs []journal.Output, data []journal.Data, recorded map[int64]*journal.Record) {
	var runs, skips []int64
	var pieces [][]byte
	var known []bool
	add := func(run int64, skip int, piece []byte) {
		runs, skips, pieces, known = append(runs, run), append(skips, int64(skip)), append(pieces, piece), append(known, recorded[run] != nil)
	}
	for _, out := range logs {
		if len(out.Lines) > 0 {
			add(out.Run, out.Skip, codec.EncodeLines(out.Lines))
		}
	}
	for _, d := range data {
		add(d.Run, codec.DataSkip, codec.AppendData(nil, &d))
	}
	if len(runs) > 0 {
		// Retention would never find a piece whose record has gone.
		p.Queue(`INSERT INTO logs (run, skip, lines)
			SELECT run, skip, lines FROM unnest($1::bigint[], $2::bigint[], $3::bytea[], $4::bool[]) AS piece (run, skip, lines, known)
			WHERE known OR (SELECT true FROM runs WHERE run = piece.run) ON CONFLICT DO NOTHING`, runs, skips, pieces, known)
	}
}

// tally reads rows of job, kind and bytes, which it notes in a ledger.
func tally(note func(logcap.Account, int64)) func(pgx.Rows) error {
	var account logcap.Account
	var size int64
	return each(func() error {
		note(account, size)
		return nil
	}, &account.Job, &account.Kind, &size)
}

func queueCountLogs(p *pgx.Batch, ledger *logcap.Ledger) {
	p.Queue(`SELECT job, kind, sum(log_bytes) FROM runs WHERE log_bytes > 0 GROUP BY job, kind`).Query(tally(ledger.Count))
}

// trimLogs replaces old logs with a notice, until each account is within its cap and all fit in room.
func trimLogs(ctx context.Context, tx pgx.Tx, ledger *logcap.Ledger, room int64) error {
	var p pgx.Batch
	for account, excess := range ledger.Excess(room) {
		var runs []int64
		rows, _ := tx.Query(ctx, `SELECT run, log_bytes FROM (
				SELECT run, log_bytes, sum(log_bytes) OVER (ORDER BY run + 0) - log_bytes AS older
				FROM runs WHERE job = $1 AND kind = $2 AND log_bytes > 0
			) AS log WHERE older < $3`, account.Job, account.Kind, excess) // its error comes with the rows
		var run, size int64
		_, err := pgx.ForEachRow(rows, []any{&run, &size}, func() error {
			runs = append(runs, run)
			ledger.Add(account, -size)
			return nil
		})
		if err != nil {
			return err
		}
		p.Queue(`UPDATE runs SET log_bytes = 0 WHERE run = ANY($1)`, runs)
		p.Queue(`DELETE FROM logs WHERE run = ANY($1)`, runs)
		p.Queue(`INSERT INTO logs (run, skip, lines) SELECT unnest($1::bigint[]), 0, $2`, runs, codec.EncodeLines(logcap.Notice()))
	}
	return send(ctx, tx, &p)
}
