package logging

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"unicode/utf8"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler/journal"
)

// The limits on what a guest prints. Those of a run count its three streams together.
const (
	maxLine     = 16 << 10
	maxRunBytes = 1 << 20
	maxRunLines = 10_000

	// So much of a run's limits is saved for the end of its output.
	tailBytes = 128 << 10
	tailLines = 1000
)

// A Capture turns the output of one run into lines. A line over 16 KiB becomes several.
// It emits at most 1 MiB and 10,000 lines: the first as they come, and the last at Close,
// after one warning if any between them were left out. No write of the guest's fails.
// It is safe for concurrent use.
type Capture struct {
	emit func(stream string, level slog.Level, text string)

	mu                  sync.Mutex // held during emit, which keeps the lines in order
	stdout, stderr, log stream
	bytes, lines        int            // emitted, or in tail
	tail                []journal.Line // the latest lines, once the start has had its share
	leftOut             int            // lines
	closed              bool
}

type stream struct {
	capture *Capture
	name    string
	level   slog.Level
	partial []byte // a line that has not ended yet
}

// NewCapture returns a Capture that calls emit for each line, without its line ending.
// The stream is "stdout", "stderr" or "log"; lines of the first two are at level info.
func NewCapture(emit func(stream string, level slog.Level, text string)) *Capture {
	c := &Capture{emit: emit}
	c.stdout = stream{capture: c, name: "stdout"}
	c.stderr = stream{capture: c, name: "stderr"}
	c.log = stream{capture: c, name: "log"}
	return c
}

// Stdout returns the guest's standard output.
func (c *Capture) Stdout() io.Writer { return &c.stdout }

// Stderr returns the guest's standard error.
func (c *Capture) Stderr() io.Writer { return &c.stderr }

// Log takes one whole message from the guest's log function. It does not keep text.
func (c *Capture) Log(level slog.Level, text []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.log.level = level
	c.log.take(text)
	c.log.flush()
}

// Close emits the end of the output, with the lines that the guest left unfinished. Later
// writes are discarded.
func (c *Capture) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return
	}
	c.stdout.flush()
	c.stderr.flush()
	if c.leftOut > 0 {
		c.emit(c.tail[0].Stream, slog.LevelWarn, fmt.Sprintf("output truncated: %s left out here, as a run's log keeps %d lines and %s",
			spell.Count(c.leftOut, "line"), maxRunLines, spell.FormatSize(maxRunBytes)))
	}
	for _, line := range c.tail {
		c.emit(line.Stream, line.Level, line.Text)
	}
	c.tail, c.closed = nil, true
}

func (s *stream) Write(p []byte) (int, error) {
	s.capture.mu.Lock()
	defer s.capture.mu.Unlock()
	s.take(p)
	return len(p), nil
}

func (s *stream) take(p []byte) {
	if s.capture.closed {
		return
	}
	for piece := range bytes.Lines(p) {
		s.add(piece)
	}
}

// add takes a piece of a line, which may be its end.
func (s *stream) add(piece []byte) {
	line, whole := bytes.CutSuffix(piece, []byte{'\n'})
	if len(s.partial) > 0 || !whole {
		s.partial = append(s.partial, line...)
		line = s.partial
	}
	// A carriage return at the end may be half of a line ending, so it has no length.
	for len(trimReturn(line)) > maxLine {
		end := boundary(line, maxLine)
		s.send(line[:end])
		line = line[end:]
	}
	if whole {
		s.send(trimReturn(line))
		line = nil
	}
	if len(line) < len(s.partial) {
		s.partial = append(s.partial[:0], line...)
	}
}

func (s *stream) flush() {
	if len(s.partial) > 0 {
		s.send(trimReturn(s.partial))
		s.partial = s.partial[:0]
	}
}

func (s *stream) send(line []byte) {
	c := s.capture
	c.lines++
	c.bytes += len(line)
	if len(c.tail) == 0 && c.lines <= maxRunLines-tailLines && c.bytes <= maxRunBytes-tailBytes {
		c.emit(s.name, s.level, string(line))
		return
	}
	c.tail = append(c.tail, journal.Line{Stream: s.name, Level: s.level, Text: string(line)})
	for c.lines > maxRunLines || c.bytes > maxRunBytes { // the newest line always fits
		c.lines--
		c.bytes -= len(c.tail[0].Text)
		c.leftOut++
		c.tail[0] = journal.Line{} // or the array would keep its text
		c.tail = c.tail[1:]
	}
}

func trimReturn(line []byte) []byte { return bytes.TrimSuffix(line, []byte{'\r'}) }

// boundary returns the greatest length up to limit at which p can be cut between runes.
func boundary(p []byte, limit int) int {
	if len(p) <= limit {
		return len(p)
	}
	for end := limit; end >= 0 && end > limit-utf8.UTFMax; end-- {
		if utf8.RuneStart(p[end]) {
			return end
		}
	}
	return limit // not UTF-8
}
