package cluster

import (
	"cmp"
	"slices"

	"github.com/wasched/wasched/internal/config"
)

func queueOf(job *config.Job) string { return cmp.Or(job.Queue, DefaultQueue) }

// Need is a queue that enabled jobs use, with the first of them.
type Need struct{ Queue, Job string }

// needsOf goes by the order of the file.
func needsOf(file *config.File) (needs []Need) {
	seen := map[string]bool{}
	for _, job := range file.Jobs {
		if queue := queueOf(job); job.Enabled && !seen[queue] {
			seen[queue], needs = true, append(needs, Need{queue, job.Name})
		}
	}
	return needs
}

// Unserved returns the needs of a file whose queue none of the living nodes takes.
func Unserved(file *config.File, nodes []NodeStatus) []Need {
	return slices.DeleteFunc(needsOf(file), func(need Need) bool {
		return slices.ContainsFunc(nodes, func(n NodeStatus) bool { return n.Alive && slices.Contains(n.Queues, need.Queue) })
	})
}
