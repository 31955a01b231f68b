package main

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/cluster"
	"github.com/wasched/wasched/internal/config"
)

func (a *app) workerCommand() *cobra.Command {
	f := &runFlags{}
	cmd := &cobra.Command{
		Use:   "worker --database URL",
		Short: "Run jobs for a cluster, with no files of its own",
		Long: `Join a cluster, and run the jobs of some queues. The schedules and plugins come from
the leader. Folders and secrets are this machine's, and relative paths start in the
current folder, or beside --config.

Signals act as they do on "wasched run".`,
		Example: `  wasched worker --database postgres://db.internal/jobs
  WASCHED_DATABASE=postgres://db.internal/jobs wasched worker --queue gpu --queue default`,
		Args: func(cmd *cobra.Command, args []string) error {
			return errors.Join(needs("no argument", 0, 0)(cmd, args), a.needsDatabase(cmd), f.check(cmd, a))
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return a.run(cmd.Context(), *f) },
	}
	f.add(cmd)
	return cmd
}

// nodeFlags say what a process is to its cluster.
type nodeFlags struct {
	name   string
	queues []string
	leads  bool
}

func (f *nodeFlags) add(cmd *cobra.Command) {
	host, _ := os.Hostname() // without one, check asks for --node
	cmd.Flags().StringVar(&f.name, "node", host, "with --database, the `name` that records give this node")
	cmd.Flags().Func("queue", "with --database, run the jobs of this `queue`; may be repeated (default: default)", func(text string) error {
		name, err := config.ParseQueue(text)
		if !slices.Contains(f.queues, name) {
			f.queues = append(f.queues, name)
		}
		return err
	})
}

func (f *nodeFlags) check(cmd *cobra.Command, clustered bool) error {
	if len(f.queues) == 0 {
		f.queues = []string{cluster.DefaultQueue}
	}
	switch {
	case !clustered && (cmd.Flag("node").Changed || cmd.Flag("queue").Changed):
		return errors.New("--node and --queue need --database")
	case clustered && f.name == "":
		return errors.New("the node needs a name: give it one with --node")
	}
	return nil
}
