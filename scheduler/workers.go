package scheduler

import "context"

// maxSpare bounds the goroutines that are kept between runs. They are kept because
// a new one has to grow its stack, which costs as much as a small run does.
const maxSpare = 256

type task struct {
	ctx   context.Context
	claim *claim
}

// worker is the way to one goroutine. It has room for one task.
type worker chan task

// assign gives a run to the worker that rested last, or to a new one. The planner
// bounds how many are busy. The caller holds mu.
func (s *Scheduler) assign(t task) {
	if last := len(s.spare) - 1; last >= 0 {
		s.spare[last] <- t
		s.spare = s.spare[:last]
		return
	}
	w := make(worker, 1)
	w <- t
	go func() {
		for t := range w {
			s.execute(t.ctx, t.claim, w)
		}
	}()
}

// rest keeps a worker for another run, or ends it. The caller holds mu.
func (s *Scheduler) rest(w worker) {
	if s.planner.stopping || len(s.spare) == maxSpare {
		close(w)
	} else {
		s.spare = append(s.spare, w)
	}
}

// dismiss ends the spare workers. The caller holds mu.
func (s *Scheduler) dismiss() {
	for _, w := range s.spare {
		close(w)
	}
	s.spare = nil
}
