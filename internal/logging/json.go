package logging

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"strconv"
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

func levelName(level slog.Level) string {
	if level == slog.LevelInfo {
		return "info" // nearly every line's, so it is not built each time
	}
	return strings.ToLower(level.String())
}

// appendPlain writes the line that slog's handler would, and saves over 5% of the processor
// time of a short run. It returns nil unless all is plain, as in most lines about runs: short
// numbers, times, and text that needs no escape.
func appendPlain(line []byte, r slog.Record) []byte {
	plain := true
	add := func(a slog.Attr) {
		if plain = plain && a.Key != "" && isPlain(a.Key); plain {
			line = append(append(append(line, '"'), a.Key...), `":`...)
			line, plain = appendValue(line, a.Value)
			line = append(line, ',')
		}
	}
	line = append(line, '{')
	add(slog.Time(slog.TimeKey, r.Time))
	add(slog.String(slog.LevelKey, levelName(r.Level)))
	add(slog.String(slog.MessageKey, r.Message))
	r.Attrs(func(a slog.Attr) bool {
		if record, ok := recordIn(a.Value); ok {
			for _, field := range record.appendFields(make([]slog.Attr, 0, 23)) {
				add(field)
			}
		} else {
			add(a)
		}
		return plain
	})
	if !plain {
		return nil
	}
	return append(line[:len(line)-1], "}\n"...)
}

func appendValue(line []byte, v slog.Value) (_ []byte, plain bool) {
	switch v.Kind() {
	case slog.KindString:
		return append(append(append(line, '"'), v.String()...), '"'), isPlain(v.String())
	case slog.KindInt64:
		return strconv.AppendInt(line, v.Int64(), 10), true
	case slog.KindFloat64:
		f := v.Float64()
		return strconv.AppendFloat(line, f, 'f', -1, 64), f == 0 || f >= 1e-6 && f < 1e21
	case slog.KindTime:
		line, err := v.Time().AppendText(append(line, '"'))
		return append(line, '"'), err == nil && !v.Time().IsZero()
	default:
		return line, false
	}
}

func isPlain(text string) bool {
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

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
