package wasched

import (
	"io"
	"os"
	"path/filepath"
)

// Input returns the output of a job that this one follows or, for "", all of standard input.
func Input(parent string) ([]byte, error) {
	if parent == "" {
		return io.ReadAll(os.Stdin)
	}
	return os.ReadFile(filepath.Join(os.Getenv("WASCHED_INPUTS"), parent))
}

// SetOutput leaves up to 1 MiB for the jobs that follow. It counts only if this run ends ok.
func SetOutput(output []byte) error { return os.WriteFile(os.Getenv("WASCHED_OUTPUT"), output, 0o666) }
