package scheduler

import (
	"sync"
	"time"

	"github.com/wasched/wasched/scheduler/calendar"
	"github.com/wasched/wasched/scheduler/internal/planner"
)

// syncStep is how many jobs can be changed and committed in a few milliseconds.
const syncStep = 1000

// Sync replaces all jobs and the limits, or changes nothing if one of them is faulty.
// Up to 1,000 jobs are replaced in one step. More take a step for each 1,000, between
// which the slots that are due start; Stop may then come between two steps.
func (s *Scheduler) Sync(jobs []Job, limits Limits) error {
	if err := limits.Check(); err != nil {
		return err
	}
	checked, err := checkJobs(jobs)
	if err != nil {
		return err
	}
	s.syncing <- struct{}{}
	defer func() { <-s.syncing }()

	s.mu.Lock()
	names := s.planner.Names()
	s.mu.Unlock()
	leaving := planner.Without(names, checked)
	for more := true; more; {
		committed := make(chan error, 1)
		err := s.change(func(p *planner.Planner) error {
			p.SetLimits(limits)
			for _, name := range cut(&leaving) {
				_ = p.Remove(name) // it may be dormant already
			}
			if len(leaving) == 0 {
				for _, job := range cut(&checked) {
					p.Set(job)
				}
			}
			if more = len(leaving)+len(checked) > 0; more && p.Started() && s.failing == nil {
				s.commits = append(s.commits, committed)
			} else {
				close(committed)
			}
			return nil
		})
		if err != nil {
			return err
		}
		select {
		case <-committed: // or not: the loop reports a failing journal, and tries again
		case <-s.stopped:
		}
	}
	return nil
}

// cut takes one step's worth off the front of a list.
func cut[T any](list *[]T) []T {
	front := (*list)[:min(len(*list), syncStep)]
	*list = (*list)[len(front):]
	return front
}

// ruleCache lets the jobs that are added with the same text share one rule.
type ruleCache struct {
	mu    sync.Mutex
	rules map[string]*calendar.Rule
}

// maxCachedRules bounds what is kept for jobs that may be long gone.
const maxCachedRules = 4096

func (c *ruleCache) parse(text string) (*calendar.Rule, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if rule := c.rules[text]; rule != nil {
		return rule, nil
	}
	rule, err := calendar.Parse(text, time.Local)
	if err != nil {
		return nil, err
	}
	if c.rules == nil || len(c.rules) == maxCachedRules {
		c.rules = map[string]*calendar.Rule{}
	}
	c.rules[text] = rule
	return rule, nil
}
