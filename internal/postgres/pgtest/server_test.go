package pgtest

import (
	"net"
	"os"
	"testing"
	"time"
)

// All that the janitor learns of this process's death is the end of its input.
func TestServerGoesWithTheProcess(t *testing.T) {
	s := Start(t)
	conn, err := net.Dial("tcp", s.Addr())
	check(t, err)
	check(t, conn.Close())

	check(t, s.lifeline.Close())
	check(t, s.janitor.Wait())
	s.janitor = nil
	select {
	case <-s.ended:
	case <-time.After(patience):
		t.Error("the server is still running")
	}
	if _, err := os.Stat(s.dir); !os.IsNotExist(err) {
		t.Errorf("its folder is still there: %v", err)
	}
}
