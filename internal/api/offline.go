package api

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/sqlite"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// Stored is what a [Client] reads while there is no daemon: [Offline] or [Shared].
type Stored interface {
	look(f func(view) error) error
}

// keeper is a journal that keeps the data of runs.
type keeper interface {
	journal.Journal
	journal.DataReader
}

// Shared is a cluster's database. Runs go on without a leader, so it takes none for lost.
type Shared struct {
	Journal keeper
	File    func(context.Context) (*config.File, error) // the one in force
	Runs    func(*config.Job) string                    // as in [Local]
	// Closed says why its tables cannot be used yet, or returns nil.
	Closed func() error
}

func (s Shared) look(f func(view) error) error {
	if err := s.Closed(); err != nil {
		return &Error{Status: http.StatusServiceUnavailable, Message: err.Error()}
	}
	return f(inspect(s.Journal, s.File, s.Runs, true))
}

// Offline is the files of a project whose daemon is not running.
type Offline struct {
	Config, Folder string                   // the file, and the state folder
	Runs           func(*config.Job) string // as in [Local]
}

func (o Offline) file(context.Context) (*config.File, error) { return config.Load(o.Config) }

func (o Offline) look(f func(view) error) error {
	// With no state and no file this is the wrong folder, not an empty past.
	if _, err := os.Stat(o.Folder); errors.Is(err, fs.ErrNotExist) && o.Config != "" {
		if _, err := config.Read(o.Config); err != nil {
			return err
		}
	}
	s, err := sqlite.OpenReader(o.Folder)
	if errors.Is(err, fs.ErrNotExist) {
		return f(inspect(journal.NewMemory(), o.file, o.Runs, false))
	}
	if err != nil {
		return err
	}
	defer s.Close()
	return f(inspect(abandoned{s}, o.file, o.Runs, false))
}

// inspect returns the view of a journal that no scheduler is using: see [scheduler.Inspect].
func inspect(j keeper, file func(context.Context) (*config.File, error), runs func(*config.Job) string, runsGoOn bool) view {
	return view{j, j, file, runs, func(ctx context.Context) (*config.File, statusFunc, error) {
		f, err := file(ctx)
		if err != nil {
			return nil, nil, err
		}
		jobs := make([]scheduler.Job, len(f.Jobs))
		for i, job := range f.Jobs {
			jobs[i] = job.Plan(nil)
		}
		snapshot, err := j.Load(ctx)
		now := time.Now().Round(0)
		status := scheduler.Inspect(snapshot, jobs, runsGoOn, now)
		return f, func(name string) (scheduler.JobStatus, error) {
			s, err := status(name)
			if !runsGoOn {
				s.Waiting, s.WaitsFor = 0, "" // what would be caught up is not waiting yet
			}
			if s.LastEnded.Equal(now) {
				s.LastEnded = time.Time{} // nobody saw a lost run end
			}
			return s, err
		}, err
	}}
}

// abandoned shows the runs that the last daemon left unfinished as lost, which is what the
// next one will record.
type abandoned struct{ keeper }

func (a abandoned) History(ctx context.Context, q journal.Query) ([]journal.Record, error) {
	records, err := a.keeper.History(ctx, q)
	if err != nil || q.Status == journal.Running {
		return nil, err
	}
	if q.Status == journal.Lost {
		q.Status = journal.Running
		var unfinished []journal.Record
		unfinished, err = a.keeper.History(ctx, q)
		records = Newest(append(records, unfinished...), q.Limit)
	}
	for i := range records {
		if records[i].Status == journal.Running {
			records[i].Status, records[i].Error = journal.Lost, journal.WhyCrash
		}
	}
	return records, err
}

// Newest sorts the answers to several queries as one, and keeps so many, or all for 0.
func Newest(records []journal.Record, limit int) []journal.Record {
	slices.SortFunc(records, func(a, b journal.Record) int { return cmp.Compare(b.Run, a.Run) })
	return records[:min(len(records), cmp.Or(limit, len(records)))]
}
