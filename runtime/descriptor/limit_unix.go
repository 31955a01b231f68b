//go:build unix

package descriptor

import (
	"math"
	"syscall"
)

// Limit returns RLIMIT_NOFILE as it is now. Go raises it to the hard limit at the start.
func Limit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return Ample
	}
	return int(min(limit.Cur, math.MaxInt32))
}
