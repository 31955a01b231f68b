package console

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wasched/wasched/scheduler/journal"
)

// A mark is a record in a picture. Its measures are SVG lengths.
type mark struct {
	Run                 int64
	Kind                string // see kind
	Tip                 string
	X, Y, Width, Height string
}

// kind sorts statuses by how they are drawn, each kind with a shape of its own.
func kind(s journal.Status) string {
	switch {
	case s.Failure():
		return "bad"
	case s == journal.OK, s == journal.Running:
		return string(s)
	}
	return "idle"
}

func percent(part float64) string { return strconv.FormatFloat(100*part, 'f', 2, 64) + "%" }

// strip lays out records that come newest first, so that the newest is on the right.
func (c clock) strip(records []journal.Record) []mark {
	const pitch = 9
	var marks []mark
	for i, r := range slices.Backward(records) {
		marks = append(marks, mark{Run: r.Run, Kind: kind(r.Status), Tip: c.tip(r), X: strconv.Itoa((stripLength - 1 - i) * pitch)})
	}
	return marks
}

func measuredOf(records []journal.Record) []journal.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r journal.Record) bool { return !measured(r) })
}

// sparkline returns the points of the durations in a box of 64 by 20, whose floor is zero.
func sparkline(records []journal.Record) string {
	runs := measuredOf(records)
	if len(runs) < 2 {
		return ""
	}
	longest := 1.0
	for _, r := range runs {
		longest = max(longest, float64(r.Duration))
	}
	var points strings.Builder
	for i, r := range runs {
		fmt.Fprintf(&points, "%.1f,%.1f ", 63-62*float64(i)/float64(len(runs)-1), 19-17*float64(r.Duration)/longest)
	}
	return points.String()
}

const plotLength = 60

// A plot is one measure of a job's latest runs, against its budget.
type plot struct {
	Title                   string
	Bars                    []mark
	Median, Highest, Budget string
	Share                   string // of the budget, that the highest took
	Top                     string // the value at the upper edge
	BudgetY                 string // empty if the budget is far above the picture
	From, To                *moment
}

// plotOf draws to the scale of the budget only once a run comes near it: most runs take so
// little of theirs that they would all be flat.
func plotOf[T ~int64](c clock, title string, records []journal.Record, budget T, measure func(journal.Record) T, format func(T) string) plot {
	p, runs := plot{Title: title, Budget: format(budget)}, measuredOf(records)
	if len(runs) == 0 {
		return p
	}
	values := make([]T, len(runs))
	for i, r := range runs {
		values[i] = measure(r)
	}
	sorted := slices.Sorted(slices.Values(values))
	highest := sorted[len(sorted)-1]
	top := max(2*highest, 1) // a full picture would look like a full budget
	if highest >= budget/4 {
		top = max(highest, budget)
		p.BudgetY = percent(1 - float64(budget)/float64(top))
	}
	p.Median, p.Highest, p.Top = format(sorted[len(sorted)/2]), format(highest), format(top)
	p.From, p.To = c.At(runs[len(runs)-1].Started), c.At(runs[0].Started)
	p.Share = "under 1%"
	if share := 100 * float64(highest) / float64(budget); share >= 1 {
		p.Share = fmt.Sprintf("%.0f%%", share)
	}
	pitch := 1 / float64(max(len(runs), 20))
	for i, r := range slices.Backward(runs) {
		height := max(float64(values[i])/float64(top), 0.015)
		p.Bars = append(p.Bars, mark{
			Run: r.Run, Kind: kind(r.Status), Tip: format(values[i]) + " · " + c.tip(r),
			X: percent(1 - (float64(i)+0.85)*pitch), Width: percent(0.7 * pitch), Y: percent(1 - height), Height: percent(height),
		})
	}
	return p
}
