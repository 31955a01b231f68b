package logging

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"unicode"
)

func newJSON(out io.Writer) slog.Handler {
	return slog.NewJSONHandler(terminalSafe{out}, &slog.HandlerOptions{ReplaceAttr: lowerLevel})
}

func lowerLevel(_ []string, a slog.Attr) slog.Attr {
	if a.Key == slog.LevelKey {
		if level, ok := a.Value.Any().(slog.Level); ok {
			return slog.String(a.Key, levelName(level))
		}
	}
	return a
}

func levelName(level slog.Level) string { return strings.ToLower(level.String()) }

// terminalSafe escapes the characters that JSON allows in a string but a terminal obeys:
// DEL, the C1 controls and the bidirectional controls. Each Write is one whole line.
type terminalSafe struct{ out io.Writer }

func (t terminalSafe) Write(line []byte) (int, error) {
	if !bytes.ContainsFunc(line, obeyed) {
		return t.out.Write(line)
	}
	var safe bytes.Buffer
	for _, r := range string(line) {
		if obeyed(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := t.out.Write(safe.Bytes())
	return len(line), err
}

func obeyed(r rune) bool {
	return r >= 0x7f && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
}
