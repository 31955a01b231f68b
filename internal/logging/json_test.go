package logging

import (
	"log/slog"
	"math"
	"strings"
	"testing"
	"time"
)

func TestPlainLinesAreAsTheHandlerWritesThem(t *testing.T) {
	india := time.FixedZone("", 19800)
	values := []slog.Value{
		slog.StringValue(""), slog.StringValue("<a & b>"), slog.StringValue("é"), slog.Int64Value(math.MinInt64),
		slog.TimeValue(noon.Add(120 * time.Microsecond).In(india)), slog.TimeValue(time.Time{}), slog.TimeValue(noon.AddDate(9000, 0, 0)),
		slog.BoolValue(true), slog.DurationValue(time.Second), slog.GroupValue(),
	}
	for _, f := range []float64{0, 0.031, -1, 1e-6, 1e-7, 1e20, 1e21, math.NaN(), math.Inf(1)} {
		values = append(values, slog.Float64Value(f))
	}
	for c := range 256 {
		values = append(values, slog.StringValue(string([]byte{'a', byte(c)})))
	}
	plain := 0
	for i, v := range values {
		level := slog.Level(i%14 - 4)
		for _, r := range []slog.Record{record(noon, level, "a", "key", v), record(noon, level, v.String()), record(noon, level, "", v.String(), 1)} {
			line := appendPlain(nil, r)
			if line == nil {
				continue
			}
			plain++
			var want strings.Builder
			if err := newJSON(&want).Handle(t.Context(), r); err != nil {
				t.Fatal(err)
			}
			if string(line) != want.String() {
				t.Errorf("got %s, want %s", line, want.String())
			}
		}
	}
	if plain < 250 {
		t.Errorf("only %d lines were plain", plain)
	}
}
