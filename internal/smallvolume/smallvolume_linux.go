package smallvolume

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// Run runs the test again in a namespace of its own, where it can mount a volume at dir.
func Run(t *testing.T, megabytes int, test func(dir string)) {
	const child = "WASCHED_TEST_VOLUME"
	if dir := os.Getenv(child); dir != "" {
		if err := syscall.Mount("small", dir, "tmpfs", 0, fmt.Sprintf("size=%dm", megabytes)); err != nil {
			t.Skip("cannot mount a volume: ", err)
		}
		test(dir)
		return
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	cmd.Env = append(os.Environ(), child+"="+t.TempDir())
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := cmd.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		t.Fatalf("%v\n%s", err, out)
	}
	if err != nil || bytes.Contains(out, []byte("--- SKIP")) {
		t.Skipf("this system gives no volume to a user's namespace: %v\n%s", err, out)
	}
}
