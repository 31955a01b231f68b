package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/logging"
	"github.com/wasched/wasched/internal/runner"
	"github.com/wasched/wasched/internal/simulate"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/calendar"
	"github.com/wasched/wasched/scheduler/journal"
)

type simulateFlags struct {
	from, to         string
	length           time.Duration
	took, fail, down []string
	execute          bool
	allow            allowFlags
	json             *bool
}

func (a *app) simulateCommand() *cobra.Command {
	f := simulateFlags{length: 7 * 24 * time.Hour}
	cmd := &cobra.Command{
		Use:   "simulate [JOB...]",
		Short: "Show what would run over a span of time, without waiting for it",
		Long: `Take the whole file through a span of virtual time, with the daemon's own planner,
and show what would run, be skipped, retried or missed. No state is touched.

Runs take no time and end ok, unless flags say otherwise. Naming jobs limits what
is shown; the others still take their workers and locks. Times are read in the
file's zone.`,
		Example: `  wasched simulate
  wasched simulate --from 2027-03-01 --for 30d --took backup=2h --fail export
  wasched simulate report --down "saturday at 20:00..monday at 8:00"
  wasched simulate --for 1d --execute`,
		ValidArgsFunction: a.completeJobs,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.simulate(cmd.Context(), f, args) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.from, "from", "", "the `time` at which the daemon starts (default now)")
	flags.StringVar(&f.to, "to", "", "the `time` at which the span ends")
	durationFlag(cmd, &f.length, "for", "the span's length, a `duration` (default 1w)")
	flags.StringArrayVar(&f.took, "took", nil, "how long a job's runs take, as `JOB=DURATION`; may be repeated")
	flags.StringArrayVar(&f.fail, "fail", nil, "a `job` whose every run fails; may be repeated")
	flags.StringArrayVar(&f.down, "down", nil, "when the machine is off, as `FROM..TO`; may be repeated")
	flags.BoolVar(&f.execute, "execute", false, "really run the plugins, one after another, on the virtual clock")
	f.allow.add(cmd, "--execute")
	f.json = jsonFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("to", "for")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("fail", a.completeJobs))
	return cmd
}

func (a *app) simulate(ctx context.Context, f simulateFlags, names []string) error {
	file, err := a.load()
	if err != nil {
		return err
	}
	s := &simulate.Scenario{File: file, Took: map[string]time.Duration{}, Fail: map[string]bool{}}
	if err := f.readSpan(s); err != nil {
		return usage(err)
	}
	if err := f.readRuns(s); err != nil {
		return err
	}
	jobs, shown, err := jobsNamed(file, names)
	if err != nil {
		return err
	}

	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal kills, should we be stuck on stdout

	var bar *simulate.Bar
	if f.execute {
		s.Plugins = &simulate.Plugins{Release: a.compile(ctx, file, enabled(file)), Runner: runner.New(a.project())}
		defer s.Plugins.Runner.Close()
		s.Plugins.Runner.Restraint = f.allow.restraint()
		told := map[string]bool{}
		for _, job := range enabled(file) {
			if _, err := s.Plugins.Release.Plugin(job); err != nil && !told[err.Error()] && ctx.Err() == nil {
				told[err.Error()] = true
				printError(fmt.Errorf("%w; its jobs will fail", err))
			}
		}
		out, width := os.Stdout, 0
		if *f.json {
			out = os.Stderr
		}
		for _, job := range jobs {
			width = max(width, logging.Width(job.Name))
		}
		s.Plugins.Say = func(job string, started time.Time, line string) {
			if shown[job] {
				bar.Clear()
				fmt.Fprintf(out, "%s  %s%*s │ %s\n", started.In(file.Zone).Format(time.DateTime), job, width-logging.Width(job), "", line)
			}
		}
	}
	// Records that scroll by show progress well enough.
	if isTerminal(os.Stderr) && (!*f.json || !isTerminal(os.Stdout)) {
		bar = simulate.NewBar(os.Stderr, s, terminalWidth(os.Stderr))
	}
	if *f.json {
		return streamRecords(ctx, s, shown, bar)
	}

	report := simulate.NewReport(s, jobs, simulate.Style{Width: terminalWidth(os.Stdout), Color: logging.ColorFor(os.Stdout)})
	sim := s.Simulation(report.Add)
	if err := runSimulation(ctx, sim, bar); err != nil {
		return err
	}
	if len(jobs) == 0 {
		_, err := fmt.Println("no jobs")
		return err
	}
	if f.execute {
		fmt.Println()
	}
	fmt.Print(report.Heading(), "\n\n")
	if err := printTable(os.Stdout, report.Summary(sim)); err != nil {
		return err
	}
	_, err = fmt.Print("\n", report.Timeline())
	return err
}

func runSimulation(ctx context.Context, sim *scheduler.Simulation, bar *simulate.Bar) error {
	if bar != nil {
		sim.Progress = bar.Move
		defer bar.Clear()
	}
	err := sim.Run(ctx)
	if errors.Is(err, context.Canceled) {
		return exitError{code: runner.ExitCanceled, err: fmt.Errorf("interrupted at %s", sim.Now().Format(fullTime))}
	}
	return err
}

// streamRecords prints each record as it comes, and gives up once it cannot.
func streamRecords(ctx context.Context, s *simulate.Scenario, shown map[string]bool, bar *simulate.Bar) error {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	var failure error
	err := runSimulation(ctx, s.Simulation(func(record *journal.Record) {
		if !shown[record.Job] || failure != nil {
			return
		}
		var line []byte
		if line, failure = record.MarshalJSON(); failure == nil {
			_, failure = out.Write(append(line, '\n'))
		}
		if failure == nil && s.Plugins != nil { // real runs are slow, and somebody may be watching
			failure = out.Flush()
		}
		if failure != nil {
			giveUp()
		}
	}), bar)
	return cmp.Or(failure, out.Flush(), err)
}

// ofThePresent matches the phrases that mean the same wherever they stand.
var ofThePresent = regexp.MustCompile(`(?i)\b(now|yesterday|today|tomorrow)\b`)

// readSpan reads the flags that hold times. Other phrases count from the time
// before them, so "saturday..monday" is one weekend, and the first of the span.
func (f simulateFlags) readSpan(s *simulate.Scenario) (err error) {
	const longest = 100 * 366 * 24 * time.Hour
	zone := s.File.Zone
	now := time.Now().Truncate(time.Second).In(zone)
	moment := func(text string, after time.Time) (time.Time, error) {
		if ofThePresent.MatchString(text) {
			after = now
		}
		return calendar.ParseMoment(text, after, zone)
	}
	s.From = now
	if f.from != "" {
		if s.From, err = moment(f.from, now); err != nil {
			return fmt.Errorf("--from: %w", err)
		}
	}
	s.To = s.From.Add(f.length)
	if f.to != "" {
		if s.To, err = moment(f.to, s.From); err != nil {
			return fmt.Errorf("--to: %w", err)
		}
	}
	between := func(from, to time.Time) string {
		return "from " + from.In(zone).Format(fullTime) + " to " + to.In(zone).Format(fullTime)
	}
	if !s.To.After(s.From) {
		return fmt.Errorf("the span must end after it begins, but is %s", between(s.From, s.To))
	} else if s.To.Sub(s.From) > longest {
		return fmt.Errorf("the span may be 100 years at most, but is %s", between(s.From, s.To))
	}

	for _, text := range f.down {
		var d scheduler.Downtime
		from, to, _ := strings.Cut(text, "..")
		if from, to = strings.TrimSpace(from), strings.TrimSpace(to); from == "" || to == "" {
			return fmt.Errorf(`--down %q: write FROM..TO, such as "2027-06-05 20:00..2027-06-07 08:00"`, text)
		}
		if d.From, err = moment(from, s.From); err == nil {
			d.To, err = moment(to, d.From)
		}
		switch {
		case err != nil:
			return fmt.Errorf("--down %q: %w", text, err)
		case !d.To.After(d.From):
			return fmt.Errorf("--down %q must end after it begins, but is %s", text, between(d.From, d.To))
		case !d.To.After(s.From) || !d.From.Before(s.To):
			printError(fmt.Errorf("--down %q changes nothing: the span is %s", text, between(s.From, s.To)))
		}
		s.Down = append(s.Down, d)
	}
	return nil
}

// readRuns reads the flags that say how runs go.
func (f simulateFlags) readRuns(s *simulate.Scenario) error {
	for _, text := range f.took {
		name, length, found := strings.Cut(text, "=")
		if !found {
			return usage(fmt.Errorf("--took %q: write JOB=DURATION, such as backup=20m", text))
		}
		job, err := s.File.Job(strings.TrimSpace(name))
		if err != nil {
			return fmt.Errorf("--took: %w", err)
		}
		if s.Took[job.Name], err = spell.Duration(length); err != nil {
			return usage(fmt.Errorf("--took %s: %w", job.Name, err))
		}
	}
	for _, name := range f.fail {
		job, err := s.File.Job(name)
		if err != nil {
			return fmt.Errorf("--fail: %w", err)
		}
		s.Fail[job.Name] = true
	}
	// A timeout of a minute is easily forgotten, as nobody wrote it.
	for _, job := range s.File.Jobs {
		if took := s.Took[job.Name]; took > job.Timeout {
			printError(fmt.Errorf("job %q takes %s, so its runs end at its timeout of %s",
				job.Name, spell.FormatDuration(took), spell.FormatDuration(job.Timeout)))
		}
	}
	return nil
}

// jobsNamed returns the named jobs, or all if none is named, and a set of their names.
func jobsNamed(file *config.File, names []string) ([]*config.Job, map[string]bool, error) {
	if len(names) == 0 {
		names = file.Names()
	}
	set := map[string]bool{}
	for _, name := range names {
		job, err := file.Job(name)
		if err != nil {
			return nil, nil, err
		}
		set[job.Name] = true
	}
	return slices.DeleteFunc(slices.Clone(file.Jobs), func(job *config.Job) bool { return !set[job.Name] }), set, nil
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" }

// terminalWidth returns the columns of f, or else $COLUMNS, or else 80.
func terminalWidth(f *os.File) int {
	width, _, _ := term.GetSize(int(f.Fd()))
	columns, _ := strconv.Atoi(os.Getenv("COLUMNS"))
	return cmp.Or(max(width, 0), max(columns, 0), 80)
}
