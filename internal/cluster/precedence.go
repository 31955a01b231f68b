package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/release"
)

// This file decides whose files win: a new leader's, or those that the cluster has.

// version is one content of a file.
type version struct {
	Hash   string
	Origin string    // the node and the path that it came from
	Time   time.Time // when it was published or, for a leader's own, written; by the database's clock
}

// precedence holds back those of a leader's files that may be older than the cluster's, for one term.
type precedence struct {
	// history returns the versions that the cluster has had of a file, oldest first.
	history func(ctx context.Context, name string) ([]version, error)
	// own returns the version that is on this node's disk.
	own func(name, hash string) version

	held map[string]string // for each file that has been weighed, the hash that lost, if one did
}

// admit is a [release.Gate]. A file is weighed at first sight. One that then changes before
// this leader's eyes is newer than anything that the cluster has.
func (p *precedence) admit(ctx context.Context, r *release.Release, name, hash string, schedules *config.File) (bool, error) {
	lost, weighed := p.held[name]
	inForce := r.Files[name].Hash
	wins := hash == inForce || weighed && hash != lost
	if !wins && !weighed {
		history, err := p.history(ctx, name)
		if err != nil {
			return false, err
		}
		own := p.own(name, hash)
		if unrelated(schedules, r.Config) {
			own.Time = time.Time{} // that it was written later proves nothing
		}
		wins = supersedes(own, inForce, history)
	}
	p.held[name] = hash
	if wins {
		p.held[name] = ""
	}
	return wins, nil
}

// supersedes reports whether a leader's file is known not to be older than the cluster's, which
// has the hash inForce, or is in no release just now. That is so if the cluster's came from
// this very path, or if this content is new to the cluster and was written since.
func supersedes(own version, inForce string, history []version) bool {
	if len(history) == 0 {
		return inForce == ""
	}
	find := func(hash string) int {
		return slices.IndexFunc(history, func(v version) bool { return v.Hash == hash })
	}
	theirs := history[len(history)-1]
	if i := find(inForce); i >= 0 {
		theirs = history[i]
	}
	return own.Hash == theirs.Hash || own.Origin == theirs.Origin || own.Time.After(theirs.Time) && find(own.Hash) < 0
}

// unrelated reports whether a leader's schedules look like another project's: they share no
// job with the cluster's.
func unrelated(own, cluster *config.File) bool {
	return own != nil && cluster != nil && len(cluster.Jobs) > 0 &&
		!slices.ContainsFunc(own.Jobs, func(job *config.Job) bool { return cluster.Find(job.Name) != nil })
}
