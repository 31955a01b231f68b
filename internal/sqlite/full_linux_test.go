package sqlite

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// The limit is the whole process's, so the test runs in a child.
func TestRecoversFromFailingWrites(t *testing.T) {
	const child = "WASCHED_TEST_STORE_CHILD"
	if os.Getenv(child) == "" {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), child+"=1")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	testRecovery(t, func(s *Store) (mend func()) {
		torn := uint64(fileSize(t, s.path+"-wal")) + 5000 // in the middle of a page
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: torn, Max: usual.Max}))
		return func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }
	})
}
