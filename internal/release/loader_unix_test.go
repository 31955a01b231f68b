//go:build unix

package release

import (
	"os"
	"syscall"
	"testing"
)

func TestPipeIsRefusedWithoutWaitingForAWriter(t *testing.T) {
	withLoader(t, func(f *fixture) {
		must(t, syscall.Mkfifo("plugins/a.wasm", 0o644))
		f.start(Main, jobA)
		f.want("", "plugins/a.wasm: this is a pipe or a device, not a file")
	})
}

func TestFollowsASwappedLink(t *testing.T) {
	withLoader(t, func(f *fixture) {
		link(t, "..data", "plugins/a.wasm")
		f.start(Main, jobA)
		f.want("", "plugins/a.wasm: no such file")
		for _, version := range []string{"..1", "..2"} {
			write(t, "plugins/"+version, f.module(version))
			link(t, version, "plugins/..data")
			f.rest()
			f.want(f.module(version), "")
		}
	})
}

func TestEditThatCannotBeReadForWantOfDescriptorsIsReadLater(t *testing.T) {
	withLoader(t, func(f *fixture) {
		f.start(Main, jobA, "plugins/a.wasm", f.module("1"))
		write(t, Main, jobA+"jobs.a.retries = 3")
		write(t, "plugins/a.wasm", f.module("2"))

		var limit syscall.Rlimit
		must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
		must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
		for range 3 {
			f.rest()
		}
		_, err := os.ReadFile(Main)
		must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
		if err == nil || f.Refusal() == nil {
			t.Fatalf("reading gave %v, and the refusal is %v", err, f.Refusal())
		}

		f.look()
		f.want(f.module("2"), "")
		if f.Refusal() != nil || f.r.Config.Find("a").Retries != 3 {
			t.Errorf("the edit has not applied: %v", f.Refusal())
		}
	})
}
