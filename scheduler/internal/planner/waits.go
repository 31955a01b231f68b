package planner

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/calendar"
	"github.com/wasched/wasched/scheduler/quadheap"
)

// Wait is a wait for a rule's next time, with no job and no record.
type Wait struct {
	Rule *calendar.Rule
	Due  time.Time // final once a plan has the wait; zero if the rule has no next time

	order uint64
	node  quadheap.Node[*Wait]
}

// AddWait begins a wait.
func (p *Planner) AddWait(rule *calendar.Rule) *Wait {
	p.added++
	w := &Wait{Rule: rule, order: p.added}
	w.node.Value = w
	p.planWait(w)
	return w
}

// DropWait gives a wait up.
func (p *Planner) DropWait(w *Wait) {
	delete(p.waits, w)
	p.waitTimers.Remove(&w.node)
}

// Waits lists the pending waits, soonest first.
func (p *Planner) Waits() []*Wait {
	return slices.SortedFunc(maps.Keys(p.waits), func(a, b *Wait) int {
		return cmp.Or(a.Due.Compare(b.Due), cmp.Compare(a.order, b.order))
	})
}

func (p *Planner) planWait(w *Wait) {
	// From the latest time seen, so that a small step back repeats nothing.
	if w.Due = w.Rule.Next(Later(p.now, p.latest)); w.Due.IsZero() {
		p.endWait(w)
		return
	}
	p.waits[w] = true
	p.waitTimers.Set(&w.node, quadheap.Key{At: timerKey(w.Due), Order: w.order})
}

func (p *Planner) replanWaits() {
	for _, w := range p.Waits() {
		p.planWait(w)
	}
}

func (p *Planner) endDueWaits() {
	for p.waitTimers.Len() > 0 {
		w, key := p.waitTimers.Top()
		if key.At > p.now.UnixMicro() {
			return
		}
		p.endWait(w)
	}
}

func (p *Planner) endWait(w *Wait) {
	p.DropWait(w)
	p.out.Waits = append(p.out.Waits, w)
}
