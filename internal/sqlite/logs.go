package sqlite

import (
	"github.com/wasched/wasched/internal/codec"
	"github.com/wasched/wasched/internal/logcap"
	"github.com/wasched/wasched/scheduler/journal"
)

// This file keeps the tables logs and log_sizes, and the writer's ledger, in step.

const (
	insertLog = `INSERT INTO logs (run, pieces) VALUES (?, ?)`
	deleteLog = `DELETE FROM logs WHERE run = ?`
)

func accountOf(record []byte) logcap.Account {
	status, job := codec.Heading(record)
	return logcap.Account{Job: string(job), Kind: journal.Status(status).Kind()}
}

// countLogs fills the ledger.
func (w *writer) countLogs() error {
	w.logs = logcap.Ledger{Copying: w.logs.Copying}
	var a logcap.Account
	var size int64
	for err := range w.conn.rows(`SELECT job, kind, sum(size) FROM log_sizes GROUP BY job, kind`, nil, &a.Job, &a.Kind, &size) {
		if err != nil {
			return err
		}
		w.logs.Count(a, size)
	}
	return nil
}

// uncount takes a run's log out of its account, and returns its size.
func uncount(c *conn, ledger *logcap.Ledger, a logcap.Account, run int64) (size int64, err error) {
	err = c.get(`DELETE FROM log_sizes WHERE job = ? AND kind = ? AND run = ? RETURNING size`, args{a.Job, a.Kind, run}, &size)
	ledger.Add(a, -size)
	return size, err
}

// updateLog follows a run's change from one entry to another, and stores the pieces that it spills.
func (f *folder) updateLog(run int64, old, en entry, spill []byte) (err error) {
	var size int64
	if old.spilled {
		if size, err = uncount(f.conn, f.logs, accountOf(old.record), run); err != nil {
			return err
		}
	}
	if old.spilled && f.tail.runs[run].dropped {
		size = 0
		if err := f.conn.exec(deleteLog, run); err != nil {
			return err
		}
	}
	if spill != nil {
		size += int64(len(spill))
		if err := f.conn.exec(insertLog, run, spill); err != nil {
			return err
		}
	}
	if size == 0 {
		return nil
	}
	a := accountOf(en.record)
	f.logs.Add(a, size)
	return f.conn.exec(`INSERT INTO log_sizes VALUES (?, ?, ?, ?)`, a.Job, a.Kind, run, size)
}

// trimLogs deletes old logs, until each account is within its cap and all fit in room.
func (w *writer) trimLogs(room int64) error {
	for a, excess := range w.logs.Excess(room) {
		for excess > 0 {
			size, err := w.deleteOldestLog(a)
			if err != nil {
				return err
			}
			excess -= size
		}
	}
	return nil
}

// deleteOldestLog leaves a notice in its place, and returns its size.
func (w *writer) deleteOldestLog(a logcap.Account) (size int64, err error) {
	var run int64 // no row would scan as NULL, which is an error
	if err := w.conn.get(`SELECT min(run) FROM log_sizes WHERE job = ? AND kind = ?`, args{a.Job, a.Kind}, &run); err != nil {
		return 0, err
	}
	if size, err = uncount(w.conn, &w.logs, a, run); err != nil {
		return 0, err
	}
	if err := w.conn.exec(deleteLog, run); err != nil {
		return 0, err
	}
	var notice encoder
	notice.piece(0, codec.EncodeLines(logcap.Notice()))
	return size, w.conn.exec(insertLog, run, []byte(notice))
}
