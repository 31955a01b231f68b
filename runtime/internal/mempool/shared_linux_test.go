package mempool

import (
	"bytes"
	"math/rand/v2"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/wasched/wasched/runtime/internal/rewrite"
)

func TestASharedStartIsPutBackWhole(t *testing.T) {
	const size, limit = 5 << 20, 6 << 20 // more than one batch of the page map
	random, want := rand.New(rand.NewPCG(3, 4)), make([]byte, limit)
	for i := 100; i < size/2; i++ {
		want[i] = byte(i % 251)
	}
	shared := Share(size, []rewrite.Segment{{Address: 100, Content: want[100 : size/2]}})
	if shared == nil {
		t.Skip("this kernel has no page map")
	}
	zeros, err := os.Open("/dev/zero")
	if err != nil {
		t.Fatal(err)
	}
	defer zeros.Close()
	p, kernels := New(), pagemap
	defer p.Close()
	defer func() { pagemap = kernels }()
	p.Put(dirty(t, p, limit, limit)) // which is no use to the others
	for run := range 40 {
		if pagemap = kernels; run%8 == 7 {
			pagemap = func() int { return -1 }
		}
		m, err := p.Get(limit, shared)
		if err != nil || len(m.Bytes()) != size || m.Grow(limit) != nil || !bytes.Equal(m.Bytes(), want) {
			t.Fatalf("run %d does not start with the shared bytes, and then zeros (%v)", run, err)
		}
		for range 20 {
			m.Bytes()[random.IntN(limit)]++
			_, _ = zeros.Read(m.Bytes()[random.IntN(limit):][:1]) // the kernel writes too
		}
		_ = unix.Madvise(m.Bytes(), unix.MADV_PAGEOUT) // to swap, if the machine has any
		if p.Put(m); run == 0 && shared.restore(m.space) > 40*os.Getpagesize() {
			t.Error("more is copied than was written to")
		}
	}
	if count, _ := idle(p); count != 2 {
		t.Errorf("there are %d memories, want one of each kind", count)
	}
	p.Put(dirty(t, p, limit, limit))
}
