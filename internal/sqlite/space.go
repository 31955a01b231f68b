package sqlite

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/wasched/wasched/internal/logcap"
	"github.com/wasched/wasched/scheduler/journal"
)

// This file keeps logs from filling the volume, and gives space back.

const (
	pageSize = 8192 // as in schema.sql
	walSize  = 4 << 20
	plenty   = 1 << 50 // of free bytes
	// spareBytes is how much of the database may be unused. The tail needs most of that again.
	spareBytes = 6 << 20

	// Deleting from a database takes space too, for its WAL. So while there are logs to
	// delete, a file holds that space, and goes when the volume is full.
	reserveName = "journal.reserve"
	reserveSize = 8 << 20

	// With less room than tightRoom, the tail and the WAL are emptied at tightSize, and not at 4 MiB.
	tightRoom = 64 << 20
	tightSize = 256 << 10

	// largeLogs is the size from which the logs of a batch are not tried on a volume that lacks
	// room for them. They would leave a WAL that fills it.
	largeLogs = 1 << 20
)

var errNoRoom = errors.New("the volume has no room for these logs")

// mindSpace ends each fold. It lets the logs take no more than they leave free, and
// shortens the file by one step if much of it is unused.
func (w *writer) mindSpace() error {
	unused, err := w.unusedBytes()
	if err != nil {
		return err
	}
	free := freeBytes(w.dir)
	room := (w.logs.Size() + unused + free) / 2
	if w.logs.Copying { // the original's room is about to be freed
		room = plenty
	}
	if err := w.trimLogs(room); err != nil {
		return err
	}
	if err := w.setTight(unused+free < tightRoom); err != nil {
		return err
	}
	w.mindReserve(free)
	unused, err = w.unusedBytes()
	if w.bloated = unused > spareBytes; err != nil || !w.bloated {
		return err
	}
	for err := range w.conn.rows(`PRAGMA incremental_vacuum(512)`, nil) { // a row for each page
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) setTight(tight bool) error {
	if tight == w.tight {
		return nil
	}
	if w.tight = tight; tight {
		return w.conn.exec("PRAGMA " + checkpointAt(tightSize))
	}
	return w.conn.exec("PRAGMA " + checkpointAt(walSize))
}

// checkpointAt returns the pragma that has the WAL start over at that size.
func checkpointAt(size int) string { return fmt.Sprintf("wal_autocheckpoint(%d)", size/pageSize) }

func (w *writer) unusedBytes() (int64, error) {
	var pages int64
	err := w.conn.get(`PRAGMA freelist_count`, nil, &pages)
	return pages * pageSize, err
}

// mindReserve ignores errors: without the file, a full volume only stops commits sooner.
func (w *writer) mindReserve(free int64) {
	path := filepath.Join(w.dir, reserveName)
	switch logs := w.logs.Size(); {
	case logs < reserveSize/2:
		_ = os.Remove(path)
	case logs >= reserveSize && free >= 2*reserveSize:
		if f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			_, _ = io.CopyN(f, rand.Reader, reserveSize) // zeros might take no space
			_ = f.Close()
		}
	}
}

// commitMakingRoom commits a batch. On a full volume it deletes half of the old logs, and then
// leaves out the batch's own, again and again, until the batch fits or no logs are left.
func (w *writer) commitMakingRoom(b *journal.Batch) error {
	err := w.commitIfRoom(b)
	for full(err) {
		_ = os.Remove(filepath.Join(w.dir, reserveName))
		_ = w.checkpoint() // lets the WAL start over, if the database has room for it
		last := w.transact(w.halveLogs) != nil || w.logs.Size() == 0
		_ = w.checkpoint()
		if err = w.commitIfRoom(b); full(err) && len(b.Logs)+len(b.Data) > 0 {
			err = w.commit(withoutLogs(*b))
		}
		if last {
			break
		}
	}
	return err
}

func (w *writer) halveLogs() error {
	if err := w.countLogs(); err != nil { // a commit that failed may have left the ledger wrong
		return err
	}
	return w.trimLogs(w.logs.Size() / 2)
}

func (w *writer) commitIfRoom(b *journal.Batch) error {
	var size int64
	for _, out := range b.Logs {
		for i := range out.Lines {
			size += int64(len(out.Lines[i].Text))
		}
	}
	for _, data := range b.Data {
		size += data.Size()
	}
	if size > largeLogs && freeBytes(w.dir) < 2*size { // once in the WAL, and once in the database
		return errNoRoom
	}
	return w.commit(b)
}

func full(err error) bool {
	return err != nil && (errors.Is(err, errNoRoom) || codeOf(err) == sqlite3.SQLITE_FULL)
}

func withoutLogs(b journal.Batch) *journal.Batch {
	notices := make([]journal.Output, len(b.Logs))
	for i, out := range b.Logs {
		notices[i] = journal.Output{Run: out.Run, Skip: out.Skip, Lines: logcap.Notice()}
	}
	b.Logs, b.Data = notices, nil
	return &b
}
