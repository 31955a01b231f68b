package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/internal/words"
)

func (a *app) stateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "state JOB",
		Short: "Show or change what a job keeps between runs",
		Long: `Show, set, clear or rename a job's state. It outlives the job's entry in the file,
until it is cleared. No daemon is needed. A script reads a value as JSON, so give
it text in double quotes.`,
		Example: `  wasched state uptime
  wasched state poll --set cursor=1042 --set 'region="eu"'
  wasched state uptime --clear
  wasched state uptime --rename site-check    # along with renaming the job`,
		Args:              needs("one job's name", 1, 1),
		ValidArgsFunction: a.completeJobs,
	}
	asJSON := jsonFlag(cmd)
	wipe := cmd.Flags().Bool("clear", false, "delete it")
	to := cmd.Flags().String("rename", "", "give it to the job of this `name`, which has none")
	set := map[string]string{}
	cmd.Flags().Func("set", "set a key, as `KEY=VALUE`; may be repeated", func(pair string) error {
		key, value, found := strings.Cut(pair, "=")
		if !found || !utf8.ValidString(pair) {
			return errors.New("write KEY=VALUE, in UTF-8")
		}
		set[key] = value
		return nil
	})
	cmd.MarkFlagsMutuallyExclusive("clear", "rename", "set")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		job := args[0]
		if cmd.Flags().Changed("rename") && *to == "" {
			return usage(errors.New("--rename needs a name"))
		}
		if len(set) > 0 {
			err := a.service().SetState(cmd.Context(), job, set)
			if err == nil && !*asJSON {
				_, err = fmt.Printf("set %s in the state of %s\n", spell.Count(len(set), "key"), job)
			}
			return err
		}
		if !*wipe && *to == "" {
			values, err := a.service().State(cmd.Context(), job)
			if err != nil {
				return err
			}
			return printState(job, values, *asJSON)
		}
		err := a.service().MoveState(cmd.Context(), job, *to)
		switch {
		case err != nil || *asJSON:
		case *wipe:
			_, err = fmt.Printf("cleared the state of %s\n", job)
		default:
			_, err = fmt.Printf("the state of %s is now that of %s\n", job, *to)
		}
		return err
	}
	return cmd
}

func printState(job string, values []api.Value, asJSON bool) error {
	if asJSON {
		return printJSON(os.Stdout, values...)
	}
	rows := [][]string{{"KEY", "SIZE", "VALUE"}}
	for _, v := range values {
		text := words.Clip(v.Value, 100)
		if text != v.Value {
			text += " (--json has it all)"
		}
		if v.Encoding != "" {
			text = v.Encoding + ": " + text
		}
		rows = append(rows, []string{v.Key, spell.FormatSize(int64(v.Size)), text})
	}
	if len(values) == 0 {
		rows = [][]string{{job + " has no state"}}
	} else if why := values[0].Hidden; why != "" {
		printError(fmt.Errorf("the keys and values are hidden, as secrets in them could not be masked: %s", why))
	}
	return printTable(os.Stdout, rows)
}
