package simulate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/logging"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// Style is what the terminal can show.
type Style struct {
	Width int // columns
	Color bool
}

// Report boils records down for people. Its size depends on the number of jobs
// and the width alone.
type Report struct {
	scenario *Scenario
	style    Style
	label    int // the width of the timeline's names
	axis     axis
	tallies  []*tally
	byName   map[string]*tally
}

// tally is what became of one job.
type tally struct {
	job         *config.Job
	counts      [marks]int64
	retries     int64
	first, last time.Time // starts
	late        time.Duration
	cells       []mark
}

// NewReport returns an empty report on some of a scenario's jobs.
func NewReport(s *Scenario, jobs []*config.Job, style Style) *Report {
	r := &Report{scenario: s, style: style, byName: map[string]*tally{}}
	r.style.Width = min(max(style.Width, 40), 400)
	for _, job := range jobs {
		r.label = max(r.label, logging.Width(job.Name))
	}
	if len(jobs) > maxRows {
		r.label = max(r.label, len(others(len(jobs))))
	}
	r.label = min(r.label, r.style.Width/3)
	r.axis = newAxis(s.From.In(s.File.Zone), s.To, r.style.Width-r.label-2)
	for _, job := range jobs {
		t := &tally{job: job, cells: make([]mark, r.axis.columns())}
		r.tallies, r.byName[job.Name] = append(r.tallies, t), t
	}
	return r
}

// Add takes a record into account, if it is of one of the report's jobs.
func (r *Report) Add(record *journal.Record) {
	t := r.byName[record.Job]
	if t == nil {
		return
	}
	m := markOf(record.Status)
	t.counts[m] += max(record.Count, 1)
	if record.Started.IsZero() {
		r.drawSlots(t, record, m)
		return
	}
	r.drawRun(t, record, m)
	if t.first.IsZero() || record.Started.Before(t.first) {
		t.first = record.Started
	}
	if record.Started.After(t.last) {
		t.last = record.Started
	}
	if record.Attempt > 1 {
		t.retries++
	} else if !record.Started.Equal(record.Due) {
		t.late = max(t.late, record.Started.Sub(record.Due))
	}
}

// Heading names the span.
func (r *Report) Heading() string {
	s := r.scenario
	layout := layoutFor(s.From, s.To) + " MST"
	return r.style.paint(bold, fmt.Sprintf("%s to %s", s.From.In(s.File.Zone).Format(layout), s.To.In(s.File.Zone).Format(layout))) +
		fmt.Sprintf(" (%s)", spell.Roughly(s.To.Sub(s.From)))
}

// layoutFor returns a layout that has seconds only if one of the times does.
func layoutFor(times ...time.Time) string {
	if slices.ContainsFunc(times, func(t time.Time) bool { return t.Second() != 0 }) {
		return "Mon 2006-01-02 15:04:05"
	}
	return "Mon 2006-01-02 15:04"
}

// Summary returns a table with a heading and a row for each job, given the
// simulation that has ended. Of the counts, it has ok and those that are not all zero.
func (r *Report) Summary(sim *scheduler.Simulation) [][]string {
	rows, starts := [][]string{{"JOB"}}, []time.Time{}
	for _, t := range r.tallies {
		rows, starts = append(rows, []string{t.job.Name}), append(starts, t.first, t.last)
	}
	column := func(title string, always bool, count func(*tally) int64) {
		cells, width := []string{title}, len(title)
		for _, t := range r.tallies {
			cell := "-"
			if n := count(t); n > 0 {
				cell, always = grouped(n), true
			}
			cells, width = append(cells, cell), max(width, len(cell))
		}
		for i := 0; always && i < len(rows); i++ {
			rows[i] = append(rows[i], fmt.Sprintf("%*s", width, cells[i]))
		}
	}
	for m := ok; m < marks; m++ {
		column(strings.ToUpper(legend[m].name), m == ok, func(t *tally) int64 { return t.counts[m] })
	}
	column("RETRIES", false, func(t *tally) int64 { return t.retries })
	column("WAITING", false, func(t *tally) int64 {
		status, _ := sim.Job(t.job.Name) // there is none if the span ends in a downtime
		return status.Waiting
	})

	layout, zone := layoutFor(starts...), r.scenario.File.Zone
	rows[0] = append(rows[0], "FIRST RUN", "LAST RUN", "LATE BY")
	for i, t := range r.tallies {
		first, last, late := "-", "-", "-"
		if !t.job.Enabled {
			first = "disabled"
		} else if !t.first.IsZero() {
			first, last = t.first.In(zone).Format(layout), t.last.In(zone).Format(layout)
		}
		if t.late > 0 {
			late = spell.Roughly(t.late)
		}
		rows[i+1] = append(rows[i+1], first, last, late)
	}
	return rows
}

// grouped writes a count with commas: 8,760,000.
func grouped(n int64) string {
	text := strconv.FormatInt(n, 10)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}
