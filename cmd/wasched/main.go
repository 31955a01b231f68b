// Wasched runs scheduled jobs as sandboxed WebAssembly.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/cluster"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/release"
	"github.com/wasched/wasched/internal/spell"
)

func main() {
	// Whatever fails before a command starts is a matter of usage.
	started := false
	a := &app{}
	root := a.rootCommand()
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups(), a.checkDatabaseFlag(cmd))
		if started = err == nil; started {
			err = a.connect(cmd)
		}
		return err
	}
	cmd, err := root.ExecuteC()
	a.disconnect()
	if err == nil {
		return
	}
	if errors.Is(err, api.ErrNoDaemon) && a.runsElsewhere(context.Background()) {
		err = a.errRunsElsewhere()
	}
	exit := exitError{code: 1, err: err}
	if !errors.As(err, &exit) && !started {
		exit.code = exitUsage
	}
	if exit.err != nil {
		printError(exit.err)
	}
	if exit.code == exitUsage && exit.err != nil && !exit.guest {
		fmt.Fprintf(os.Stderr, "See \"%s --help\".\n", cmd.CommandPath())
	}
	os.Exit(exit.code)
}

const exitUsage = 2

// exitError ends the program with a status of its own, and silently if err is nil.
type exitError struct {
	code  int
	err   error
	guest bool // the code is a run's, whatever it would mean otherwise
}

func (e exitError) Error() string { return fmt.Sprint(e.err) }

func usage(err error) error { return exitError{code: exitUsage, err: err} }

func printError(err error) {
	for line := range strings.Lines(strings.TrimSpace(err.Error())) {
		fmt.Fprintln(os.Stderr, spell.Printable(strings.TrimSuffix(line, "\n")))
	}
}

// app holds the global flags.
type app struct {
	config, plugins, state string
	database               string
	rehearse               bool

	cluster  *cluster.View    // set by connect
	borrowed *release.Release // the cluster's, on a machine that has no files
	cache    *release.Cache   // made by programs
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "wasched",
		Short: "Run scheduled jobs as sandboxed WebAssembly",
		Example: `  wasched init                     # a project that works as it is
  wasched run                      # run its jobs; edits apply as they are saved
  wasched next "0 9 * * MON-FRI"   # when would this run?`,
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.config, "config", os.Getenv("WASCHED_CONFIG"), "the `file` of schedules, or $WASCHED_CONFIG (default schedules.toml)")
	flags.StringVar(&a.plugins, "plugins", os.Getenv("WASCHED_PLUGINS"), "the plugins `folder`, or $WASCHED_PLUGINS (default plugins beside the file)")
	flags.StringVar(&a.state, "state", os.Getenv("WASCHED_STATE"), "the state `folder`, or $WASCHED_STATE (default .wasched beside the file)")
	flags.StringVar(&a.database, "database", os.Getenv("WASCHED_DATABASE"), "the `URL` of a cluster's PostgreSQL database, or $WASCHED_DATABASE")
	flags.Lookup("database").DefValue = "" // it may have a password, which is not for --help
	flags.BoolVar(&a.rehearse, "rehearse", false, "run, or talk to, a throwaway daemon whose clock can be moved")

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	cobra.EnableCommandSorting = false
	group("Get going", initCommand(), a.newCommand(), a.runCommand())
	group("See what happened", asking(always, a.listCommand(), a.historyCommand(), a.logsCommand(), a.outputCommand(), a.stateCommand())...)
	group("Control the daemon", asking(always, a.triggerCommand(), a.rerunCommand(), a.backfillCommand(), a.pauseCommand(true), a.pauseCommand(false), a.cancelCommand())...)
	group("Try things out", append(asking(withoutFiles, a.checkCommand(), a.execCommand(), a.nextCommand(), a.simulateCommand()), a.clockCommand())...)
	group("Run on several machines", append(asking(always, a.nodesCommand(), a.publishCommand()), a.workerCommand(), a.migrateCommand())...)
	root.AddCommand(precompileCommand(), bundleCommand())
	return root
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (a *app) project() release.Project {
	p := release.Locate(a.config, a.plugins, a.state)
	p.Guard, p.Bundler = []string{self(), "precompile"}, []string{self(), "bundle"}
	return p
}

func (a *app) load() (*config.File, error) {
	if a.borrowed != nil {
		return a.borrowed.Config, nil
	}
	if a.clustered() {
		return config.LoadIn(a.project().Config, config.NewJob("").Zone)
	}
	return config.Load(a.project().Config)
}

// programs returns where a command compiles plugins.
func (a *app) programs() *release.Cache {
	if a.cache == nil {
		a.cache = release.NewCache(a.project())
	}
	return a.cache
}

// compile returns the release of a file from load, with the plugins of these jobs compiled.
func (a *app) compile(ctx context.Context, file *config.File, jobs []*config.Job) *release.Release {
	if a.borrowed == nil {
		return release.Compile(ctx, a.project(), a.programs(), file, jobs)
	}
	a.borrowed.Compile(ctx, jobs)
	return a.borrowed
}

func enabled(file *config.File) []*config.Job {
	return slices.DeleteFunc(slices.Clone(file.Jobs), func(job *config.Job) bool { return !job.Enabled })
}

// service returns the daemon, or what it left behind if it is not running.
func (a *app) service() *api.Client {
	p := a.project()
	if a.rehearse {
		return api.NewRehearsalClient(p.Rehearsal())
	}
	client := api.NewClient(p.State, api.Offline{Config: p.Config, Folder: p.State, Runs: p.Runs})
	if a.cluster != nil {
		client = a.cluster.Client()
	}
	client.Slow = func() { fmt.Fprintln(os.Stderr, "still waiting for the daemon; is it suspended, or its disk stuck?") }
	return client
}

// now returns the time that relative times are told from: in a rehearsal, its own.
func (a *app) now(ctx context.Context) time.Time {
	if a.rehearse {
		if clock, err := a.service().Clock(ctx); err == nil {
			return clock.Time
		}
	}
	return time.Now()
}

// completeJobs offers the names of the file's jobs.
func (a *app) completeJobs(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if file, err := a.load(); err == nil {
		for _, job := range file.Jobs {
			if strings.HasPrefix(job.Name, prefix) {
				names = append(names, cobra.CompletionWithDesc(job.Name, job.When()))
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
