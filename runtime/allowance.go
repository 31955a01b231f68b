package runtime

import (
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/wasched/wasched/internal/spell"
)

// hostMemory is the cgroup's limit in bytes, or the machine's memory if that is less. Past it
// the kernel kills a process, and a service manager may then stop all the others.
var hostMemory = sync.OnceValue(func() int64 {
	least := uint64(math.MaxInt64)
	for _, provider := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if limit, err := provider(); err == nil && limit > 0 {
			least = min(least, limit)
		}
	}
	return int64(least)
})

// compileAllowance is the memory for all first compiles together. It leaves half of the host's
// for runs, and an eighth for the process itself.
func compileAllowance() int64 { return hostMemory() / 8 * 3 }

// compileMemoryCap is the memory that a first compile may take, for a module of size bytes.
func compileMemoryCap(size int) int64 { return min(1<<30+64*int64(size), compileAllowance()) }

// compileTimeCap is the time that it may take.
func compileTimeCap(size int) time.Duration {
	return time.Minute + time.Duration(size>>20)*4*time.Second
}

func errCompileMemory(limit int64) error {
	if limit == compileAllowance() {
		return fmt.Errorf("compiling the plugin needs more than %s of memory, which is all that can be spared of the %s that the cgroup or machine has: raise that limit",
			spell.FormatSize(limit), spell.FormatSize(hostMemory()))
	}
	return fmt.Errorf("compiling the plugin needs more than %s of memory: it is damaged or too complex", spell.FormatSize(limit))
}

func errCompileTime(limit time.Duration) error {
	return fmt.Errorf("compiling the plugin took more than %s: it is damaged or too complex", spell.FormatDuration(limit))
}
