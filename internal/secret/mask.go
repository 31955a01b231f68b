package secret

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	stars = "***"
	// shortestLine keeps the "}" of a secret in JSON from masking every brace.
	shortestLine = 8
	// A long secret is looked for in overlapping parts of about this many bytes, which bounds
	// how much is held back, and how often a secret that repeats itself is tried at once.
	longestPattern = 128
)

// Mask replaces secrets by stars, whichever of their bytes are escaped for a URL, for JSON
// or for a quoted string. It is safe for concurrent use.
type Mask struct {
	patterns    []string
	byFirstByte [256][]int // indexes of patterns
	opens       [256]bool  // the bytes with which some spelling of a pattern begins
}

// NewMask masks each value whole, and line by line, since a program may change the line ends.
func NewMask(values ...string) *Mask {
	m := &Mask{}
	for _, value := range values {
		m.add(value)
		m.add(strings.TrimSpace(value))
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= shortestLine {
				m.add(line)
			}
		}
		for _, escaped := range commonEscapes(value) { // which finds it escaped twice, as in JSON within a URL
			m.add(escaped)
		}
	}
	slices.Sort(m.patterns)
	m.patterns = slices.Compact(m.patterns)
	for i, pattern := range m.patterns {
		first := pattern[0]
		m.byFirstByte[first] = append(m.byFirstByte[first], i)
		m.opens[first], m.opens['%'], m.opens['\\'], m.opens['+'] = true, true, true, true
	}
	return m
}

func (m *Mask) add(text string) {
	for len(text) > longestPattern {
		end := runeStart(text, longestPattern)
		m.patterns = append(m.patterns, text[:end])
		text = text[runeStart(text, end-2*shortestLine):]
	}
	if text != "" {
		m.patterns = append(m.patterns, text)
	}
}

// runeStart returns the start of the character at i, which one escape may spell whole.
func runeStart(text string, i int) int {
	for start := i; start > i-utf8.UTFMax; start-- {
		if utf8.RuneStart(text[start]) {
			return start
		}
	}
	return i // not UTF-8
}

// Text masks a whole text.
func (m *Mask) Text(text string) string {
	masked, _ := m.Piece([]byte(text), false)
	return string(masked)
}

// Piece masks a piece of a text. If more is to come, it holds back an end that
// may be the start of a secret, for the caller to put before the next piece.
func (m *Mask) Piece(text []byte, more bool) (masked, held []byte) {
	w, e := Writer{mask: m}, whole
	if more {
		e = continued
	}
	masked = w.advance(text, e)
	return masked, w.held
}

// Writer masks a stream, however its writes split a secret.
type Writer struct {
	mask    *Mask
	out     io.Writer
	held    []byte
	covered int // how many bytes of held the last stars stand for already
}

// Writer returns one that writes to out. The caller closes it.
func (m *Mask) Writer(out io.Writer) *Writer { return &Writer{mask: m, out: out} }

func (w *Writer) Write(p []byte) (int, error) {
	_, err := w.out.Write(w.advance(append(w.held, p...), continued))
	return len(p), err
}

// Close writes what was held back. A long part of a secret is masked all the
// same: its run may have been stopped while it printed the whole.
func (w *Writer) Close() error {
	_, err := w.out.Write(w.advance(w.held, stopped))
	return err
}

// advance masks text, which starts with what was held, and holds what is not settled.
// Secrets that overlap share their stars.
func (w *Writer) advance(text []byte, e ending) []byte {
	found, settled := w.mask.search(text, e)
	masked, done := make([]byte, 0, len(text)), w.covered
	for _, secret := range found {
		if secret.end > settled { // held whole, so that the next search finds it again
			settled = min(settled, secret.start)
			break
		}
		if secret.start >= done {
			masked = append(append(masked, text[done:secret.start]...), stars...)
		}
		done = max(done, secret.end)
	}
	w.held, w.covered = bytes.Clone(text[settled:]), max(done-settled, 0)
	return append(masked, text[min(done, settled):settled]...)
}
