package logging

import (
	"context"
	"log/slog"
	"strconv"
	"time"

	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// emit logs without slog's look at the call stack, which costs as much as a run.
func emit(log *slog.Logger, level slog.Level, message string, attrs ...slog.Attr) {
	if handler := log.Handler(); handler.Enabled(context.Background(), level) {
		record := slog.NewRecord(time.Now(), level, message, 0)
		record.AddAttrs(attrs...)
		_ = handler.Handle(context.Background(), record) // the log drops what it cannot write, and says so
	}
}

// Output logs a line of a guest's.
func Output(log *slog.Logger, run *scheduler.Run, line journal.Line) {
	emit(log, line.Level, line.Text, slog.String("event", "output"), slog.String("job", run.Job),
		slog.String("run", strconv.FormatInt(run.ID, 10)), slog.String("stream", line.Stream))
}

// Record logs a final record.
func Record(log *slog.Logger, r journal.Record) {
	level := slog.LevelWarn
	if r.Status == journal.OK {
		level = slog.LevelInfo
	} else if r.Status.Failure() {
		level = slog.LevelError
	}
	emit(log, level, r.Job+" "+string(r.Status), slog.String("event", "run"), slog.Any("", wholeRecord(r)))
}

// wholeRecord is the value of an attribute with no key. The text log takes it as it is,
// and any other handler gets its fields.
type wholeRecord journal.Record

func recordIn(v slog.Value) (r wholeRecord, ok bool) {
	if v.Kind() == slog.KindLogValuer { // or Any would allocate
		r, ok = v.Any().(wholeRecord)
	}
	return r, ok
}

// LogValue implements [slog.LogValuer].
func (r wholeRecord) LogValue() slog.Value { return slog.GroupValue(r.appendFields(nil)...) }

func (r wholeRecord) appendFields(attrs []slog.Attr) []slog.Attr {
	attrs = append(attrs,
		slog.String("run", strconv.FormatInt(r.Run, 10)), slog.String("job", r.Job), slog.Time("due", r.Due.UTC()))
	if !r.Started.IsZero() {
		attrs = append(attrs, slog.Time("started", r.Started.UTC()))
	}
	attrs = append(attrs,
		slog.Float64("duration_ms", journal.Record(r).Milliseconds()), slog.String("status", string(r.Status)),
		slog.Int("exit_code", r.ExitCode), slog.Int("attempt", r.Attempt), slog.String("cause", string(r.Cause)),
		slog.Int64("peak_memory", r.PeakMemory), slog.String("error", r.Error))
	if r.Count > 0 {
		attrs = append(attrs, slog.Int64("count", r.Count), slog.Time("last_due", r.LastDue.UTC()))
	}
	text := func(key, value string) {
		if value != "" {
			attrs = append(attrs, slog.String(key, value))
		}
	}
	id := func(key string, run int64) {
		if run > 0 {
			text(key, strconv.FormatInt(run, 10))
		}
	}
	bytes := func(key string, size int64) {
		if size != 0 {
			attrs = append(attrs, slog.Int64(key, size))
		}
	}
	text("node", r.Node)
	id("origin", int64(r.Origin))
	text("plugin_sha256", journal.Record(r).SHA256())
	if r.Timeout != 0 {
		attrs = append(attrs, slog.Float64("timeout_ms", float64(r.Timeout.Microseconds())/1000))
	}
	if bytes("memory_budget", r.MemoryBudget); r.Parents != "" {
		attrs = append(attrs, slog.Any("parents", r.Parents.List()))
	}
	id("retry_of", r.RetryOf)
	text("by", r.By)
	bytes("input_bytes", r.InputBytes)
	bytes("output_bytes", r.OutputBytes)
	return attrs
}
