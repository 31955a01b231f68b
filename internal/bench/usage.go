package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// usage is what a process holds and has spent, as Linux tells it.
type usage struct {
	parent          int
	resident, files int64
	cpu             time.Duration // with that of its children that have ended
}

func (p *process) usage() (usage, error) {
	u, err := usageOf(p.cmd.Process.Pid)
	if err != nil {
		return u, err
	}
	files, err := os.ReadDir(fmt.Sprint("/proc/", p.cmd.Process.Pid, "/fd"))
	u.files = int64(len(files))
	return u, err
}

// usageOf leaves out the files, which only a process's owner may count.
func usageOf(pid int) (usage, error) {
	stat, err := os.ReadFile(fmt.Sprint("/proc/", pid, "/stat"))
	if err != nil {
		return usage{}, err
	}
	field := func(number int) int64 { // as proc(5) counts them
		n, failure := strconv.ParseInt(strings.Fields(string(stat))[number-1], 10, 64)
		err = errors.Join(err, failure)
		return n
	}
	const tick = 10 * time.Millisecond
	u := usage{
		parent: int(field(4)), resident: field(24) * int64(os.Getpagesize()),
		cpu: time.Duration(field(14)+field(15)+field(16)+field(17)) * tick,
	}
	return u, err
}

// peakResident returns the most memory that the process has had.
func (p *process) peakResident() (int64, error) {
	var kilobytes int64
	status, err := os.ReadFile(fmt.Sprint("/proc/", p.cmd.Process.Pid, "/status"))
	if _, rest, _ := strings.Cut(string(status), "VmHWM:"); err == nil {
		_, err = fmt.Sscan(rest, &kilobytes)
	}
	return kilobytes << 10, err
}

func megabytes(n int64) string { return fmt.Sprintf("%.1f MB", float64(n)/1e6) }
