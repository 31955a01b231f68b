package main

import (
	"container/heap"
	"math/bits"

	"github.com/wasched/wasched/scheduler/quadheap"
)

// A timer has room for its place in each kind of queue, as a job would.
type timer struct {
	at    int64 // in milliseconds
	order uint64
	node  quadheap.Node[*timer]
	index int
	next  *timer
}

// A queue holds recurring timers.
type queue interface {
	add(t *timer)
	// fire moves the earliest timer on by a period, and returns when it was due.
	fire(period int64) int64
}

type quadQueue struct{ quadheap.Heap[*timer] }

func (q *quadQueue) add(t *timer) {
	t.node.Value = t
	q.Set(&t.node, quadheap.Key{At: t.at, Order: t.order})
}

func (q *quadQueue) fire(period int64) int64 {
	t, key := q.Top()
	q.Set(&t.node, quadheap.Key{At: key.At + period, Order: key.Order})
	return key.At
}

// binaryQueue is container/heap, with the index that removing a timer needs.
type binaryQueue []*timer

func (q *binaryQueue) Len() int { return len(*q) }

func (q *binaryQueue) Less(i, j int) bool {
	a, b := (*q)[i], (*q)[j]
	return a.at < b.at || a.at == b.at && a.order < b.order
}

func (q *binaryQueue) Swap(i, j int) {
	s := *q
	s[i], s[j] = s[j], s[i]
	s[i].index, s[j].index = i, j
}

func (q *binaryQueue) Push(t any) {
	t.(*timer).index = len(*q)
	*q = append(*q, t.(*timer))
}

func (q *binaryQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

func (q *binaryQueue) add(t *timer) { heap.Push(q, t) }

func (q *binaryQueue) fire(period int64) int64 {
	t := (*q)[0]
	t.at += period
	heap.Fix(q, 0)
	return t.at - period
}

const (
	wheelBits   = 6
	wheelSlots  = 1 << wheelBits
	wheelLevels = 8
)

// wheel is a hierarchical timing wheel. A timer is on the level of the highest digit in
// which its time differs from now. The wheel is spared two duties that the heaps have:
// it cannot remove a timer, and keeps no order among those of one millisecond.
type wheel struct {
	now   int64
	used  [wheelLevels]uint64 // a bit for each slot that has timers
	slots [wheelLevels][wheelSlots]*timer
}

func (w *wheel) add(t *timer) {
	level := (bits.Len64(uint64(t.at^w.now)|1) - 1) / wheelBits
	slot := t.at >> (level * wheelBits) % wheelSlots
	t.next, w.slots[level][slot] = w.slots[level][slot], t
	w.used[level] |= 1 << slot
}

func (w *wheel) fire(period int64) int64 {
	for w.used[0] == 0 {
		w.cascade()
	}
	slot := bits.TrailingZeros64(w.used[0])
	t := w.slots[0][slot]
	if w.slots[0][slot] = t.next; t.next == nil {
		w.used[0] &^= 1 << slot
	}
	w.now = t.at
	t.at += period
	w.add(t)
	return w.now
}

// cascade moves on to the earliest slot, and spreads its timers over the levels below.
func (w *wheel) cascade() {
	level := 1
	for w.used[level] == 0 {
		level++
	}
	slot := bits.TrailingZeros64(w.used[level])
	t := w.slots[level][slot]
	w.slots[level][slot] = nil
	w.used[level] &^= 1 << slot
	w.now = t.at >> (level * wheelBits) << (level * wheelBits)
	for t != nil {
		next := t.next
		w.add(t)
		t = next
	}
}
