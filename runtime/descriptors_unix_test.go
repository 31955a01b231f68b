//go:build unix

package runtime

import (
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/wasched/wasched/runtime/descriptor"
)

// limitDescriptors lowers the process's real limit for the rest of a test.
func limitDescriptors(t *testing.T, limit uint64) {
	var before syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &before))
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: limit, Max: before.Max}))
	t.Cleanup(func() { must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &before)) })
}

// openAll opens a file until it is refused, and returns how often it could.
func (p puppet) openAll() (opened int) {
	for p.call("path_open", firstMount, follow, "file", 0, mayRead, 0, 0, resultAt) == success {
		opened++
	}
	p.open(errMfile, firstMount, "file", 0, mayRead)
	return opened
}

// hog starts greedy runs, which hold all that they can get until release is called.
func hog(t *testing.T, mounts []Mount, count int) (release func()) {
	var runs sync.WaitGroup
	done := make(chan struct{})
	for range count {
		full := make(chan struct{})
		note := sync.OnceFunc(func() { close(full) })
		runs.Go(func() {
			defer note()
			if err := runPuppet(t.Context(), t, mounts, func(p puppet) { p.openAll(); note(); <-done }).Err; err != nil {
				t.Error(err)
			}
		})
		<-full
	}
	return sync.OnceFunc(func() { close(done); runs.Wait() })
}

func TestGreedyRunsLeaveDescriptorsForAQuietOneAndTheHost(t *testing.T) {
	limitDescriptors(t, descriptor.Ample)
	dir := tree(t, "file")
	mounts := []Mount{{Host: dir, Guest: "/a"}}
	release := hog(t, mounts, 63)
	defer release()

	play(t, mounts, func(p puppet) {
		for range 100 {
			p.open(errNoent, firstMount, "missing", 0, mayRead)
			p.want(success, "fd_close", p.open(success, firstMount, "file", 0, mayRead))
		}
		if got := p.openAll(); got != descriptor.Few {
			t.Errorf("the quiet run opened %d files, want %d", got, descriptor.Few)
		}
		for range 256 + 64 {
			own, err := os.Open(dir)
			if err != nil {
				t.Errorf("the host: %v", err)
				break
			}
			defer own.Close()
		}
		wantResult(t, runPuppet(t.Context(), t, mounts, nil), Failed, "raise the limit on open files") // the 65th
	})

	release()
	wantResult(t, runPuppet(t.Context(), t, append(mounts, Mount{Host: dir + "/missing", Guest: "/b"}), nil), Failed, "/missing")
	defer hog(t, mounts, 63)() // as many fit again, so no descriptor was lost
	play(t, mounts, func(p puppet) {
		if got := p.openAll(); got != descriptor.Few {
			t.Errorf("the second time, the quiet run opened %d files", got)
		}
	})
}

func TestALowLimitOnDescriptorsIsAWarning(t *testing.T) {
	r := newRuntime(t, Options{})
	for limit, want := range map[uint64]bool{256: true, descriptor.Ample: false} {
		limitDescriptors(t, limit)
		if got := r.Warnings(); strings.Contains(strings.Join(got, " "), "limit on open files") != want {
			t.Errorf("with a limit of %d: %q", limit, got)
		}
	}
}
