package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/spell"
)

func (a *app) publishCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "publish",
		Short: "Make a cluster take the leader's files that it held back",
		Long: `Put the files on the leader's disk in force, even if they are older than the cluster's
or look like another project's. This is how to roll a cluster back. The files of the
machine on which it is typed do not count: "wasched nodes" says which node leads.

A single machine holds nothing back, and only reads its files again.`,
		Example:           `  wasched publish --database postgres://db.internal/jobs`,
		Args:              needs("no argument", 0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		paths, err := a.service().Publish(cmd.Context())
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(os.Stdout, api.Published{Files: paths})
		case len(paths) == 0:
			_, err = fmt.Println("nothing was held back")
		}
		for _, path := range paths {
			_, err = fmt.Println("published", spell.Printable(path))
		}
		return err
	}
	return cmd
}
