package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/scaffold"
)

const pythonLimits = `A script has Python's own library, its arguments, variables, secrets and folders. It cannot
call wasched's functions, so it has no HTTP, state or wake; nor has it sockets, threads,
subprocesses or C extensions.`

func (a *app) newCommand() *cobra.Command {
	language := "go"
	cmd := &cobra.Command{
		Use:   "new NAME",
		Short: "Write the source of a plugin, with its SDK",
		Long: `Write a small plugin and its SDK to src/NAME in the plugins folder, and print the command
that builds it and the lines that make it a job. No file is replaced.`,
		Example: `  wasched new report
  wasched new sync --lang rust`,
		Args:              needs("one name for the job", 1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(_ *cobra.Command, args []string) error {
			name, p := args[0], a.project()
			if err := config.ValidName(name); err != nil {
				return usage(err)
			}
			source, err := scaffold.New(name, language, p.Config, p.Plugins)
			if err != nil {
				return err
			}
			for _, path := range source.Files {
				fmt.Println("wrote", path)
			}
			fmt.Printf("\nIt needs %s\n", source.Needs)
			printStep("Fetch that, once:", source.Setup)
			printStep("Build it:", source.Build)
			if file, err := a.load(); err == nil && file.Find(name) != nil {
				printStep(p.Config+" has a job of this name already. Its entry should be like this:", source.Entry)
			} else {
				printStep("Add this to "+p.Config+":", source.Entry)
			}
			printStep("Try it:", "wasched exec "+scaffold.ShellWord(name))
			if language == "python" {
				fmt.Printf("\n%s\n", pythonLimits)
			}
			return nil
		},
	}
	choiceFlag(cmd, &language, "lang", "the `language`: "+strings.Join(scaffold.Languages, ", ")+" (default go)", scaffold.Languages...)
	return cmd
}

func printStep(title, lines string) {
	if lines != "" {
		fmt.Printf("\n%s\n\n    %s\n", title, strings.ReplaceAll(lines, "\n", "\n    "))
	}
}
