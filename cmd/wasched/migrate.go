package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/postgres"
	"github.com/wasched/wasched/internal/sqlite"
	"github.com/wasched/wasched/internal/transfer"
)

func (a *app) migrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate --database URL",
		Short: "Copy this machine's state into a new cluster",
		Long: `Copy the state folder into a cluster's database: where each job stands, its records,
logs and values. Either all of it arrives or none, and the folder keeps its own.

Stop the daemon first, and start the cluster's first node afterwards.`,
		Example: "  wasched migrate --database postgres://wasched@db.example.com/wasched",
		Args:    cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case a.database == "":
			return usage(errors.New("migrate needs the cluster's database: give --database URL, or set WASCHED_DATABASE"))
		case a.rehearse:
			return usage(errors.New("a rehearsal has no state to migrate: leave out --rehearse"))
		}
		folder := a.project().State
		copied, err := migrate(cmd.Context(), folder, a.database)
		if err != nil {
			return err
		}
		if err := os.WriteFile(a.migratedMark(), []byte("wasched migrate has copied this folder to a cluster.\n"), 0o600); err != nil {
			return fmt.Errorf("the state was copied, but nothing will keep this machine from running the jobs as well: %w", err)
		}
		if *asJSON {
			return printJSON(os.Stdout, copied)
		}
		_, err = fmt.Printf("copied %s (jobs: %d, records: %d, log lines: %d, values: %d)\nstart the cluster with \"wasched run --database URL\"\n",
			folder, copied.Jobs, copied.Records, copied.Lines, copied.Values)
		return err
	}
	return cmd
}

func (a *app) migratedMark() string { return a.project().ClusterMark() }

// checkNotMigrated keeps a forgotten --database from showing stale state, or running each slot twice.
func (a *app) checkNotMigrated() error {
	if _, err := os.Stat(a.migratedMark()); err == nil && !a.rehearse {
		return fmt.Errorf("these jobs have moved to a cluster: give --database URL, or set WASCHED_DATABASE; to go back to this machine alone, delete %s", a.migratedMark())
	}
	return nil
}

func migrate(ctx context.Context, folder, url string) (none transfer.Counts, err error) {
	source, err := sqlite.OpenStill(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return none, fmt.Errorf("%s has no state to migrate; name the state folder with --state", folder)
	}
	if err != nil {
		return none, err
	}
	defer source.Close()
	db, err := postgres.Open(ctx, url)
	if err != nil {
		return none, err
	}
	defer db.Close()
	// A database that has a file in force is some cluster's, and no place for this folder.
	refuse := func([]byte, string) error { return fmt.Errorf("%w; migrate into a new database", postgres.ErrHasState) }
	if err := db.Migrate(ctx, postgres.Upgrade{Check: refuse}); err != nil {
		return none, err
	}
	return db.Import(ctx, source)
}
