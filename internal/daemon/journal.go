package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/wasched/wasched/internal/sqlite"
	"github.com/wasched/wasched/scheduler/journal"
)

// openJournal takes the folder that the control socket goes in, and returns it.
// A rehearsal has one of its own, and keeps its records in memory.
func (d *Daemon) openJournal() (folder string, err error) {
	if !d.options.Rehearse {
		s, err := sqlite.Open(d.options.Project.State)
		if err == nil {
			d.journal, d.closeJournal = s, s.Close
		}
		return d.options.Project.State, err
	}
	folder = d.options.Project.Rehearsal()
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(folder, "lock"))
	if free, err := lock.TryLock(); err != nil {
		return "", err
	} else if !free {
		return "", fmt.Errorf("a rehearsal is running already with the state folder %s", d.options.Project.State)
	}
	d.journal, d.closeJournal = journal.NewMemory(), lock.Unlock
	return folder, nil
}

// shifted stamps a rehearsal's log with the moved clock.
type shifted struct {
	slog.Handler
	shift func() time.Duration
}

func (h shifted) Handle(ctx context.Context, r slog.Record) error {
	r.Time = r.Time.Add(h.shift())
	return h.Handler.Handle(ctx, r)
}

func (h shifted) WithAttrs(attrs []slog.Attr) slog.Handler {
	return shifted{h.Handler.WithAttrs(attrs), h.shift}
}
