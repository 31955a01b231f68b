package simulate

import (
	"slices"
	"strings"
	"time"
)

const (
	day   = 24 * time.Hour
	week  = 7 * day
	month = 30 * day // roughly: see floor
)

// axis cuts a span into columns of a round length, which begin at round times.
type axis struct {
	step  time.Duration
	edges []time.Time // where each column begins, and where the last one ends
	last  int         // the column that was last asked for
}

var steps = []time.Duration{
	10 * time.Millisecond, 20 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond, 200 * time.Millisecond, 500 * time.Millisecond,
	time.Second, 2 * time.Second, 3 * time.Second, 5 * time.Second, 10 * time.Second, 15 * time.Second, 20 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 3 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 20 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 3 * time.Hour, 4 * time.Hour, 6 * time.Hour, 8 * time.Hour, 12 * time.Hour,
	day, 2 * day, 3 * day, 4 * day, 5 * day, week,
}

// newAxis returns the finest axis of at most width columns, in the zone of from.
func newAxis(from, to time.Time, width int) axis {
	for i := 0; ; i++ {
		a := axis{step: steps[min(i, len(steps)-1)] * time.Duration(max(1, i+2-len(steps)))}
		first := wall(from).Truncate(min(a.step, day))
		for n := range width + 1 {
			edge := from.Add(first.Sub(wall(from)) + time.Duration(n)*a.step)
			if a.step > time.Hour { // such columns keep to the wall clock when it changes
				t := first.Add(time.Duration(n) * a.step)
				edge = time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), 0, 0, 0, from.Location())
			}
			if a.edges = append(a.edges, edge); n > 0 && edge.After(to) {
				return a
			}
		}
	}
}

// wall returns the time in UTC that reads as t does in its zone.
func wall(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

func (a *axis) columns() int { return len(a.edges) - 1 }

// column returns the column that holds t, or the nearest one.
func (a *axis) column(t time.Time) int {
	if t.Before(a.edges[a.last]) || !t.Before(a.edges[a.last+1]) {
		after, _ := slices.BinarySearchFunc(a.edges, t.Add(1), time.Time.Compare)
		a.last = min(max(after-1, 0), a.columns()-1)
	}
	return a.last
}

// scale is one way to label an axis: a tick every so often.
type scale struct {
	every  time.Duration
	layout string
}

var scales = []scale{
	{time.Second, time.TimeOnly}, {5 * time.Second, time.TimeOnly}, {15 * time.Second, time.TimeOnly}, {30 * time.Second, time.TimeOnly},
	{time.Minute, "15:04"}, {5 * time.Minute, "15:04"}, {15 * time.Minute, "15:04"}, {30 * time.Minute, "15:04"},
	{time.Hour, "15:04"}, {3 * time.Hour, "15:04"}, {6 * time.Hour, "15:04"}, {12 * time.Hour, "15:04"},
	{day, "Mon 2"}, {2 * day, "Mon 2"}, {week, "Jan 2"}, {2 * week, "Jan 2"},
	{month, "Jan"}, {3 * month, "Jan"}, {12 * month, "2006"}, {60 * month, "2006"}, {240 * month, "2006"},
}

// floor returns the last tick up to t, as a wall time. Weeks begin on Monday.
func (s scale) floor(t time.Time) time.Time {
	if t = wall(t); s.every < month {
		return t.Truncate(s.every)
	}
	months := t.Year()*12 + int(t.Month()) - 1
	months -= months % int(s.every/month)
	return time.Date(months/12, time.Month(months%12+1), 1, 0, 0, 0, 0, time.UTC)
}

// label names a tick. Among hours midnight names its day, and among months
// January names its year.
func (s scale) label(tick time.Time) string {
	switch {
	case s.every < day && tick.Equal(tick.Truncate(day)):
		return tick.Format("Mon 2")
	case s.every >= month && tick.Month() == time.January:
		return tick.Format("2006")
	}
	return tick.Format(s.layout)
}

// draw returns a line of labels, and the ruler that goes under it.
func (a *axis) draw() (labels, ruler string) {
	s := scales[len(scales)-1]
	if i := slices.IndexFunc(scales, func(s scale) bool { return int(s.every/a.step) >= len(s.layout)+1 }); i >= 0 {
		s = scales[i]
	}
	for i := range a.columns() {
		tick := s.floor(a.edges[i+1].Add(-1))
		if tick.Equal(s.floor(a.edges[i].Add(-1))) {
			ruler += "─"
			continue
		}
		ruler += "┬"
		if label := s.label(tick); (i == 0 || len(labels) < i) && i+len(label) <= a.columns() {
			labels += strings.Repeat(" ", i-len(labels)) + label
		}
	}
	return labels, ruler
}
