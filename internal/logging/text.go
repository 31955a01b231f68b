package logging

import (
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/text/width"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/internal/words"
	"github.com/wasched/wasched/scheduler/journal"
)

const (
	// maxJobColumn keeps one long name from pushing every other line to the right.
	maxJobColumn = 32
	statusColumn = len("timeout")
)

// A style is the escape sequence that starts it.
type style string

const (
	plain  style = ""
	bold   style = "\x1b[1m"
	faint  style = "\x1b[2m"
	red    style = "\x1b[31m"
	green  style = "\x1b[32m"
	yellow style = "\x1b[33m"
	reset        = "\x1b[0m"
)

// text formats records for people. All that it writes goes through put, which disarms
// control codes, and only a record's first line starts in the first column: a plugin's words
// cannot pass for the daemon's.
type text struct {
	out   io.Writer
	color bool

	mu        sync.Mutex // held until a record is in out, so that it follows its date line
	jobColumn int
	day       int // of the last date line
	line      []byte
}

// Width returns the number of terminal columns that a job's name takes.
func Width(name string) int {
	columns := 0
	for _, r := range name {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.Is(unicode.Mn, r):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			columns += 2
		default:
			columns++
		}
	}
	return columns
}

func (t *text) align(columns int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.jobColumn = min(columns, maxJobColumn)
}

// write writes one entry: its time, and what rest adds.
func (t *text) write(now time.Time, rest func(*text)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.line = t.line[:0]
	t.clock(now)
	rest(t)
	t.line = append(t.line, '\n')
	_, _ = t.out.Write(t.line) // the queue does not fail
}

func (t *text) clock(now time.Time) {
	if day := now.Year()*1000 + now.YearDay(); t.color && day != t.day {
		t.day = day
		t.put(faint, now.Format("Monday 2006-01-02 MST"))
		t.line = append(t.line, '\n')
	}
	t.put(faint, now.Format(t.layout()))
	t.pad(1)
}

func (t *text) layout() string {
	if t.color {
		return time.TimeOnly
	}
	return time.DateTime
}

func (t *text) job(s style, name string) {
	t.put(s, name)
	t.pad(max(t.jobColumn-Width(name), 0) + 2)
}

func (t *text) run(now time.Time, r journal.Record) {
	t.job(bold, r.Job)
	t.put(statusStyle(r.Status), string(r.Status))
	t.pad(max(statusColumn-len(r.Status), 0) + 2)
	details := spell.Roughly(r.Duration.Truncate(time.Microsecond))
	if r.Count > 0 {
		details = "due " + moment(r.Due, now)
	}
	if notes := words.Notes(r, func(at time.Time) string { return moment(at, now) }); notes != nil {
		details += "  (" + strings.Join(notes, ", ") + ")"
	}
	t.put(plain, strings.TrimSpace(details+"  "+words.Reason(r)))
	t.indented(faint, words.Stack(r))
}

// moment writes t in the log's zone, with its date unless that is today's.
func moment(t, now time.Time) string {
	t = t.In(now.Location())
	if t.Year() == now.Year() && t.YearDay() == now.YearDay() {
		return t.Format(time.TimeOnly)
	}
	return t.Format(time.DateTime)
}

func (t *text) output(r slog.Record, job, stream string) {
	t.job(plain, job)
	bar := faint
	if stream == "stderr" {
		bar = yellow
	}
	t.put(bar, "│")
	t.pad(1)
	if r.Level != slog.LevelInfo {
		t.put(levelStyle(r.Level), levelName(r.Level)+":")
		t.pad(1)
	}
	t.put(plain, r.Message)
}

func (t *text) sentence(r slog.Record, failure string) {
	message, failure := r.Message, strings.TrimRight(failure, "\n")
	switch {
	case strings.Contains(message, failure):
	case strings.Contains(message, "\n") || strings.Contains(failure, "\n"):
		message += "\n" + failure
	default:
		message += ": " + failure
	}
	first, rest, _ := strings.Cut(message, "\n")
	t.put(levelStyle(r.Level), first)
	t.indented(plain, rest)
}

// indented adds further lines, which start past the time.
func (t *text) indented(s style, lines string) {
	for line := range strings.Lines(lines) {
		t.line = append(t.line, '\n')
		t.pad(len(t.layout()) + 3)
		t.put(s, strings.TrimRight(line, "\r\n"))
	}
}

func (t *text) put(s style, part string) {
	styled := t.color && s != plain
	if styled {
		t.line = append(t.line, s...)
	}
	t.line = append(t.line, spell.Printable(part)...)
	if styled {
		t.line = append(t.line, reset...)
	}
}

func (t *text) pad(spaces int) {
	for range spaces {
		t.line = append(t.line, ' ')
	}
}

func statusStyle(status journal.Status) style {
	switch status {
	case journal.OK:
		return green
	case journal.Skipped, journal.Missed, journal.Canceled:
		return yellow
	default:
		return red
	}
}

func levelStyle(level slog.Level) style {
	switch {
	case level >= slog.LevelError:
		return red
	case level >= slog.LevelWarn:
		return yellow
	case level >= slog.LevelInfo:
		return plain
	default:
		return faint
	}
}
