package simulate

import "github.com/wasched/wasched/scheduler/journal"

// mark is what one column of one row of the timeline shows. Where several fall
// into a column, the highest wins.
type mark uint8

const (
	blank mark = iota
	down
	lasting
	ok // from here on, each is a status
	running
	skipped
	canceled
	missed
	lost
	timeout
	outOfMemory
	failed
	marks // their number
)

// The parameters of the terminal's "select graphic rendition".
const (
	bold   = "1"
	dim    = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

// legend gives each mark a glyph of its own, so color only adds emphasis.
var legend = [marks]struct{ name, glyph, color string }{
	blank:       {"", "·", dim},
	down:        {"down", "░", dim},
	lasting:     {"a run goes on", "━", cyan},
	ok:          {string(journal.OK), "●", green},
	running:     {string(journal.Running), "▸", cyan},
	skipped:     {string(journal.Skipped), "○", yellow},
	canceled:    {string(journal.Canceled), "/", yellow},
	missed:      {string(journal.Missed), "!", yellow},
	lost:        {string(journal.Lost), "?", red},
	timeout:     {string(journal.Timeout), "T", red},
	outOfMemory: {string(journal.OutOfMemory), "M", red},
	failed:      {string(journal.Failed), "✗", red},
}

func markOf(status journal.Status) mark {
	m := ok
	for m < failed && legend[m].name != string(status) {
		m++
	}
	return m
}

func (s Style) paint(color, text string) string {
	if !s.Color {
		return text
	}
	return "\x1b[" + color + "m" + text + "\x1b[0m"
}
