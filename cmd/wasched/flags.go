package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/runner"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler/calendar"
)

// durationFlag adds a flag that is spelled as durations are in the file.
func durationFlag(cmd *cobra.Command, to *time.Duration, name, help string) {
	cmd.Flags().Func(name, help, func(text string) (err error) {
		*to, err = spell.Duration(text)
		return err
	})
}

func jsonFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print one JSON object a line")
}

// choiceFlag adds a flag that takes one of a few words, in any letter case.
func choiceFlag(cmd *cobra.Command, to *string, name, help string, choices ...string) {
	cmd.Flags().Func(name, help, func(text string) error {
		for _, choice := range choices {
			if strings.EqualFold(text, choice) {
				*to = choice
				return nil
			}
		}
		return fmt.Errorf("choose from %s%s", strings.Join(choices, ", "), spell.Suggest(text, choices))
	})
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

// timeFlag reads the value of a flag that holds a time, or returns fallback if
// it is empty.
func timeFlag(name, text string, zone *time.Location, fallback time.Time) (time.Time, error) {
	if text == "" {
		return fallback, nil
	}
	t, err := calendar.ParseMoment(text, time.Now(), zone)
	if err != nil {
		return t, usage(fmt.Errorf("--%s: %w", name, err))
	}
	return t, nil
}

// stretchFlags reads two flags that hold the ends of a stretch of the past. One that is empty gives the zero time.
func stretchFlags(fromName, fromText, toName, toText string, now time.Time, zone *time.Location) (from, to time.Time, err error) {
	if fromText != "" {
		if from, _, err = calendar.ParsePast(fromText, now, zone); err != nil {
			return from, to, usage(fmt.Errorf("--%s: %w", fromName, err))
		}
	}
	if toText != "" {
		if _, to, err = calendar.ParsePast(toText, now, zone); err != nil {
			return from, to, usage(fmt.Errorf("--%s: %w", toName, err))
		}
	}
	if toText != "" && to.Before(from) {
		err = usage(fmt.Errorf("--%s is before --%s", toName, fromName))
	}
	return from, to, err
}

// envFlag adds --env, which gathers pairs of NAME=value.
func envFlag(cmd *cobra.Command, to *[]string) {
	cmd.Flags().FuncP("env", "e", "set a variable, as `NAME=value`; may be repeated", func(pair string) error {
		if strings.Index(pair, "=") < 1 {
			return errors.New("write NAME=value: nothing is inherited from the host")
		}
		*to = append(*to, pair)
		return nil
	})
}

// beforeDash applies a check to the arguments that come before "--".
func beforeDash(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if dash := cmd.ArgsLenAtDash(); dash >= 0 {
			args = args[:dash]
		}
		return check(cmd, args)
	}
}

// allowFlags give back the grants that a run loses when it is not for real.
type allowFlags struct{ write, network bool }

func (f *allowFlags) add(cmd *cobra.Command, mode string) {
	cmd.Flags().BoolVar(&f.write, "allow-write", false, "with "+mode+", let jobs write to their :rw folders")
	cmd.Flags().BoolVar(&f.network, "allow-network", false, "with "+mode+", let jobs reach their hosts")
}

func (f allowFlags) restraint() runner.Restraint {
	return runner.Restraint{NoWrites: !f.write, NoNetwork: !f.network}
}

// needs returns a check of the arguments' number, which says what is missing.
func needs(what string, least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least {
			return fmt.Errorf("%s needs %s", cmd.Name(), what)
		}
		if most >= 0 && len(args) > most {
			return fmt.Errorf("%s takes %s; %q is too much", cmd.Name(), what, args[most])
		}
		return nil
	}
}
