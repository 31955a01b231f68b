// Package spell reads and writes quantities and words the way people do, so that the
// configuration file, the command line and schedules all accept the same spellings.
//
// An error names the value and, where it can, the spelling to use. It does not name the
// key or flag that held the value: the caller adds that.
package spell

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	day  = 24 * time.Hour
	week = 7 * day

	// maxQuantity is the length in bytes past which no text is a duration or a size.
	maxQuantity = 200

	number = `(\d+(?:\.\d+)?|\.\d+)`
)

var (
	bareNumber   = regexp.MustCompile(`^` + number + `$`)
	durationPart = regexp.MustCompile(`^` + number + `\s*(\pL+)(?:,?\s+(?i:and)\s+|,?\s*)`)
)

// durationUnits lists the units from the largest down, each with its shortest name first.
var durationUnits = []struct {
	length time.Duration
	names  []string
}{
	{week, []string{"w", "wk", "wks", "week", "weeks"}},
	{day, []string{"d", "day", "days"}},
	{time.Hour, []string{"h", "hr", "hrs", "hour", "hours"}},
	{time.Minute, []string{"m", "min", "mins", "minute", "minutes"}},
	{time.Second, []string{"s", "sec", "secs", "second", "seconds"}},
	{time.Millisecond, []string{"ms", "msec", "msecs", "millisecond", "milliseconds"}},
	{time.Microsecond, []string{"µs", "μs", "us", "microsecond", "microseconds"}},
	{time.Nanosecond, []string{"ns", "nanosecond", "nanoseconds"}},
}

// Duration reads a length of time such as "200ms", "1h30m", "1.5d" or "5 minutes", in any
// letter case. A day is 24 hours and a week is 7 days. It refuses a number with no unit,
// a negative length, months and years, and "1M", which could be a minute or a month.
func Duration(text string) (time.Duration, error) {
	rest := strings.Join(strings.Fields(text), " ")
	switch {
	case len(rest) > maxQuantity || rest == "":
		return 0, notDuration(text)
	case bareNumber.MatchString(rest):
		return 0, fmt.Errorf("%s needs a unit: write %q or %q", rest, rest+"s", rest+"m")
	case rest[0] == '-':
		return 0, fmt.Errorf("%q is negative: write a duration with no sign", text)
	}

	total := new(big.Rat) // exact, so that 0.1s is 100ms and overflow cannot wrap
	for first := true; rest != ""; first = false {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil {
			return 0, notDuration(text)
		}
		rest = rest[len(part[0]):]
		// After another unit, as in 1H30M, nobody means months.
		if part[2] == "M" && first && !strings.HasSuffix(rest, "S") {
			return 0, fmt.Errorf("%q could be minutes or months: write %q for minutes, or use days", text, strings.ToLower(text))
		}
		unit, err := durationUnit(strings.ToLower(part[2]))
		if err != nil {
			return 0, fmt.Errorf("%q: %w", text, err)
		}
		total.Add(total, times(part[1], int64(unit)))
	}
	n, ok := whole(total)
	if !ok {
		return 0, fmt.Errorf("%q is too long: the most is 292 years", text)
	}
	return time.Duration(n), nil
}

func notDuration(text string) error {
	return fmt.Errorf(`%.40q is not a duration: write one like "30s", "1h30m" or "5 minutes"`, text)
}

func durationUnit(word string) (time.Duration, error) {
	var known []string
	for _, unit := range durationUnits {
		for _, name := range unit.names {
			if name == word {
				return unit.length, nil
			}
		}
		known = append(known, unit.names...)
	}
	switch strings.TrimSuffix(word, "s") {
	case "mo", "mon", "month", "y", "yr", "year":
		return 0, fmt.Errorf("months and years vary in length: use days, as in %q", "30d")
	}
	return 0, fmt.Errorf("unknown unit %q%s: the units are ms, s, m, h, d and w", word, Suggest(word, known))
}

// times multiplies a decimal, which must match number, by a unit.
func times(decimal string, unit int64) *big.Rat {
	r, _ := new(big.Rat).SetString(decimal)
	return r.Mul(r, big.NewRat(unit, 1))
}

// whole drops r's fraction, and reports whether the rest fits.
func whole(r *big.Rat) (int64, bool) {
	n := new(big.Int).Quo(r.Num(), r.Denom())
	return n.Int64(), n.IsInt64()
}

// FormatDuration writes d exactly and briefly: "1h30m", "200ms", "2d". [Duration] reads
// the result back unless d is negative.
func FormatDuration(d time.Duration) string {
	if d == 0 {
		return "0s"
	}
	var out []byte
	left := uint64(d)
	if d < 0 {
		out, left = append(out, '-'), -left
	}
	for _, unit := range durationUnits[1:] { // "10d" reads better than "1w3d"
		if n := left / uint64(unit.length); n > 0 {
			out = append(strconv.AppendUint(out, n, 10), unit.names[0]...)
			left %= uint64(unit.length)
		}
	}
	return string(out)
}

// Roughly writes d to about three digits, for people: "310µs", "1.24s", "3m20s", "2d4h".
func Roughly(d time.Duration) string {
	switch {
	case d < 0:
		return "-" + Roughly(-max(d, -math.MaxInt64))
	case d >= day:
		return FormatDuration(min(d, math.MaxInt64-time.Hour).Round(time.Hour))
	case d >= time.Hour:
		return FormatDuration(d.Round(time.Minute))
	case d >= time.Minute-50*time.Millisecond:
		return FormatDuration(d.Round(time.Second))
	}
	precision := time.Nanosecond
	for d/precision >= 1000 {
		precision *= 10
	}
	return d.Round(precision).String()
}
