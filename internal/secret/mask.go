package secret

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/url"
	"slices"
	"strings"
)

const (
	stars = "***"
	// shortestLine keeps the "}" of a secret in JSON from masking every brace.
	shortestLine = 8
)

// Mask replaces secrets by stars.
type Mask struct {
	forms map[byte][][]byte // by first byte, longest first
	start [256]bool
}

// NewMask masks each value as it is, as URLs and JSON would spell it, and line by
// line, since a program may change the line ends.
func NewMask(values ...string) *Mask {
	var forms []string
	for _, value := range values {
		quoted, _ := json.Marshal(value) // a string always encodes
		forms = append(forms, value, strings.TrimSpace(value), url.QueryEscape(value), url.PathEscape(value), string(quoted[1:len(quoted)-1]))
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

// Text masks a whole text.
func (m *Mask) Text(text string) string {
	masked, _ := m.Piece([]byte(text), false)
	return string(masked)
}

// Piece masks a piece of a text. If more is to come, it holds back an end that
// may be the start of a secret, for the caller to put before the next piece.
func (m *Mask) Piece(text []byte, more bool) (masked, held []byte) {
	masked = make([]byte, 0, len(text))
scan:
	for len(text) > 0 {
		if m.start[text[0]] {
			for _, form := range m.forms[text[0]] {
				if more && len(text) < len(form) && bytes.HasPrefix(form, text) {
					return masked, bytes.Clone(text)
				}
				if bytes.HasPrefix(text, form) {
					masked, text = append(masked, stars...), text[len(form):]
					continue scan
				}
			}
		}
		masked, text = append(masked, text[0]), text[1:]
	}
	return masked, nil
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
