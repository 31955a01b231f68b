package quadheap

import (
	"math/rand/v2"
	"testing"
)

func TestTheTopIsAlwaysTheLeast(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var heap Heap[int]
	nodes := make([]Node[int], 200)
	model := map[int]Key{}
	for step := range 20_000 {
		i := random.IntN(len(nodes))
		nodes[i].Value = i
		switch op := random.IntN(5); {
		case op == 0 && heap.Len() > 0:
			i, _ = heap.Top()
			fallthrough
		case op == 1:
			heap.Remove(&nodes[i])
			delete(model, i)
		default:
			model[i] = Key{At: random.Int64N(40), Order: uint64(i)}
			heap.Set(&nodes[i], model[i])
		}
		if _, queued := model[i]; heap.Len() != len(model) || nodes[i].Queued() != queued {
			t.Fatalf("step %d: %d entries, want %d; queued = %v, want %v", step, heap.Len(), len(model), nodes[i].Queued(), queued)
		}
		for other, key := range model {
			top, least := heap.Top()
			if least != model[top] || key.At < least.At || key.At == least.At && other < top {
				t.Fatalf("step %d: the top is %d at %v, but %d is at %v", step, top, least, other, key)
			}
		}
	}
}
