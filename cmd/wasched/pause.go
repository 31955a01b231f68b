package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/api"
)

// pauseCommand returns `pause` or its twin, `resume`.
func (a *app) pauseCommand(paused bool) *cobra.Command {
	verb, short := "resume", "Let paused jobs run again; slots that passed are not caught up"
	if paused {
		verb, short = "pause", "Stop jobs from starting, also across restarts"
	}
	var (
		selection api.Selection
		all       bool
	)
	cmd := &cobra.Command{
		Use:     verb + " JOB... | --tag TAG | --all",
		Short:   short,
		Example: fmt.Sprintf("  wasched %[1]s backup report\n  wasched %[1]s --tag db\n  wasched %[1]s --all", verb),
		Args: func(_ *cobra.Command, args []string) error {
			if all == (len(args)+len(selection.Tags) > 0) {
				return fmt.Errorf("%s takes either jobs' names and tags, or --all", verb)
			}
			return nil
		},
		ValidArgsFunction: a.completeJobs,
	}
	asJSON := jsonFlag(cmd)
	a.tagFlag(cmd, &selection.Tags)
	cmd.Flags().BoolVar(&all, "all", false, "every job")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		selection.Names = args
		names, err := a.service().SetPaused(cmd.Context(), selection, paused)
		for _, name := range names {
			if *asJSON {
				err = printJSON(os.Stdout, struct {
					Job    string `json:"job"`
					Paused bool   `json:"paused"`
				}{name, paused})
			} else {
				_, err = fmt.Printf("%sd %s\n", verb, name)
			}
		}
		return err
	}
	return cmd
}
