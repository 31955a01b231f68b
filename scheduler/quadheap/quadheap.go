// Package quadheap is a 4-ary min-heap in which any entry can be moved or
// removed in O(log n).
//
// It is half as deep as a binary heap, and keys are stored inline, so a sift
// compares neighbouring memory and follows no pointer.
package quadheap

// Key orders a heap: by At, and by Order among equals.
type Key struct {
	At    int64
	Order uint64
}

// Before reports whether k comes first.
func (k Key) Before(other Key) bool {
	return k.At < other.At || k.At == other.At && k.Order < other.Order
}

// Node is a value's place in at most one heap. Embed it in the value, and do
// not copy it while it is queued.
type Node[T any] struct {
	Value T
	place int // index + 1, or 0 outside a heap
}

// Queued reports whether n is in a heap.
func (n *Node[T]) Queued() bool { return n.place != 0 }

type entry[T any] struct {
	key  Key
	node *Node[T]
}

// Heap is ready to use as its zero value. It is not safe for concurrent use.
type Heap[T any] struct {
	// No entry is before its parent, and entries[i].node.place == i+1.
	entries []entry[T]
}

const arity = 4

// Len returns the number of entries.
func (h *Heap[T]) Len() int { return len(h.entries) }

// Top returns the value with the least key. The heap must not be empty.
func (h *Heap[T]) Top() (T, Key) {
	return h.entries[0].node.Value, h.entries[0].key
}

// Set adds n with the given key, or moves it there.
func (h *Heap[T]) Set(n *Node[T], key Key) {
	if !n.Queued() {
		h.entries = append(h.entries, entry[T]{})
		n.place = len(h.entries)
	}
	h.settle(n.place-1, entry[T]{key, n})
}

// Remove takes n out, if it is queued.
func (h *Heap[T]) Remove(n *Node[T]) {
	if !n.Queued() {
		return
	}
	hole, end := n.place-1, len(h.entries)-1
	last := h.entries[end]
	h.entries[end] = entry[T]{}
	h.entries = h.entries[:end]
	n.place = 0
	if hole != end {
		h.settle(hole, last)
	}
}

// settle moves the hole at i up or down to where e belongs, and fills it.
func (h *Heap[T]) settle(i int, e entry[T]) {
	for i > 0 && e.key.Before(h.entries[(i-1)/arity].key) {
		parent := (i - 1) / arity
		h.put(i, h.entries[parent])
		i = parent
	}
	for first := arity*i + 1; first < len(h.entries); first = arity*i + 1 {
		least := first
		for child := first + 1; child < min(first+arity, len(h.entries)); child++ {
			if h.entries[child].key.Before(h.entries[least].key) {
				least = child
			}
		}
		if !h.entries[least].key.Before(e.key) {
			break
		}
		h.put(i, h.entries[least])
		i = least
	}
	h.put(i, e)
}

func (h *Heap[T]) put(i int, e entry[T]) {
	h.entries[i] = e
	e.node.place = i + 1
}
