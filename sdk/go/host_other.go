//go:build !wasip1

package wasched

import (
	"fmt"
	"os"
)

// A native build has no host: messages go to standard error, and queries fail with ErrIO.

const noHost = -5

func hostLog(_ int32, text string)           { fmt.Fprintln(os.Stderr, text) }
func hostNextTime(string, int64) int64       { return noHost }
func hostWake(string) int64                  { return noHost }
func hostJobInfo(string, *byte, int32) int32 { return noHost }
func hostListJobs(*byte, int32) int32        { return noHost }
