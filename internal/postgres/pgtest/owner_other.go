//go:build !unix

package pgtest

import (
	"fmt"
	"syscall"
)

func handOver(string) (*syscall.SysProcAttr, error) {
	return nil, fmt.Errorf("only Unix can run the test server: %w", ErrNotInstalled)
}
