package work

import (
	"fmt"
	"slices"
	"strings"
)

// ChainError is a fault in a job's After or AfterFailure.
type ChainError struct {
	Job     string
	Unknown string   // the name that no job has, or
	Cycle   []string // the way from Job back to itself
}

func (e *ChainError) Error() string {
	if e.Cycle != nil {
		return fmt.Sprintf("job %q would wait for itself: %s", e.Job, strings.Join(e.Cycle, " after "))
	}
	return fmt.Sprintf("job %q runs after %q, but there is no such job", e.Job, e.Unknown)
}

// CheckChains finds the unknown jobs and the cycles that can be reached from
// names, up to limit of them. The function after returns a job's [Job.Follows], and
// whether the job exists.
func CheckChains(names []string, after func(name string) ([]string, bool), limit int) []*ChainError {
	const onPath, done = 1, 2
	var (
		faults []*ChainError
		path   []string
		seen   = map[string]int{}
		visit  func(name string)
	)
	visit = func(name string) {
		parents, _ := after(name)
		if len(parents) == 0 || seen[name] == done {
			return
		}
		seen[name], path = onPath, append(path, name)
		for _, parent := range parents {
			switch _, exists := after(parent); {
			case len(faults) >= limit:
			case !exists:
				faults = append(faults, &ChainError{Job: name, Unknown: parent})
			case seen[parent] == onPath:
				cycle := append(slices.Clone(path[slices.Index(path, parent):]), parent)
				faults = append(faults, &ChainError{Job: parent, Cycle: cycle})
			default:
				visit(parent)
			}
		}
		seen[name], path = done, path[:len(path)-1]
	}
	for _, name := range names {
		visit(name)
	}
	return faults
}
