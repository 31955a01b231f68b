package api

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/sqlite"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// Offline answers from the files of a project whose daemon is not running. Only
// MoveState changes one.
type Offline struct {
	Config, Folder string // the file, and the state folder
}

// read lets f read the journal, which is empty if there has never been a daemon.
func read[T any](state string, f func(journal.Journal) (T, error)) (result T, err error) {
	s, err := sqlite.OpenReader(state)
	if errors.Is(err, fs.ErrNotExist) {
		return f(journal.NewMemory())
	}
	if err != nil {
		return result, err
	}
	defer s.Close()
	return f(s)
}

// Jobs gives the next times that a daemon would if it started now.
func (o Offline) Jobs(ctx context.Context, s Selection) ([]Job, error) {
	file, err := config.Load(o.Config)
	if err != nil {
		return nil, err
	}
	return read(o.Folder, func(j journal.Journal) ([]Job, error) {
		asked := time.Now().Add(-time.Microsecond)
		local, err := idle(scheduler.Options{Journal: j}, file)
		if err != nil {
			return nil, err
		}
		list, err := local.Jobs(ctx, s)
		for i := range list {
			list[i].Waiting = 0                 // what would be caught up is not waiting yet
			if list[i].LastEnded.After(asked) { // nobody saw a lost run end
				list[i].LastEnded = time.Time{}
			}
		}
		return list, err
	})
}

// idle answers from a scheduler that is never started, and so neither runs nor commits anything.
func idle(o scheduler.Options, file *config.File) (Local, error) {
	o.Takeover = true
	s, err := scheduler.New(o)
	if err != nil {
		return Local{}, err
	}
	jobs := make([]scheduler.Job, len(file.Jobs))
	for i, job := range file.Jobs {
		jobs[i] = job.Plan(scheduler.Func(nil))
	}
	return Local{File: func() *config.File { return file }, Scheduler: s}, s.Sync(jobs, file.Limits())
}

// History shows the runs that the last daemon left unfinished as lost, which is
// what the next one will record.
func (o Offline) History(ctx context.Context, q journal.Query) ([]journal.Record, error) {
	if _, err := os.Stat(o.Folder); errors.Is(err, fs.ErrNotExist) {
		// With no state and no file this is the wrong folder, not an empty past.
		if _, err := config.Read(o.Config); err != nil {
			return nil, err
		}
	}
	file := func() *config.File {
		file, _ := config.Load(o.Config) // a broken file does not hide the past
		return file
	}
	return read(o.Folder, func(j journal.Journal) ([]journal.Record, error) {
		records, err := history(ctx, j.History, q, file)
		if err != nil || q.Status == journal.Running {
			return nil, err
		}
		if q.Status == journal.Lost {
			q.Status = journal.Running
			unfinished, err := j.History(ctx, q)
			if err != nil {
				return nil, err
			}
			records = append(records, unfinished...)
			slices.SortFunc(records, func(a, b journal.Record) int { return cmp.Compare(b.Run, a.Run) })
			records = records[:min(len(records), cmp.Or(q.Limit, len(records)))]
		}
		for i := range records {
			if records[i].Status == journal.Running {
				records[i].Status, records[i].Error = journal.Lost, "the process ended during the run"
			}
		}
		return records, nil
	})
}

// Log implements [Reader].
func (o Offline) Log(ctx context.Context, run int64, skip int) ([]journal.Line, error) {
	return read(o.Folder, func(j journal.Journal) ([]journal.Line, error) { return j.Log(ctx, run, skip) })
}
