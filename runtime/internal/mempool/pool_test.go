package mempool

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"
)

// dirty borrows a memory, checks that size bytes of it are zero, and overwrites them.
func dirty(t *testing.T, p *Pool, limit, size int) *Memory {
	t.Helper()
	m, err := p.Get(limit, nil)
	if err != nil {
		t.Fatal(err)
	}
	if len(m.Bytes()) != 0 {
		t.Fatalf("a new memory has %d bytes", len(m.Bytes()))
	}
	if err := m.Grow(size); err != nil {
		t.Fatal(err)
	}
	b := m.Bytes()
	if zeros := bytes.Count(b, []byte{0}); zeros != size || cap(b) != size {
		t.Fatalf("%d zeros and room for %d, want %d", zeros, cap(b), size)
	}
	copy(b, bytes.Repeat([]byte{0xff}, size))
	return m
}

func idle(p *Pool) (count, size int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.idle), p.idleBytes
}

func TestSmallMemoriesAreReusedClean(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New()
		defer p.Close()
		first := dirty(t, p, 1<<20, 1<<16)
		p.Put(first)
		for _, size := range []int{1 << 20, 0, 1 << 16, 1 << 20} {
			m := dirty(t, p, 1<<20, size)
			if m != first {
				t.Error("not reused")
			}
			p.Put(m)
		}
		p.Put(dirty(t, p, 2<<20, 2<<20)) // more than the first can hold
	})
}

func TestWhatIsKeptIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct{ borrowed, size, kept int }{
			{1, maxReused + 1<<16, 0},
			{maxIdleCount + 1, 0, maxIdleCount},
			{17, maxIdleBytes / 16, 16},
		} {
			p := New()
			var lent []*Memory
			for range c.borrowed {
				m, err := p.Get(c.size, nil)
				if err != nil || m.Start(c.size, nil) != nil {
					t.Fatalf("%+v: no memory (%v)", c, err)
				}
				lent = append(lent, m)
			}
			for _, m := range lent {
				p.Put(m)
			}
			if count, size := idle(p); count != c.kept || size != c.kept*c.size {
				t.Errorf("%+v: kept %d, of %d bytes", c, count, size)
			}
			p.Close()
		}
	})
}

func TestAMemoryThatGrewIsKeptUpToALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for size, kept := range map[int]int{maxReused + 1<<16: 1, maxGrown + 1<<16: 0} {
			p := New()
			m, err := p.Get(size, nil)
			if err != nil || m.Start(1<<16, nil) != nil || m.Grow(size) != nil {
				t.Fatalf("no memory of %d bytes (%v)", size, err)
			}
			m.Bytes()[size-1] = 1
			p.Put(m)
			if count, _ := idle(p); count != kept {
				t.Errorf("kept %d of %d bytes, want %d", count, size, kept)
			}
			p.Put(dirty(t, p, size, size))
			p.Close()
		}
	})
}

func TestIdleMemoriesAreGivenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New()
		defer p.Close()
		for range 2 { // the second time, the sweeper has gone to sleep
			unused, busy := dirty(t, p, 1<<16, 1<<16), dirty(t, p, 1<<16, 1<<16)
			p.Put(unused)
			p.Put(busy)
			for range 5 {
				time.Sleep(sweepEvery/2 + time.Second)
				p.Put(dirty(t, p, 1<<16, 1<<16))
			}
			if count, _ := idle(p); count != 1 {
				t.Errorf("kept %d with one in use", count)
			}
			time.Sleep(3 * sweepEvery)
			if count, size := idle(p); count != 0 || size != 0 {
				t.Errorf("kept %d, of %d bytes, with none in use", count, size)
			}
		}
	})
}

func TestClosedPoolKeepsNothing(t *testing.T) {
	p := New()
	early, late := dirty(t, p, 1<<16, 1<<16), dirty(t, p, 1<<16, 1<<16)
	p.Put(early)
	p.Close()
	p.Put(late)
	if count, _ := idle(p); count != 0 {
		t.Errorf("kept %d", count)
	}
}
