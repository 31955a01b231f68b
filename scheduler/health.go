package scheduler

import (
	"fmt"
	"time"

	"github.com/wasched/wasched/internal/spell"
)

// stuckAfter is far longer than the loop ever sleeps, or a sound disk takes.
const stuckAfter = 15 * time.Second

// Load is how busy a scheduler is.
type Load struct {
	Running int   // runs
	Waiting int64 // slots, triggers and retries
}

// Load counts what runs and what waits.
func (s *Scheduler) Load() Load {
	s.mu.Lock()
	defer s.mu.Unlock()
	load := Load{Running: len(s.planner.running)}
	for _, job := range s.planner.jobs {
		if e := job.whole; e != nil && e.present() {
			for _, w := range e.state.Waiting {
				load.Waiting += w.Count
			}
		}
	}
	return load
}

// Health says why no slot can start: the journal fails or hangs, or the listeners
// have stalled. It returns nil if all is well.
func (s *Scheduler) Health() error {
	if silence := time.Since(s.born) - time.Duration(s.pulse.Load()); silence > stuckAfter && s.pulse.Load() != 0 {
		return fmt.Errorf("the scheduler has been stuck for %s", spell.Roughly(silence))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failing
}

// beat notes that the loop is alive.
func (s *Scheduler) beat() { s.pulse.Store(int64(time.Since(s.born)) + 1) }
