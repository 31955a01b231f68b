package runner

import (
	"errors"
	"io"
	"log/slog"

	"github.com/wasched/wasched/internal/secret"
	"github.com/wasched/wasched/scheduler/journal"
)

// wholeMessage is the length from which a message may go on in the next one, with half a
// secret in each: guests send a long message in pieces.
const wholeMessage = 60 << 10

// maskedOutput keeps a run's secrets out of its Output.
type maskedOutput struct {
	out            Output
	mask           *secret.Mask
	stdout, stderr *secret.Writer
	held           []byte // the end of a piece of a message
}

func newMaskedOutput(out Output, mask *secret.Mask) *maskedOutput {
	return &maskedOutput{out: out, mask: mask, stdout: mask.Writer(out.Stdout()), stderr: mask.Writer(out.Stderr())}
}

func (m *maskedOutput) Stdout() io.Writer { return m.stdout }
func (m *maskedOutput) Stderr() io.Writer { return m.stderr }

func (m *maskedOutput) Log(level slog.Level, text []byte) {
	text, m.held = m.mask.Piece(append(m.held, text...), len(text) >= wholeMessage)
	m.out.Log(level, text)
}

// finish writes what is held back, and masks the run's reason.
func (m *maskedOutput) finish(result *journal.Outcome) {
	if len(m.held) > 0 {
		m.Log(slog.LevelInfo, nil)
	}
	m.stdout.Close()
	m.stderr.Close()
	if result.Err != nil {
		if text := m.mask.Text(result.Err.Error()); text != result.Err.Error() {
			result.Err = errors.New(text)
		}
	}
}
