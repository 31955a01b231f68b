package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/scaffold"
)

func (a *app) newCommand() *cobra.Command {
	language := "go"
	cmd := &cobra.Command{
		Use:   "new NAME",
		Short: "Write a script, or the source of a plugin with its SDK",
		Long: `Write a small job, and print the lines that schedule it. No file is replaced.

A script in Python, JavaScript or TypeScript goes into the plugins folder, with its types for
editors, and runs as it is. Any other language goes to src/NAME there, with its SDK and the
command that builds it.`,
		Example: `  wasched new poll --lang python
  wasched new report
  wasched new sync --lang rust`,
		Args:              needs("one name for the job", 1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(_ *cobra.Command, args []string) error {
			name, p := args[0], a.project()
			if err := config.ValidName(name); err != nil {
				return usage(err)
			}
			source, err := scaffold.New(name, language, p.Plugins)
			if err != nil {
				return err
			}
			for _, path := range source.Files {
				fmt.Println("wrote", path)
			}
			if source.Needs != "" {
				fmt.Printf("\nIt needs %s\n", source.Needs)
			}
			printStep("Fetch that, once:", source.Setup)
			printStep("Build it:", source.Build)
			if file, err := a.load(); err == nil && file.Find(name) != nil {
				printStep(p.Config+" has a job of this name already. Its entry should be like this:", source.Entry)
			} else {
				printStep("Add this to "+p.Config+":", source.Entry)
			}
			printStep("Try it:", "wasched exec "+scaffold.ShellWord(name))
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
