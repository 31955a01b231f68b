package main

import (
	"os"
	goruntime "runtime"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/script/javascript"
	"github.com/wasched/wasched/runtime"
)

// precompileCommand is the child process that meets a new plugin first, so that
// a damaged one cannot take the daemon down.
func precompileCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "precompile CACHE",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runtime.Precompile(cmd.Context(), os.Stdin, args[0])
		},
	}
}

// bundleCommand is the same for a script in JavaScript.
func bundleCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "bundle",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(*cobra.Command, []string) error { return javascript.Bundle(os.Stdin, os.Stdout) },
	}
}

// self returns the path of this very program.
func self() string {
	if goruntime.GOOS == "linux" {
		return "/proc/self/exe" // which holds even after an upgrade has replaced the file
	}
	path, _ := os.Executable() // if it is unknown, starting the child fails and says so
	return path
}
