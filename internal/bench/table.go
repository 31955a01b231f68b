package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/spell"
)

const heading = "| work | wasched | peer | ratio | target | result |\n| --- | --- | --- | --- | --- | --- |"

// A row is one line of the table. One with no target is there for comparison.
type row struct {
	work, ours, peer, ratio, target string
	met                             bool
	lost                            bool // the peer did better
}

func (r row) String() string {
	var verdicts []string
	switch {
	case r.target == "":
	case r.met:
		verdicts = []string{"met"}
	default:
		verdicts = []string{"**missed**"}
	}
	if r.lost {
		verdicts = append(verdicts, "behind the peer")
	}
	result := strings.Join(verdicts, "; ")
	return "| " + strings.Join([]string{r.work, r.ours, r.peer, r.ratio, r.target, result}, " | ") + " |"
}

// A goal fills in a row's ratio and target from the two times.
type goal func(r *row, ours, theirs time.Duration)

func noGoal(r *row, ours, theirs time.Duration) {
	r.ratio = fmt.Sprintf("%.2fx the time", float64(ours)/float64(theirs))
}

func atMost(times float64) goal {
	return func(r *row, ours, theirs time.Duration) {
		noGoal(r, ours, theirs)
		r.target, r.met = fmt.Sprintf("at most %gx", times), float64(ours) <= times*float64(theirs)
	}
}

func fasterBy(times float64) goal {
	return func(r *row, ours, theirs time.Duration) {
		ratio := float64(theirs) / float64(ours)
		r.ratio = fmt.Sprintf("%.1fx faster", ratio)
		r.target, r.met = fmt.Sprintf("at least %gx", times), ratio >= times
	}
}

func compare(work string, ours, theirs time.Duration, p peer) row {
	r := row{work: work, ours: spell.Roughly(ours), peer: spell.Roughly(theirs) + ", " + p.name, lost: ours > theirs}
	p.goal(&r, ours, theirs)
	return r
}
