// Package logcap decides how many bytes of logs a journal keeps, and whose go first.
package logcap

import (
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// The caps, in stored bytes.
const (
	Small      = 512      // a log up to this size is not counted, and stays as long as its record
	PerAccount = 16 << 20 // room for a dozen of the longest logs that a run can write
	Total      = 1 << 30
)

// Account is the logs of one job's ok runs, or of its others, so that successes never push
// failures out. A ledger ignores the logs of runs in progress.
type Account struct {
	Job  string
	Kind journal.Kind
}

// Ledger knows the size of each account. The zero value is empty. The caps act only when
// logs are added, so what was stored before there were any stays whole until then.
type Ledger struct {
	// Copying says that what is added was stored before.
	Copying bool

	sizes map[Account]int64
	total int64
	grown bool      // since the last Excess
	over  []Account // those that have grown past their cap meanwhile
}

// Add notes bytes that came, or went if n is negative.
func (l *Ledger) Add(a Account, n int64) {
	l.Count(a, n)
	if n > 0 && a.Kind != journal.KindRunning && !l.Copying {
		if l.grown = true; l.sizes[a] > PerAccount {
			l.over = append(l.over, a)
		}
	}
}

// Count notes bytes that were there before.
func (l *Ledger) Count(a Account, n int64) {
	if n == 0 || a.Kind == journal.KindRunning {
		return
	}
	if l.sizes == nil {
		l.sizes = map[Account]int64{}
	}
	l.sizes[a] += n
	l.total += n
	if l.sizes[a] == 0 {
		delete(l.sizes, a)
	}
}

// Size returns the bytes of all accounts.
func (l *Ledger) Size() int64 { return l.total }

// Excess returns how many bytes each account must lose, oldest first, for all to fit in room
// and within the caps. The largest lose first, so a job that logs much costs a quiet one nothing.
// It asks for an eighth more than it must, so that the next log does not start it all again.
func (l *Ledger) Excess(room int64) map[Account]int64 {
	if l.grown {
		room = min(room, Total)
	}
	over := l.over
	l.grown, l.over = false, nil
	if len(over) == 0 && l.total <= room {
		return nil
	}
	excess := map[Account]int64{}
	trim := func(a Account, limit int64) {
		if size := l.sizes[a]; size > limit {
			excess[a] = max(excess[a], size-limit*7/8)
		}
	}
	for _, account := range over {
		trim(account, PerAccount)
	}
	if l.total > room {
		share := l.share(room)
		for account := range l.sizes {
			trim(account, share)
		}
	}
	return excess
}

// share returns the highest limit for each account under which all fit in room.
func (l *Ledger) share(room int64) int64 {
	sizes := slices.Sorted(maps.Values(l.sizes))
	for i, size := range sizes {
		if even := room / int64(len(sizes)-i); size > even {
			return even
		}
		room -= size
	}
	return room
}

// Notice returns the lines that take the place of deleted ones.
func Notice() []journal.Line {
	return []journal.Line{{Time: time.Now(), Stream: "log", Level: slog.LevelWarn, Text: "wasched deleted lines of this log, to save space"}}
}
