package logging

import (
	"log/slog"
	"time"
)

// fields are the attributes that the text log shows. The others are only for JSON.
type fields struct {
	job, status, cause, node, stream, failure string
	due, lastDue                              time.Time
	duration                                  time.Duration
	exitCode, attempt, count                  int
}

func (f *fields) set(a slog.Attr) bool {
	switch v := a.Value.Resolve(); a.Key {
	case "job":
		f.job = v.String()
	case "status":
		f.status = v.String()
	case "node":
		f.node = v.String()
	case "cause":
		f.cause = v.String()
	case "stream":
		f.stream = v.String()
	case "error":
		if v.Any() != nil {
			f.failure = v.String()
		}
	case "due":
		f.due = instant(v)
	case "last_due":
		f.lastDue = instant(v)
	case "duration_ms":
		f.duration = time.Duration(number(v) * float64(time.Millisecond))
	case "exit_code":
		f.exitCode = int(number(v))
	case "attempt":
		f.attempt = int(number(v))
	case "count":
		f.count = int(number(v))
	}
	return true
}

func instant(v slog.Value) time.Time {
	if v.Kind() != slog.KindTime {
		return time.Time{}
	}
	return v.Time()
}

func number(v slog.Value) float64 {
	switch v.Kind() {
	case slog.KindInt64:
		return float64(v.Int64())
	case slog.KindUint64:
		return float64(v.Uint64())
	case slog.KindFloat64:
		return v.Float64()
	default:
		return 0
	}
}
