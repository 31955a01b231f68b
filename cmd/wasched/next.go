package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler/calendar"
)

func (a *app) nextCommand() *cobra.Command {
	var (
		from  string
		count int
		zone  *time.Location
	)
	cmd := &cobra.Command{
		Use:   "next JOB|SCHEDULE",
		Short: "Show when a job or a schedule is next due",
		Example: `  wasched next backup
  wasched next "2nd thursday at noon"
  wasched next "0 2 * * *" --timezone Europe/Berlin --from 2027-03-27 --count 3`,
		Args:              needs("a job's name or a schedule", 1, -1),
		ValidArgsFunction: a.completeJobs,
	}
	asJSON := jsonFlag(cmd)
	cmd.Flags().StringVar(&from, "from", "", "list the slots after this `time` (default now)")
	cmd.Flags().IntVarP(&count, "count", "n", 5, "how many slots to list")
	cmd.Flags().Func("timezone", "the `zone` to read a schedule in, and to show times in", func(name string) (err error) {
		zone, err = calendar.LoadZone(name)
		return err
	})
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		const most = 1_000_000
		if count < 1 || count > most {
			return usage(fmt.Errorf("--count is %d, but must be from 1 to %d", count, most))
		}
		job, err := a.findSchedule(strings.Join(args, " "), zone)
		if err != nil {
			return err
		}
		rule := job.Rule
		if zone == nil {
			zone = rule.Zone()
		}
		start, err := timeFlag("from", from, zone, time.Now())
		if err != nil {
			return err
		}
		var slots []time.Time
		for t := rule.Next(start); !t.IsZero() && len(slots) < count; t = rule.Next(t) {
			slots = append(slots, t.In(zone))
		}
		if !*asJSON {
			fmt.Println(spell.Printable(job.Describe()))
		}
		err = printSlots(rule, slots, start, *asJSON)
		for _, note := range rule.Notes(start) {
			fmt.Fprintln(os.Stderr, "note:", spell.Printable(note))
		}
		return err
	}
	return cmd
}

// findSchedule returns the job of that name, or else one with text as its
// schedule: in the given zone, or the file's, or the machine's.
func (a *app) findSchedule(text string, zone *time.Location) (*config.Job, error) {
	file, fileErr := a.load()
	if job := file.Find(text); job != nil {
		return job, nil
	}
	if zone == nil && fileErr == nil {
		zone = file.Zone
	} else if zone == nil && !errors.Is(fileErr, fs.ErrNotExist) {
		return nil, fileErr // it may hold the job, and it has the say on the zone
	}
	rule, err := calendar.Parse(text, zone)
	if err != nil && config.ValidName(text) == nil {
		if fileErr == nil {
			_, fileErr = file.Job(text)
		}
		return nil, errors.Join(fileErr, fmt.Errorf("nor is it a schedule: %w", err))
	}
	return &config.Job{Rule: rule}, err
}

func printSlots(rule *calendar.Rule, slots []time.Time, from time.Time, asJSON bool) error {
	type slot struct {
		Time time.Time `json:"time"`
	}
	var objects []slot
	var rows [][]string
	for _, t := range slots {
		objects = append(objects, slot{t})
		rows = append(rows, []string{t.Format(fullTime), relative(t, from)})
	}
	switch {
	case asJSON:
		return printJSON(os.Stdout, objects...)
	case len(slots) == 0:
		rows = [][]string{{fmt.Sprintf("%q has no next time", rule)}}
	}
	return printTable(os.Stdout, rows)
}
