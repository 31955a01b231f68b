package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler/journal"
)

// This file gives a run of exec its input, and takes its output.

// execInput returns the file of --input, and the latest output of each job that this one follows.
func (a *app) execInput(ctx context.Context, job *config.Job, path string) (_ *journal.Input, err error) {
	input := &journal.Input{}
	if path != "" {
		if input.Stdin, err = readInput(path); err != nil {
			return nil, err
		}
	}
	for _, name := range job.After {
		service, parent := a.service(), journal.Parent{Job: name}
		jobs, err := service.Jobs(ctx, api.Selection{Names: []string{name}})
		if len(jobs) == 1 && jobs[0].LastRun != 0 {
			output, failure := service.Output(ctx, jobs[0].LastRun)
			parent.Run, parent.Output, err = jobs[0].LastRun, output.Bytes(), failure
		}
		if err != nil {
			fmt.Fprintf(os.Stderr, "note: the output of %s is taken to be empty: %s\n", name, spell.Printable(err.Error()))
		}
		input.Parents = append(input.Parents, parent)
	}
	return input, nil
}

// stdinIsGiven reports whether standard input is a file or a pipe, and not a terminal or /dev/null.
func stdinIsGiven() bool {
	info, err := os.Stdin.Stat()
	return err == nil && info.Mode()&fs.ModeCharDevice == 0
}

// saveOutput writes an ok run's output where --output says.
func saveOutput(output []byte, path string) error {
	switch {
	case path == "-":
		return printBytes(output)
	case path != "":
		return os.WriteFile(path, output, 0o666)
	case len(output) > 0:
		fmt.Fprintf(os.Stderr, "note: the run left an output of %s, which --output FILE or --output - would show\n", spell.FormatSize(int64(len(output))))
	}
	return nil
}
