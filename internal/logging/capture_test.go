package logging

import (
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
)

// captured returns the lines for what guest prints, each as "stream level text".
func captured(guest func(*Capture)) []string {
	var lines []string
	c := NewCapture(func(stream string, level slog.Level, text string) {
		lines = append(lines, fmt.Sprint(stream, " ", level, " ", text))
	})
	guest(c)
	c.Close()
	return lines
}

func put(t *testing.T, w io.Writer, text string) {
	t.Helper()
	if n, err := io.WriteString(w, text); n != len(text) || err != nil {
		t.Fatalf("wrote %d of %d bytes: %v", n, len(text), err)
	}
}

func TestCaptureSplitsAlikeHoweverTheGuestWrites(t *testing.T) {
	full := strings.Repeat("x", maxLine)
	for _, c := range []struct {
		text string
		want []string
	}{
		{"", nil},
		{"a\nb\r\n\nc", []string{"a", "b", "", "c"}},
		{"50%\r100%\r", []string{"50%\r100%"}},
		{full + "\r\n" + full + "\n", []string{full, full}},
		{full + full + "y\n", []string{full, full, "y"}},
		{full[1:] + "€y", []string{full[1:], "€y"}},
		{strings.Repeat("\x80", maxLine+1), []string{strings.Repeat("\x80", maxLine), "\x80"}},
	} {
		for _, size := range []int{1, 7, maxLine, maxRunBytes} {
			got := captured(func(capture *Capture) {
				for piece := range slices.Chunk([]byte(c.text), size) {
					put(t, capture.Stdout(), string(piece))
				}
			})
			if !slices.EqualFunc(got, c.want, func(got, want string) bool { return got == "stdout INFO "+want }) {
				t.Errorf("%.20q in writes of %d: got %.30q", c.text, size, got)
			}
		}
	}
}

func TestCaptureKeepsStreamsApart(t *testing.T) {
	got := captured(func(c *Capture) {
		put(t, c.Stdout(), "out")
		put(t, c.Stderr(), "err\nrest")
		c.Log(slog.LevelError, []byte("one\ntwo"))
		c.Log(slog.LevelDebug, []byte("three\n"))
		put(t, c.Stdout(), "put\n")
		c.Close()
		put(t, c.Stdout(), "too late\n")
	})
	equal(t, strings.Join(got, "|"),
		"stderr INFO err|log ERROR one|log ERROR two|log DEBUG three|stdout INFO output|stderr INFO rest")
}

func TestCaptureCapsARunWithOneMarker(t *testing.T) {
	for _, c := range []struct {
		limit, text string
		lines       int
	}{
		{"10000 lines", strings.Repeat("\n", maxRunLines), maxRunLines},
		{"1MiB", strings.Repeat("x", maxRunBytes), maxRunBytes / maxLine},
	} {
		if got := captured(func(capture *Capture) { put(t, capture.Stdout(), c.text) }); len(got) != c.lines {
			t.Errorf("exactly %s gave %d lines, want %d", c.limit, len(got), c.lines)
		}
		got := captured(func(capture *Capture) {
			put(t, capture.Stdout(), c.text)
			put(t, capture.Stderr(), c.text)
			put(t, capture.Stdout(), "more")
			capture.Log(slog.LevelError, []byte("more"))
		})
		equal(t, strings.Join(got[c.lines:], "|"),
			"stderr WARN output truncated: a run may print "+c.limit+", and the rest is dropped")
	}
}
