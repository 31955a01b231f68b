package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/scaffold"
)

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a project that works as it is",
		Long:  "Write a schedules.toml and a plugin that it runs. No toolchain is needed, and no file is replaced.",
		Example: `  wasched init && wasched run
  wasched init my-jobs`,
		Args: needs("one folder at most", 0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir, next := ".", "wasched run"
			if len(args) == 1 && args[0] != "." {
				dir, next = args[0], "cd "+scaffold.ShellWord(args[0])+" && "+next
			}
			written, err := scaffold.Init(dir)
			for _, path := range written {
				fmt.Println("wrote", path)
			}
			if err == nil {
				fmt.Println("\nStart it with:", next)
			}
			return err
		},
	}
}
