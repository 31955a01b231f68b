package logging

import (
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/wasched/wasched/internal/spell"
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

func TestCaptureKeepsAllThatFits(t *testing.T) {
	for text, want := range map[string]int{
		strings.Repeat("\n", maxRunLines): maxRunLines,
		strings.Repeat("x", maxRunBytes):  maxRunBytes / maxLine,
	} {
		got := captured(func(capture *Capture) { put(t, capture.Stdout(), text) })
		if len(got) != want || strings.Contains(strings.Join(got, ""), "WARN") {
			t.Errorf("%.5q gave %d lines, want %d and no warning", text, len(got), want)
		}
	}
}

func TestCaptureKeepsTheStartAndTheEnd(t *testing.T) {
	for _, c := range []struct{ lines, width, first, last int }{
		{lines: 12_000, width: 5, first: 9000, last: 999},
		{lines: 3000, width: 1024, first: 896, last: 127},
	} {
		var got, want []string
		capture := NewCapture(func(stream string, level slog.Level, text string) {
			got = append(got, fmt.Sprint(stream, " ", level, " ", text))
		})
		for i := range c.lines {
			line := fmt.Sprintf("%0*d", c.width, i)
			put(t, capture.Stdout(), line+"\n")
			if i < c.first || i >= c.lines-c.last {
				want = append(want, "stdout INFO "+line)
			}
		}
		put(t, capture.Stderr(), "fatal: no luck")
		if len(got) != c.first || len(capture.tail) > tailLines {
			t.Errorf("%d lines came before the end, want %d; %d are held", len(got), c.first, len(capture.tail))
		}
		capture.Close()
		capture.Close()
		warning := fmt.Sprintf("stdout WARN output truncated: %s left out here, as a run's log keeps 10000 lines and 1MiB",
			spell.Count(c.lines-c.first-c.last, "line"))
		if want = append(slices.Insert(want, c.first, warning), "stderr INFO fatal: no luck"); !slices.Equal(got, want) {
			t.Errorf("got %d lines, want %d; after the start comes %.100q", len(got), len(want), got[c.first:c.first+2])
		}
	}
}
