// Package logging writes the daemon's log, as text for people or as JSON for programs, and
// turns what a guest prints into lines for it.
//
// Logging never blocks, so a stalled reader holds up neither timeouts nor shutdown. A
// record's "event" attribute decides how it reads as text: "run" is the row that [Record]
// writes, "output" is a line from a guest, and anything else is its message,
// followed by its "error" if it has one.
package logging

import (
	"context"
	"io"
	"log/slog"
	"os"
	"slices"
	"time"

	"golang.org/x/term"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler/journal"
)

// Options choose the form of a [Log].
type Options struct {
	// JSON writes one object a line. The default is text.
	JSON bool
	// Level is the lowest level written. The default is info.
	Level slog.Level
	// Color writes text for a terminal: colored, with the date on a line of its own when it
	// changes. Without it, each line starts with the full date.
	Color bool
}

// A Log formats records and writes them on a goroutine of its own. If the reader falls a
// few MiB behind, lines are dropped, guests' output first, and a later line says how many.
type Log struct {
	root  handler
	queue *queue
	text  *text
}

// New starts a log that writes to w. The caller must call [Log.Close].
func New(w io.Writer, o Options) *Log {
	q := newQueue(w)
	l := &Log{queue: q, text: &text{out: q, color: o.Color}}
	l.root = handler{level: o.Level, queue: q, text: l.text}
	if o.JSON {
		l.root.json = newJSON(q)
	}
	go q.run(l.reportDropped)
	return l
}

// Logger returns a logger that writes to l.
func (l *Log) Logger() *slog.Logger { return slog.New(&l.root) }

// Align sets the width of the text log's job column: the greatest [Width] of any job's name.
func (l *Log) Align(width int) { l.text.align(width) }

// Close writes the lines that are waiting, and gives up once the reader has taken nothing
// for as long as wait. Later lines are discarded.
func (l *Log) Close(wait time.Duration) { l.queue.close(wait) }

// reportDropped is heard at any level, and however full the queue is.
func (l *Log) reportDropped(lines int) {
	r := slog.NewRecord(time.Now(), slog.LevelWarn,
		"dropped "+spell.Count(lines, "log line")+" that the log's reader did not take in time", 0)
	r.AddAttrs(slog.String("event", "dropped"), slog.Int("lines", lines))
	_ = l.root.write(context.Background(), r, "dropped") // the queue returns no error
}

// ColorFor reports whether f is a terminal on which the user wants color.
func ColorFor(f *os.File) bool {
	return colorWanted() && term.IsTerminal(int(f.Fd()))
}

func colorWanted() bool {
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// handler finds a record's event, and passes the record to one of the two formats.
type handler struct {
	level slog.Level
	queue *queue
	json  slog.Handler // nil in a text log
	text  *text

	attrs   []slog.Attr // from WithAttrs, outside any group
	grouped bool        // further attributes belong to a group, and mean nothing to us
}

var defaultEvent = slog.String("event", "daemon")

func (h *handler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }

func (h *handler) Handle(ctx context.Context, r slog.Record) error {
	event := h.word(r, "event")
	if !h.queue.admit(event == "output") {
		return nil
	}
	return h.write(ctx, r, event)
}

func (h *handler) write(ctx context.Context, r slog.Record, event string) error {
	if h.json == nil {
		h.writeText(r, event)
		return nil
	}
	if event == "" {
		r = r.Clone()
		r.AddAttrs(defaultEvent)
	}
	if len(h.attrs) == 0 && !h.grouped {
		if line := appendPlain(make([]byte, 0, 512), r); line != nil {
			_, err := h.queue.Write(line)
			return err
		}
	}
	return h.json.Handle(ctx, r)
}

func (h *handler) writeText(r slog.Record, event string) {
	h.text.write(r.Time, func(t *text) {
		if record, ok := recordIn(h.find(r, "")); ok {
			t.run(r.Time, journal.Record(record))
		} else if event == "output" {
			t.output(r, h.word(r, "job"), h.word(r, "stream"))
		} else {
			t.sentence(r, h.word(r, "error"))
		}
	})
}

// find returns the value of an attribute that is outside any group, or else the zero value.
func (h *handler) find(r slog.Record, key string) (value slog.Value) {
	if i := slices.IndexFunc(h.attrs, func(a slog.Attr) bool { return a.Key == key }); i >= 0 {
		return h.attrs[i].Value
	}
	r.Attrs(func(a slog.Attr) bool {
		if a.Key == key && !h.grouped {
			value = a.Value
		}
		return a.Key != key
	})
	return value
}

// word is find for text. It is empty for an attribute that is absent or nil.
func (h *handler) word(r slog.Record, key string) string {
	if value := h.find(r, key); value.Kind() != slog.KindAny || value.Any() != nil {
		return value.String()
	}
	return ""
}

func (h *handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	child := *h
	if !h.grouped {
		child.attrs = slices.Concat(h.attrs, attrs)
	}
	if h.json != nil {
		child.json = h.json.WithAttrs(attrs)
	}
	return &child
}

func (h *handler) WithGroup(name string) slog.Handler {
	if !h.grouped && h.word(slog.Record{}, "event") == "" {
		return h.WithAttrs([]slog.Attr{defaultEvent}).WithGroup(name) // the last chance to put it at the top of the object
	}
	child := *h
	child.grouped = true
	if h.json != nil {
		child.json = h.json.WithGroup(name)
	}
	return &child
}
