package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/release"
	"github.com/wasched/wasched/internal/runner"
	"github.com/wasched/wasched/internal/script/source"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/runtime"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

const stuckAfter = 5 * time.Second

type execFlags struct {
	timeout       time.Duration
	memory        int64
	env           []string
	due, entry    string
	input, output string
	dirs          []runtime.Mount
	hosts         []hostapi.Grant
}

func (a *app) execCommand() *cobra.Command {
	var f execFlags
	cmd := &cobra.Command{
		Use:   "exec JOB|FILE [-- ARGS]",
		Short: "Run one job or plugin now, with no daemon",
		Long: `Run a job or a plugin once, in the foreground, with its budgets and grants.
Nothing is recorded, and a job reads its state but cannot change it.
Arguments after -- replace the job's. A follower gets its parents' latest outputs.

The guest's streams and exit code are passed on. Other exit codes: 124 timeout,
125 refused, 130 interrupted, 134 trap, 137 out of memory.`,
		Example: `  wasched exec hello
  wasched exec report --due "2027-06-01 09:00" --env DRY_RUN=1
  wasched exec poll.py --host api.example.com
  wasched exec ./tool.wasm --timeout 5s --memory 32MiB -- --verbose`,
		Args: beforeDash(needs("one job, script or .wasm file, and the plugin's arguments after --", 1, 1)),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			names, _ := a.completeJobs(cmd, args, prefix)
			return names, cobra.ShellCompDirectiveDefault
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			file, job, folder, err := a.findJob(args[0])
			if err != nil {
				return exitError{code: runner.ExitRefused, err: err}
			}
			if cmd.ArgsLenAtDash() >= 0 {
				job.Args = args[1:]
			}
			return a.exec(cmd.Context(), file, job, folder, f)
		},
	}
	cmd.Flags().Func("timeout", "the time budget, a `duration` (default: the job's, or 1m)", func(text string) (err error) {
		if f.timeout, err = spell.Duration(text); err == nil && f.timeout == 0 {
			err = errors.New("it must be more than zero")
		}
		return err
	})
	cmd.Flags().Func("memory", "the memory budget, a `size` (default: the job's, or 128MiB)", func(text string) (err error) {
		if f.memory, err = spell.Size(text); err == nil && f.memory == 0 {
			err = errors.New("it must be more than zero")
		}
		return err
	})
	envFlag(cmd, &f.env)
	cmd.Flags().StringVar(&f.input, "input", "", "the run's standard input, in place of the job's: a `file`, or - for this command's")
	cmd.Flags().StringVar(&f.output, "output", "", "the `file` for what it writes to $WASCHED_OUTPUT, or - to print that")
	cmd.Flags().Func("dir", "grant a folder, as `HOST:GUEST[:rw]`; may be repeated", func(text string) error {
		m, err := config.ParseDir(text, ".")
		f.dirs = append(f.dirs, m)
		return err
	})
	cmd.Flags().Func("host", "grant HTTP to this `host`, or sockets to tcp://HOST:PORT; may be repeated", func(text string) error {
		grant, err := hostapi.ParseGrant(text)
		f.hosts = append(f.hosts, grant)
		return err
	})
	cmd.Flags().StringVar(&f.entry, "entry", "", "the `export` to call (default: the job's, or _start)")
	cmd.Flags().StringVar(&f.due, "due", "", "the `time` that the job takes to be its slot (default now)")
	return cmd
}

// findJob returns a copy of the named job with its file, or else a job for the named plugin
// with the folder of that.
func (a *app) findJob(name string) (*config.File, config.Job, string, error) {
	if base := filepath.Base(name); base != name || strings.EqualFold(filepath.Ext(name), ".wasm") || source.IsScript(name) {
		path := a.findPlugin(name)
		base = filepath.Base(path)
		job := config.NewJob(strings.TrimSuffix(base, filepath.Ext(base)))
		if info, err := os.Stat(path); err == nil && info.IsDir() && filepath.Ext(base) != ".wasm" {
			base += "/"
		}
		job.Plugin, job.Exact = base, true
		return nil, *job, filepath.Dir(path), nil
	}
	file, err := a.load()
	if err != nil {
		return nil, config.Job{}, "", err
	}
	job, err := file.Job(name)
	if err != nil {
		return nil, config.Job{}, "", err
	}
	return file, *job, "", nil
}

// findPlugin returns the path of a plugin that is named by its file: here, or else in the plugins
// folder. The main file of a script's folder there stands for that folder.
func (a *app) findPlugin(name string) string {
	path, plugins := filepath.Clean(name), a.project().Plugins
	if _, err := os.Stat(path); err != nil && filepath.Base(path) == name {
		return filepath.Join(plugins, name)
	}
	whole, _ := filepath.Abs(path)
	plugins, _ = filepath.Abs(plugins)
	if base := filepath.Base(path); strings.HasPrefix(base, "main.") && source.IsScript(base) && filepath.Dir(filepath.Dir(whole)) == plugins {
		return filepath.Dir(path)
	} else if base == "." || base == ".." {
		return whole
	}
	return path
}

func (a *app) exec(ctx context.Context, file *config.File, job config.Job, folder string, f execFlags) error {
	if f.timeout > 0 {
		job.Timeout = f.timeout
	}
	if f.memory > 0 {
		job.Memory = f.memory
	}
	job.Env, job.Hosts = slices.Concat(job.Env, f.env), slices.Concat(job.Hosts, f.hosts)
	job.Entry = cmp.Or(f.entry, job.Entry)
	job.Dirs = append(slices.DeleteFunc(slices.Clone(job.Dirs), func(own runtime.Mount) bool {
		return slices.ContainsFunc(f.dirs, func(m runtime.Mount) bool { return m.Guest == own.Guest })
	}), f.dirs...)
	due, err := timeFlag("due", f.due, job.Zone, time.Now())
	if err != nil {
		return err
	}

	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal kills, should the guest be stuck on our stdout
	var r *release.Release
	if jobs := []*config.Job{&job}; file != nil {
		r = a.compile(ctx, file, jobs)
	} else {
		r = release.Compile(ctx, release.Project{Plugins: folder}, a.programs(), file, jobs)
	}
	plugin, err := r.Plugin(&job)
	if err != nil {
		return exitError{code: runner.ExitRefused, err: err}
	}
	if advice := runner.NetworkAdvice(&job, plugin); advice != "" {
		fmt.Fprintf(os.Stderr, "note: %s: %s\n", spell.Printable(job.Name), advice)
	}
	if job.Lock != "" {
		fmt.Fprintf(os.Stderr, "warning: exec does not take the lock %q, so it may run beside a job that has it: \"wasched trigger %s --wait\" does\n", job.Lock, job.Name)
	}
	input, err := a.execInput(ctx, &job, f.input)
	if err != nil {
		return exitError{code: runner.ExitRefused, err: err}
	}
	// A guest that is stuck on a full pipe is beyond the sandbox's reach.
	defer time.AfterFunc(job.Timeout+stuckAfter, func() { os.Exit(runner.ExitTimeout) }).Stop()
	run := &scheduler.Run{Ticket: journal.Ticket{Job: job.Name, Due: due, Attempt: 1, Cause: journal.Manual, Input: input}}
	if file != nil {
		if run.Source, err = a.values(ctx); err != nil {
			return exitError{code: runner.ExitRefused, err: err}
		}
	}
	executor := runner.New(a.project().OrNone())
	defer executor.Close()
	executor.Terminal = terminal{}
	// Extism's kits read all input before they start, also for a function that takes none.
	module, isModule := plugin.(*runtime.Plugin)
	readsAll, follows := isModule && module.Imports(hostapi.ExtismModule), len(input.Parents) == 1 && len(input.Parents[0].Output) > 0
	if stdinIsGiven() || !readsAll && !follows {
		executor.Stdin = os.Stdin
	}
	result := executor.Run(ctx, r.Only(&job), run)
	if result.Status == journal.OK {
		return saveOutput(result.Output, f.output)
	}
	return runExit(job.Name, result)
}

// runExit turns the end of a run into the end of this program.
func runExit(job string, result scheduler.Result) error {
	if result.Status == journal.OK {
		return nil
	}
	// Only a byte is left of the code, and that may not be 0.
	exit := exitError{code: max(result.ExitCode&0xff, 1), guest: true}
	if result.Err != nil {
		exit.err = fmt.Errorf("%s: %s: %w", job, result.Status, result.Err)
		if result.Status == journal.Timeout || result.Status == journal.OutOfMemory { // whose reasons say as much
			exit.err = fmt.Errorf("%s: %w", job, result.Err)
		}
	}
	return exit
}

// terminal passes a guest's streams on as they are, so that exec works in a pipe.
type terminal struct{}

func (terminal) Stdout() io.Writer { return os.Stdout }
func (terminal) Stderr() io.Writer { return os.Stderr }

func (terminal) Log(level slog.Level, text []byte) {
	for line := range strings.Lines(string(text)) {
		fmt.Fprintf(os.Stderr, "%s: %s\n", strings.ToLower(level.String()), spell.Printable(strings.TrimRight(line, "\r\n")))
	}
}
