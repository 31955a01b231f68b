package folder

import (
	"testing"

	"github.com/tetratelabs/wazero/experimental/sys"
)

func TestLargeTransfersCheckBeforeEachChunk(t *testing.T) {
	checks := 0
	set := Set{Check: func() { checks++ }}
	defer set.Close()
	m, err := set.Mount("", t.TempDir(), true)
	if err != nil {
		t.Fatal(err)
	}
	f, errno := m.OpenFile("file", sys.O_RDWR|sys.O_CREAT, 0)
	if errno != 0 {
		t.Fatal(errno)
	}
	b := make([]byte, 3*chunkSize+1)
	for _, c := range []struct {
		name          string
		transfer      func() (int, sys.Errno)
		bytes, checks int
	}{
		{"pwrite", func() (int, sys.Errno) { return f.Pwrite(b, 0) }, len(b), 4},
		{"pread to the end", func() (int, sys.Errno) { return f.Pread(b, chunkSize+1) }, 2 * chunkSize, 3},
		{"read", func() (int, sys.Errno) { return f.Read(b) }, len(b), 4},
		{"read at the end", func() (int, sys.Errno) { return f.Read(b) }, 0, 1},
		{"write", func() (int, sys.Errno) { return f.Write(b) }, len(b), 4},
		{"empty write", func() (int, sys.Errno) { return f.Write(nil) }, 0, 1},
	} {
		checks = 0
		if n, errno := c.transfer(); n != c.bytes || errno != 0 || checks != c.checks {
			t.Errorf("%s: %d bytes with %d checks (%v), want %d with %d", c.name, n, checks, errno, c.bytes, c.checks)
		}
	}
}
