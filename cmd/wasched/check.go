package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/release"
	"github.com/wasched/wasched/internal/runner"
	"github.com/wasched/wasched/internal/secret"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler/calendar"
)

// finding is a line of `check --json`: one for each job, or for each fault of a
// file that cannot be read.
type finding struct {
	OK       bool      `json:"ok"`
	Job      string    `json:"job,omitempty"`
	Schedule string    `json:"schedule,omitempty"`
	Meaning  string    `json:"schedule_description,omitempty"`
	Plugin   string    `json:"plugin,omitempty"`
	Next     time.Time `json:"next,omitzero"`
	Notes    []string  `json:"notes,omitempty"`
	Error    string    `json:"error,omitempty"`
}

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Validate the file and every plugin that it names",
		Example: `  wasched check
  wasched check --config deploy/schedules.toml --json`,
		Args:              needs("no argument (name a file with --config)", 0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		load := a.project().Load
		if a.clustered() { // whose folders may be on other machines
			load = a.load
		}
		file, err := load()
		var findings []finding
		if err == nil {
			findings, err = check(a.project(), a.compile(cmd.Context(), file, enabled(file)))
			for _, warning := range a.programs().Warnings() {
				fmt.Fprintln(os.Stderr, "warning:", warning)
			}
		} else {
			for line := range strings.Lines(err.Error()) {
				findings = append(findings, finding{Error: strings.TrimSpace(line)})
			}
		}
		switch {
		case *asJSON:
			return errors.Join(printJSON(os.Stdout, findings...), err)
		case err != nil:
			return err
		}
		return printChecked(file, findings)
	}
	return cmd
}

// check looks at each job. Its error has each fault once, however many jobs share it.
func check(p release.Project, r *release.Release) ([]finding, error) {
	file, greedy := r.Config, greedyJobs(r.Config)
	var faults []error
	findings, told, now := make([]finding, len(file.Jobs)), map[string]bool{}, time.Now()
	notes := map[*calendar.Rule][]string{} // jobs share rules
	exposures := file.Exposures()          // loading a cluster's file has not looked for them
	for i, job := range file.Jobs {
		findings[i] = finding{OK: true, Job: job.Name, Schedule: job.When(), Meaning: job.Describe(), Plugin: p.Runs(job)}
		if !job.Enabled {
			continue
		}
		findings[i].Next = job.Rule.Next(now)
		if _, known := notes[job.Rule]; !known {
			notes[job.Rule] = job.Rule.Notes(now)
		}
		findings[i].Notes = notes[job.Rule]
		secrets := slices.Concat(job.Secrets, job.Request.Secrets())
		if job.Notify && job.Webhook.URL == "" {
			secrets = append(secrets, job.Webhook.Secret)
		}
		if job.HasHook() {
			secrets = append(secrets, job.Hook)
		}
		for _, s := range secrets { // only a note: the daemon may have what this shell has not
			if _, err := secret.Read(s); err != nil {
				findings[i].Notes = append(slices.Clip(findings[i].Notes), err.Error())
			}
		}
		for _, name := range job.After {
			if !file.Find(name).Enabled {
				findings[i].Notes = append(slices.Clip(findings[i].Notes), fmt.Sprintf("it follows %q, which is disabled, so it gets no slots", name))
			}
		}
		if greedy[job] {
			findings[i].Notes = append(slices.Clip(findings[i].Notes), fmt.Sprintf(
				"its memory of %s leaves no room in total_memory (%s), so nothing else can run while it does: lower the one, or raise the other",
				spell.FormatSize(job.Memory), spell.FormatSize(file.TotalMemory)))
		}
		if plugin, err := r.Plugin(job); err == nil {
			if advice := runner.NetworkAdvice(job, plugin); advice != "" {
				findings[i].Notes = append(slices.Clip(findings[i].Notes), advice)
			}
		}
		err := pluginFault(p, r, job)
		for _, m := range job.Dirs {
			err = cmp.Or(err, exposures[m.Host])
		}
		if err != nil {
			findings[i].OK, findings[i].Error = false, err.Error()
			if !told[err.Error()] {
				told[err.Error()] = true
				faults = append(faults, err)
			}
		}
	}
	const most = 20
	if len(faults) > most {
		faults = append(faults[:most], fmt.Errorf("and %d more", len(faults)-most))
	}
	return findings, errors.Join(faults...)
}

// pluginFault says why a job cannot run with its plugin, or returns nil.
func pluginFault(p release.Project, r *release.Release, job *config.Job) error {
	if _, err := r.Plugin(job); err != nil {
		return err
	}
	if why := r.Misfit(job); why != "" {
		return fmt.Errorf("%s: job %q: %s", r.Path(p, release.PluginOf(job)), job.Name, why)
	}
	return nil
}

// greedyJobs finds those that take all the memory, or so much that not even the smallest job fits beside them.
func greedyJobs(file *config.File) map[*config.Job]bool {
	jobs, smallest, greedy := enabled(file), int64(math.MaxInt64), map[*config.Job]bool{}
	for _, job := range jobs {
		smallest = min(smallest, job.Memory)
	}
	for _, job := range jobs {
		if job.Memory >= file.TotalMemory || len(jobs) > 1 && job.Memory+smallest > file.TotalMemory {
			greedy[job] = true
		}
	}
	return greedy
}

func printChecked(file *config.File, findings []finding) error {
	rows, now := [][]string{{"JOB", "SCHEDULE", "NEXT", "PLUGIN", "MEANING"}}, time.Now()
	for i, f := range findings {
		next := relative(f.Next, now)
		if !file.Jobs[i].Enabled {
			next = "disabled"
		}
		rows = append(rows, []string{f.Job, f.Schedule, next, f.Plugin, f.Meaning})
	}
	if len(findings) > 0 {
		if err := printTable(os.Stdout, rows); err != nil {
			return err
		}
	}
	printNotes(findings)
	_, err := fmt.Printf("%s is ok: %s\n", file.Path, spell.Count(len(findings), "job"))
	return err
}

// printNotes tells each note once, however many jobs share it.
func printNotes(findings []finding) {
	var notes []string
	jobs := map[string][]string{}
	for _, f := range findings {
		for _, note := range f.Notes {
			if jobs[note] == nil {
				notes = append(notes, note)
			}
			jobs[note] = append(jobs[note], f.Job)
		}
	}
	for _, note := range notes {
		who := fmt.Sprintf("job %q", jobs[note][0])
		if others := len(jobs[note]) - 1; others > 0 {
			who += fmt.Sprintf(" and %d more", others)
		}
		fmt.Printf("note: %s: %s\n", who, spell.Printable(note))
	}
}
