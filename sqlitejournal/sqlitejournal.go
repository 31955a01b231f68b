// Package sqlitejournal opens the durable journal that the wasched daemon uses:
// a SQLite database in a folder, with no set-up and no cgo. A scheduler that is
// given one carries on after a restart or a crash.
package sqlitejournal

import (
	"context"

	"github.com/wasched/wasched/internal/sqlite"
	"github.com/wasched/wasched/scheduler/journal"
)

// Reasons why [Open] refuses a folder. Test for them with [errors.Is].
var (
	ErrInUse   = sqlite.ErrInUse   // another journal has it open, in any process
	ErrNewer   = sqlite.ErrNewer   // a later version has written to it
	ErrCorrupt = sqlite.ErrCorrupt // its database is damaged, and is left as it is
)

// ErrGone is in the error of every commit once the folder, or a file of the journal, has been
// deleted or replaced. No run starts from then on: stop the scheduler.
var ErrGone = sqlite.ErrGone

// Journal is a [journal.Journal] on disk. It is safe for concurrent use.
type Journal struct{ store *sqlite.Store }

var _ journal.Journal = (*Journal)(nil)

// Open opens the journal in dir, which should be on a local disk. It creates
// what is missing, for the owner's eyes only, and upgrades an older format.
func Open(dir string) (*Journal, error) {
	s, err := sqlite.Open(dir)
	if err != nil {
		return nil, err
	}
	return &Journal{s}, nil
}

// Close frees the folder. Stop the scheduler first.
func (j *Journal) Close() error { return j.store.Close() }

// Load implements [journal.Journal].
func (j *Journal) Load(ctx context.Context) (journal.Snapshot, error) { return j.store.Load(ctx) }

// Commit implements [journal.Journal]. The batch is on disk when it returns nil.
func (j *Journal) Commit(ctx context.Context, b journal.Batch) error { return j.store.Commit(ctx, b) }

// History implements [journal.Journal].
func (j *Journal) History(ctx context.Context, q journal.Query) ([]journal.Record, error) {
	return j.store.History(ctx, q)
}

// Log implements [journal.Journal].
func (j *Journal) Log(ctx context.Context, run int64, skip int) ([]journal.Line, error) {
	return j.store.Log(ctx, run, skip)
}

// Data implements [journal.DataReader].
func (j *Journal) Data(ctx context.Context, run int64) (journal.Data, error) {
	return j.store.Data(ctx, run)
}

// Values implements [journal.Journal].
func (j *Journal) Values(ctx context.Context, job string) (journal.Values, error) {
	return j.store.Values(ctx, job)
}
