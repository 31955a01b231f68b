package console

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/scheduler/journal"
)

const (
	// A lane has at most one mark in each of its cells, however often its job runs.
	cells       = 180
	laneRecords = 400
	pastShare   = 2.0 / 3
)

// A span is a choice of how much time the axis holds.
type span struct {
	Name         string
	length, tick time.Duration
}

var spans = []span{
	{"15m", 15 * time.Minute, 2 * time.Minute},
	{"1h", time.Hour, 10 * time.Minute},
	{"6h", 6 * time.Hour, time.Hour},
	{"1d", day, 3 * time.Hour},
	{"1w", 7 * day, day},
}

type axis struct {
	clock
	span
	from, to time.Time
}

// at returns how far along the axis t is, from 0 to 1.
func (a axis) at(t time.Time) float64 {
	return min(max(float64(t.Sub(a.from))/float64(a.length), 0), 1)
}

type tick struct{ X, Text string }

// ticks fall on round times of the wall clock, also across a change of it.
func (a axis) ticks() (ticks []tick) {
	step := min(a.tick, 15*time.Minute) // every zone's offset is a multiple of the latter
	for t := a.from.Truncate(step); t.Before(a.to); t = t.Add(step) {
		sinceMidnight := time.Duration(t.Hour()*60+t.Minute()) * time.Minute
		if x := a.at(t); sinceMidnight%a.tick == 0 && x > 0.03 && x < 0.97 {
			layout := "15:04"
			if sinceMidnight == 0 {
				layout = "Mon 2"
			}
			ticks = append(ticks, tick{percent(x), t.Format(layout)})
		}
	}
	return ticks
}

// A lane is one job on the axis.
type lane struct {
	api.Job
	Tally  string
	Marks  []mark
	Unread string // the width of the past whose records were not read
	Slots  string // a path with a dot for each coming start, on a width of 1000
}

func (c console) timeline(r *http.Request, f *frame) (any, error) {
	name := cmp.Or(strings.ToLower(r.FormValue("span")), "6h")
	i := slices.IndexFunc(spans, func(s span) bool { return s.Name == name })
	if i < 0 {
		return nil, refusal(http.StatusBadRequest, "span is %q, not 15m, 1h, 6h, 1d or 1w", name)
	}
	l, err := c.listing(r, f, laneRecords)
	if err != nil {
		return nil, err
	}
	f.Title, l.Span = f.Title+"Timeline", name
	a := axis{clock: f.clock, span: spans[i], from: f.Now.Add(-time.Duration(pastShare * float64(spans[i].length)))}
	a.to = a.from.Add(a.length)
	lanes := make([]lane, len(l.Rows))
	for i, row := range l.Rows {
		lanes[i] = a.lane(row)
		lanes[i].Slots = a.slots(row.Job, f.file.Find(row.Name))
	}
	return struct {
		*listing
		Lanes    []lane
		Spans    []span
		Ticks    []tick
		NowX     string
		From, To time.Time
	}{l, lanes, spans, a.ticks(), percent(pastShare), a.from, a.to}, nil
}

// weights say which of the records in one cell is drawn.
var weights = map[string]int{"ok": 1, "idle": 2, "running": 3, "bad": 4}

func (a axis) lane(row api.Row) lane {
	l := lane{Job: row.Job}
	var seen []journal.Record
	var worst [cells + 1]*journal.Record
	for i, r := range row.Recent {
		if a.ended(r).Before(a.from) || began(r).After(a.to) {
			continue
		}
		seen = append(seen, r)
		if cell := &worst[int(a.at(began(r))*cells)]; *cell == nil || weights[kind(r.Status)] > weights[kind((*cell).Status)] {
			*cell = &row.Recent[i]
		}
	}
	for _, r := range worst {
		if r == nil {
			continue
		}
		x := a.at(began(*r))
		m := mark{Run: r.Run, Kind: kind(r.Status), Tip: a.tip(*r), X: percent(x)}
		if width := a.at(a.ended(*r)) - x; width > 1.0/cells {
			m.Width = percent(width)
		}
		l.Marks = append(l.Marks, m)
	}
	// What is drawn last is on top.
	slices.SortStableFunc(l.Marks, func(x, y mark) int { return weights[x.Kind] - weights[y.Kind] })
	if row.More {
		if x := a.at(began(row.Recent[len(row.Recent)-1])); x > 0 {
			l.Unread = percent(x)
		}
	}
	l.Tally = cmp.Or(tally(seen), "no records")
	return l
}

func (a axis) ended(r journal.Record) time.Time {
	if r.Status == journal.Running {
		return a.Now
	}
	return ended(r)
}

func (a axis) slots(j api.Job, job *config.Job) string {
	if job == nil || j.Soonest().IsZero() {
		return ""
	}
	var path strings.Builder
	dot := func(t time.Time) bool {
		if t.IsZero() || t.After(a.to) {
			return false
		}
		fmt.Fprintf(&path, "M%.1f 1h.01", 1000*a.at(t))
		return true
	}
	dot(j.Retry)
	dot(j.Wake)
	plan := job.Plan(nil)
	for t, delay := j.Next, plan.Delay(); dot(t); {
		if t.Before(a.Now) {
			t = a.Now // a stuck scheduler leaves its next slot far behind
		}
		if t = job.Rule.Next(t.Add(a.length/cells - delay)); !t.IsZero() {
			t = t.Add(delay)
		}
	}
	return path.String()
}
