package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler/calendar"
)

func (a *app) clockCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "clock",
		Short: "Show or move the clock of a rehearsal",
		Long: `Show or move the clock of the daemon that "wasched run --rehearse" started.
The clock of an ordinary daemon cannot be moved.`,
		Example: `  wasched clock set "saturday at 19:59"
  wasched clock advance 2d
  wasched clock reset`,
		Args: cobra.NoArgs,
	}
	asJSON := cmd.PersistentFlags().Bool("json", false, "print one JSON object a line")
	run := func(c *cobra.Command, args []string) (err error) {
		a.rehearse = true
		var clock api.Clock
		if c == cmd {
			clock, err = a.service().Clock(c.Context())
		} else {
			clock, err = a.service().MoveClock(c.Context(), c.Name(), strings.Join(args, " "))
		}
		if err != nil {
			return err
		}
		return printClock(clock, *asJSON)
	}
	cmd.RunE = run
	cmd.AddCommand(
		&cobra.Command{
			Use: "set TIME", Short: "Jump to a time or a phrase; the slots on the way do not run",
			Args: needs(`a time, such as "2027-06-01 09:00" or "saturday at 19:59"`, 1, -1), RunE: run,
		},
		&cobra.Command{
			Use: "advance DURATION", Short: "Pass through each slot on the way, and wait for its runs",
			Args: needs(`a duration, such as "2h"`, 1, -1), RunE: run,
		},
		&cobra.Command{Use: "reset", Short: "Return to the real time", Args: cobra.NoArgs, RunE: run},
	)
	return cmd
}

func printClock(clock api.Clock, asJSON bool) error {
	if asJSON {
		return printJSON(os.Stdout, clock)
	}
	if zone, err := calendar.LoadZone(clock.Timezone); err == nil {
		clock.Time = clock.Time.In(zone) // for the zone's name, which JSON does not carry
	}
	note := "the real time"
	if shift := time.Duration(clock.ShiftMS) * time.Millisecond; shift > 0 {
		note = spell.Roughly(shift) + " ahead"
	} else if shift < 0 {
		note = spell.Roughly(-shift) + " behind"
	}
	_, err := fmt.Printf("%s (%s)\n", clock.Time.Truncate(time.Second).Format(fullTime), note)
	return err
}
