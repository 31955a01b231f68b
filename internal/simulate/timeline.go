package simulate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wasched/wasched/internal/logging"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler/journal"
)

// maxRows keeps the timeline to about a screen.
const maxRows = 40

func (t *tally) draw(column int, m mark) { t.cells[column] = max(t.cells[column], m) }

// drawRun marks the start of a run, and the further columns that it lasts into.
func (r *Report) drawRun(t *tally, record *journal.Record, m mark) {
	start := r.axis.column(record.Started)
	t.draw(start, m)
	if record.Duration > 0 {
		for end := r.axis.column(record.Started.Add(record.Duration - 1)); end > start; end-- {
			t.draw(end, lasting)
		}
	}
}

// drawSlots marks the columns that hold a slot of a row, however many those are.
func (r *Report) drawSlots(t *tally, record *journal.Record, m mark) {
	for slot := record.Due; !slot.IsZero() && !slot.After(record.LastDue); {
		column := r.axis.column(slot)
		t.draw(column, m)
		slot = t.job.Rule.Next(r.axis.edges[column+1].Add(-1))
	}
}

// Timeline draws a row for each job under a time axis, and a legend with the
// totals. Of many jobs, those that fared worst get a row, and the rest share one.
func (r *Report) Timeline() string {
	ground := make([]mark, r.axis.columns())
	for _, d := range r.scenario.Down {
		if d.To.After(r.scenario.From) && d.From.Before(r.scenario.To) {
			for i := r.axis.column(d.From); i <= r.axis.column(d.To.Add(-1)); i++ {
				ground[i] = down
			}
		}
	}
	var (
		out  strings.Builder
		seen [marks]bool
	)
	line := func(name, text string) {
		name = clip(name, r.label)
		out.WriteString(strings.TrimRight(name+strings.Repeat(" ", r.label+2-logging.Width(name))+text, " ") + "\n")
	}
	row := func(name string, tallies ...*tally) {
		cells := slices.Clone(ground)
		for i := range cells {
			for _, t := range tallies {
				cells[i] = max(cells[i], t.cells[i])
			}
			seen[cells[i]] = true
		}
		line(name, r.style.glyphs(cells))
	}

	labels, ruler := r.axis.draw()
	line("", labels)
	line("", r.style.paint(dim, ruler))
	if slices.Contains(ground, down) { // on a line of its own too, as missed slots may cover it
		line("", r.style.paint(dim, strings.TrimRight(strings.ReplaceAll(Style{}.glyphs(ground), legend[blank].glyph, " "), " ")))
		seen[down] = true
	}
	own, rest := r.choose()
	for _, t := range own {
		row(t.job.Name, t)
	}
	if len(rest) > 0 {
		row(others(len(rest)), rest...)
	}
	out.WriteString("\n" + r.key(seen))
	if len(rest) > 0 {
		out.WriteString(r.style.paint(dim, "Name jobs to see their own rows.") + "\n")
	}
	return out.String()
}

func others(n int) string { return grouped(int64(n)) + " others" }

// choose returns the jobs that get a row of their own, and the rest.
func (r *Report) choose() (own, rest []*tally) {
	if len(r.tallies) <= maxRows {
		return r.tallies, nil
	}
	ranked := slices.Clone(r.tallies)
	slices.SortStableFunc(ranked, func(a, b *tally) int { return cmp.Compare(slices.Max(b.cells), slices.Max(a.cells)) })
	return ranked[:maxRows/2], ranked[maxRows/2:]
}

// glyphs paints each stretch of like marks in one go.
func (s Style) glyphs(cells []mark) string {
	var out strings.Builder
	for len(cells) > 0 {
		n := 1
		for n < len(cells) && cells[n] == cells[0] {
			n++
		}
		out.WriteString(s.paint(legend[cells[0]].color, strings.Repeat(legend[cells[0]].glyph, n)))
		cells = cells[n:]
	}
	return out.String()
}

// key explains the marks that occur, each status with its total, within the width.
func (r *Report) key(seen [marks]bool) string {
	var out strings.Builder
	used := 0
	add := func(m mark, text string) {
		width := len(text) + 2
		if used > 0 && used+3+width > r.style.Width {
			out.WriteString("\n")
			used = 0
		} else if used > 0 {
			out.WriteString("   ")
			used += 3
		}
		out.WriteString(r.style.glyphs([]mark{m}) + " " + text)
		used += width
	}
	for m := ok; m < marks; m++ {
		var total int64
		for _, t := range r.tallies {
			total += t.counts[m]
		}
		if total > 0 || m == ok {
			add(m, grouped(total)+" "+legend[m].name)
		}
	}
	for _, m := range []mark{lasting, down} {
		if seen[m] {
			add(m, legend[m].name)
		}
	}
	return out.String() + "\n" + r.style.paint(dim, "A column is "+spell.FormatDuration(r.axis.step)+", and shows its worst.") + "\n"
}

// clip shortens a name to a width. It keeps both ends, as like names differ at one.
func clip(name string, width int) string {
	if logging.Width(name) <= width {
		return name
	}
	runes := []rune(name)
	for keep := min(len(runes), width) - 1; ; keep-- {
		short := string(runes[:keep-keep/2]) + "…" + string(runes[len(runes)-keep/2:])
		if logging.Width(short) <= width {
			return short
		}
	}
}
