package console

import (
	"cmp"
	"fmt"
	"html/template"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/internal/words"
	"github.com/wasched/wasched/scheduler/journal"
)

// The most that a page shows of a text, in characters.
const (
	briefText = 200
	longText  = 8000
)

// functions are the templates' words. Whatever a plugin, a file or a request wrote goes
// through brief or lines, and html/template then keeps it from being markup.
var functions = template.FuncMap{
	"brief":     func(text string) string { return spell.Printable(words.Clip(text, briefText)) },
	"lines":     func(text string) string { return block(text, longText) },
	"count":     count,
	"commas":    commas,
	"roughly":   spell.Roughly,
	"duration":  spell.FormatDuration,
	"size":      spell.FormatSize,
	"label":     func(word any) string { return words.Label(fmt.Sprint(word)) }, // a template cannot call a generic function
	"reason":    words.Reason,
	"stack":     words.Stack,
	"condition": condition,
	"failing":   api.Failing,
	"ended":     ended,
}

// block is [spell.Printable] for a text of several lines.
func block(text string, most int) string {
	lines := strings.Split(words.Clip(text, most), "\n")
	for i, line := range lines {
		lines[i] = spell.Printable(strings.TrimSuffix(line, "\r"))
	}
	return strings.Join(lines, "\n")
}

func commas(n int) string {
	text := strconv.Itoa(n)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

func count(n int, noun string) string {
	return strings.Replace(spell.Count(n, noun), strconv.Itoa(n), commas(n), 1)
}

// condition is the one word for a job: its standing or, if that is ok, what it is doing.
func condition(j api.Job) string {
	switch {
	case j.Standing != journal.StandingOK:
		return string(j.Standing)
	case j.Running > 0:
		return string(journal.Running)
	case !j.Retry.IsZero():
		return "retrying"
	case j.WaitsFor != "":
		return "waiting"
	}
	return cmp.Or(string(j.LastStatus), "new")
}

// A clock tells times as seen from Now, and in its zone.
type clock struct{ Now time.Time }

// A moment is a time in the forms that pages show.
type moment struct{ Short, Full, Relative, Exact string }

// Notes is [words.Notes] with the page's times.
func (c clock) Notes(r journal.Record) []string {
	return words.Notes(r, func(t time.Time) string { return c.At(t).Short })
}

// Zone names the zone of every time on a page.
func (c clock) Zone() string {
	if name := c.Now.Location().String(); name != "Local" {
		return name
	}
	return c.Now.Format("MST")
}

// At returns nil for the zero time.
func (c clock) At(t time.Time) *moment {
	if t.IsZero() {
		return nil
	}
	t = t.In(c.Now.Location())
	m := &moment{Full: t.Format("Mon 2 Jan 2006, 15:04:05 MST"), Exact: t.Format(time.RFC3339Nano)}
	d := t.Sub(c.Now)
	switch {
	case t.Year() == c.Now.Year() && t.YearDay() == c.Now.YearDay():
		m.Short = t.Format(time.TimeOnly)
	case d.Abs() < 180*day:
		m.Short = t.Format("Mon 2 Jan 15:04")
	default:
		m.Short = t.Format("2 Jan 2006 15:04")
	}
	switch {
	case d.Abs() < time.Second:
		m.Relative = "now"
	case d.Abs() == math.MaxInt64: // too far for a duration
		m.Relative = fmt.Sprint("in the year ", t.Year())
	case d > 0:
		m.Relative = "in " + coarse(d)
	default:
		m.Relative = coarse(d.Abs()) + " ago"
	}
	return m
}

const day = 24 * time.Hour

// coarse keeps a page calm: only what is near changes by the second.
func coarse(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return spell.FormatDuration(d.Truncate(time.Second))
	case d < 6*time.Hour:
		return spell.FormatDuration(d.Truncate(time.Minute))
	case d < 3*day:
		return spell.FormatDuration(d.Truncate(time.Hour))
	}
	return spell.FormatDuration(d.Truncate(day))
}

// began is when a record's run started, or else when its first slot was due.
func began(r journal.Record) time.Time {
	if r.Started.IsZero() {
		return r.Due
	}
	return r.Started
}

// ended is when a record's run ended, or else when its last slot was due.
func ended(r journal.Record) time.Time {
	if r.Count > 1 {
		return r.LastDue
	}
	return began(r).Add(r.Duration)
}

// measured reports whether a record has a duration and a peak memory.
func measured(r journal.Record) bool {
	return !r.Started.IsZero() && r.Status != journal.Running && r.Status != journal.Lost
}

// tip is a record in one line.
func (c clock) tip(r journal.Record) string {
	text := words.Label(r.Status)
	if r.Count > 1 {
		text = count(int(r.Count), "slot") + " " + text
	}
	text += " · " + began(r).In(c.Now.Location()).Format("2 Jan 15:04:05")
	if measured(r) {
		text += " · " + spell.Roughly(r.Duration)
	}
	return text
}
