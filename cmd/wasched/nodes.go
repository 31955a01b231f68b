package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/cluster"
)

func (a *app) nodesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "nodes --database URL",
		Short:   "List the nodes of a cluster",
		Example: `  wasched nodes --database postgres://db.internal/jobs`,
		Args: func(cmd *cobra.Command, args []string) error {
			if err := needs("no argument", 0, 0)(cmd, args); err != nil {
				return err
			}
			return a.needsDatabase(cmd)
		},
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		nodes, err := a.cluster.Nodes(cmd.Context())
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(os.Stdout, nodes...)
		}
		rows, now := [][]string{{"NODE", "ROLE", "STATE", "QUEUES", "RUNNING", "WORKERS", "STARTED"}}, time.Now()
		for _, n := range nodes {
			state := "ready"
			if !n.Alive {
				state = "last seen " + relative(n.Seen, now)
			} else if n.Workers == 0 {
				state = "takes no runs"
			}
			rows = append(rows, []string{
				n.Name, n.Role, state, strings.Join(n.Queues, ", "), strconv.Itoa(n.Running), strconv.Itoa(n.Workers), relative(n.Started, now),
			})
		}
		if err := printTable(os.Stdout, rows); err != nil {
			return err
		}
		if file, err := a.cluster.File(cmd.Context()); err == nil { // the nodes matter most when there is none
			for _, need := range cluster.Unserved(file, nodes) {
				fmt.Printf("note: no node takes the queue %s, so its jobs wait, such as %s\n", need.Queue, need.Job)
			}
		}
		return nil
	}
	return cmd
}
