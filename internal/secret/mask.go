package secret

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/wasched/wasched/internal/spell"
)

const (
	stars = "***"
	// shortestLine keeps the "}" of a secret in JSON from masking every brace.
	shortestLine = 8
	// cutMark ends a text that the sandbox has cut short. What it leaves of a secret is masked
	// from shortestCut bytes on: fewer are too often the end of an ordinary word.
	cutMark     = "..."
	shortestCut = 4
)

// Mask replaces secrets by stars.
type Mask struct {
	forms map[byte][][]byte // by first byte, longest first
	start [256]bool
}

// NewMask masks each value as it is, as URLs, JSON and error messages would spell it, and
// line by line, since a program may change the line ends.
func NewMask(values ...string) *Mask {
	var forms []string
	for _, value := range values {
		quoted, _ := json.Marshal(value) // a string always encodes
		trimmed := strings.TrimSpace(value)
		forms = append(forms, value, trimmed, url.QueryEscape(value), url.PathEscape(value),
			unquoted(string(quoted)), unquoted(strconv.Quote(value)), spell.Printable(trimmed))
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= shortestLine {
				forms = append(forms, line)
			}
		}
	}
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	m := &Mask{forms: map[byte][][]byte{}}
	for _, form := range slices.Compact(forms) {
		if form != "" {
			m.forms[form[0]], m.start[form[0]] = append(m.forms[form[0]], []byte(form)), true
		}
	}
	return m
}

func unquoted(text string) string { return text[1 : len(text)-1] }

// Text masks a whole text.
func (m *Mask) Text(text string) string {
	masked, _ := m.Piece([]byte(text), false)
	return string(masked)
}

// Piece masks a piece of a text. If more is to come, it holds back an end that
// may be the start of a secret, for the caller to put before the next piece.
func (m *Mask) Piece(text []byte, more bool) (masked, held []byte) {
	masked = make([]byte, 0, len(text))
	for len(text) > 0 {
		if m.start[text[0]] {
			n, undecided := m.match(text)
			if undecided && more {
				return masked, bytes.Clone(text)
			}
			if n > 0 {
				masked, text = append(masked, stars...), text[n:]
				continue
			}
		}
		masked, text = append(masked, text[0]), text[1:]
	}
	return masked, nil
}

// match returns the length of the secret, whole or cut short, that text starts with, or 0.
// It is undecided if more text could make that longer.
func (m *Mask) match(text []byte) (length int, undecided bool) {
	for _, form := range m.forms[text[0]] {
		n := 0
		for n < len(form) && n < len(text) && form[n] == text[n] {
			n++
		}
		if n == len(form) {
			return max(length, n), undecided
		}
		undecided = undecided || n == len(text)
		// The secret may have dots of its own where the mark begins.
		for cut := max(n-len(cutMark), shortestCut); cut <= n; cut++ {
			if rest := text[cut:]; bytes.HasPrefix(rest, []byte(cutMark)) {
				length = max(length, cut)
			} else if bytes.HasPrefix([]byte(cutMark), rest) {
				undecided = true
			}
		}
	}
	return length, undecided
}

// Writer masks a stream, however its writes split a secret.
type Writer struct {
	mask *Mask
	out  io.Writer
	held []byte
}

// Writer returns one that writes to out. The caller closes it.
func (m *Mask) Writer(out io.Writer) *Writer { return &Writer{mask: m, out: out} }

func (w *Writer) Write(p []byte) (int, error) {
	var masked []byte
	masked, w.held = w.mask.Piece(append(w.held, p...), true)
	_, err := w.out.Write(masked)
	return len(p), err
}

// Close writes what was held back. A long part of a secret is masked all the
// same: its run may have been stopped while it printed the whole.
func (w *Writer) Close() error {
	masked, _ := w.mask.Piece(w.held, false)
	if len(w.held) >= shortestLine {
		masked = []byte(stars)
	}
	_, err := w.out.Write(masked)
	return err
}
