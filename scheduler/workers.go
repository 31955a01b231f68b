package scheduler

// maxSpare bounds the goroutines that are kept between runs. They are kept because
// a new one has to grow its stack, which costs as much as a small run does.
const maxSpare = 256

// worker is the way to one goroutine. It has room for one run.
type worker chan *flight

// assign gives a run to the worker that rested last, or to a new one. The planner
// bounds how many are busy. The caller holds mu.
func (s *Scheduler) assign(f *flight) {
	if last := len(s.spare) - 1; last >= 0 {
		s.spare[last] <- f
		s.spare = s.spare[:last]
		return
	}
	w := make(worker, 1)
	w <- f
	go func() {
		for f := range w {
			s.execute(f, w)
		}
	}()
}

// rest keeps a worker for another run, or ends it. The caller holds mu.
func (s *Scheduler) rest(w worker) {
	if s.planner.Stopping() || len(s.spare) == maxSpare {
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
