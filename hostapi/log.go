package hostapi

import (
	"log/slog"
	"unicode/utf8"

	"github.com/tetratelabs/wazero/api"
)

// maxPiece is the most text that is logged between two looks at the deadline.
const maxPiece = 64 << 10

var levels = [...]slog.Level{slog.LevelDebug, slog.LevelInfo, slog.LevelWarn, slog.LevelError}

// log is log(level, ptr, len). It has no result with which to refuse an unknown level, so
// it takes the nearest.
func log(c call) int64 {
	level := levels[min(max(int(api.DecodeI32(c.params[0])), 0), len(levels)-1)]
	c.log(level, c.span(1))
	return 0
}

func (c call) log(level slog.Level, text []byte) {
	if c.host.Log == nil {
		return
	}
	for len(text) > maxPiece {
		end := maxPiece
		for end > maxPiece-utf8.UTFMax && !utf8.RuneStart(text[end]) {
			end--
		}
		c.host.Log.Log(level, text[:end])
		text = text[end:]
		c.guest.Check()
	}
	c.host.Log.Log(level, text)
}
