package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/cluster"
	"github.com/wasched/wasched/internal/postgres"
	"github.com/wasched/wasched/scheduler/journal"
)

// When a command that is given a database asks it, and so connects before it starts.
const (
	asksDatabase = "asks the database"
	always       = "always"
	withoutFiles = "without files" // it is about the local ones, if there are any
)

func asking(when string, commands ...*cobra.Command) []*cobra.Command {
	for _, cmd := range commands {
		cmd.Annotations = map[string]string{asksDatabase: when}
	}
	return commands
}

// clustered reports whether to use the database. A rehearsal never does, whatever the
// environment says.
func (a *app) clustered() bool { return a.database != "" && !a.rehearse }

func (a *app) needsDatabase(cmd *cobra.Command) error {
	if !a.clustered() {
		return fmt.Errorf("%s needs --database, or WASCHED_DATABASE", cmd.Name())
	}
	return nil
}

func (a *app) checkDatabaseFlag(cmd *cobra.Command) error {
	switch given := cmd.Flag("database").Changed; {
	case given && a.database == "": // an unset variable must not start a second scheduler
		return errors.New("--database is empty: give it a URL")
	case given && a.rehearse:
		return errors.New("a rehearsal runs on one machine: leave off --database")
	}
	return nil
}

func (a *app) connect(cmd *cobra.Command) (err error) {
	ctx, when := cmd.Context(), cmd.Annotations[asksDatabase]
	if !a.clustered() && when == always {
		return a.checkNotMigrated()
	}
	if !a.clustered() || when == "" {
		return nil
	}
	if when == always {
		return a.openCluster(ctx)
	}
	if _, err := os.Stat(a.project().Config); !errors.Is(err, fs.ErrNotExist) || a.config != "" {
		return nil
	}
	if err := a.openCluster(ctx); err != nil {
		return err
	}
	a.borrowed, err = a.cluster.Release(ctx, a.programs())
	return err
}

func (a *app) openCluster(ctx context.Context) error {
	if a.cluster != nil {
		return nil
	}
	db, err := postgres.Open(ctx, a.database)
	if err != nil {
		return err
	}
	a.cluster = &cluster.View{DB: db, Path: a.project().Config}
	return db.Check(ctx)
}

func (a *app) disconnect() {
	if a.cache != nil {
		a.cache.Close()
	}
	if a.cluster != nil {
		a.cluster.Close()
	}
}

// values returns where the jobs' state is read from, without a daemon.
func (a *app) values(ctx context.Context) (journal.ValueReader, error) {
	if !a.clustered() {
		return api.Offline{Folder: a.project().State}, nil
	}
	err := a.openCluster(ctx)
	return a.cluster, err
}
