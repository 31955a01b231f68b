package spell_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/internal/spell"
)

const day = 24 * time.Hour

func TestDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0s":                    0,
		"200ms":                 200 * time.Millisecond,
		"200MS":                 200 * time.Millisecond,
		"0.1s":                  100 * time.Millisecond,
		".5h":                   30 * time.Minute,
		"1h30m":                 90 * time.Minute,
		"1H30M":                 90 * time.Minute,
		"1M30S":                 90 * time.Second,
		" 5\u00a0Minutes\r\n":   5 * time.Minute,
		"1 hour and 30 minutes": 90 * time.Minute,
		"1 day, 2 hrs":          26 * time.Hour,
		"1.5d":                  36 * time.Hour,
		"2W":                    14 * day,
		"9223372036854775807ns": math.MaxInt64,
	} {
		if got, err := spell.Duration(text); got != want || err != nil {
			t.Errorf("Duration(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestDurationRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                           `"30s"`,
		"30":                         `write "30s"`,
		"1M":                         `write "1m"`,
		"-5s":                        "negative",
		"1h-5m":                      "not a duration",
		"1h30":                       "not a duration",
		"1,5h":                       "not a duration",
		"1e3s":                       "unknown unit",
		"5 minuets":                  `did you mean "minutes"`,
		"2 months":                   `"30d"`,
		"1y":                         `"30d"`,
		"9223372036854775808ns":      "too long",
		"10000w 10000w":              "too long",
		strings.Repeat("1s", 10_000): "not a duration",
	} {
		if _, err := spell.Duration(text); err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 200 {
			t.Errorf("Duration(%.40q): got error %v, want a short one with %q", text, err, want)
		}
	}
}

func TestWritingDurations(t *testing.T) {
	for _, c := range []struct {
		d            time.Duration
		exact, rough string
	}{
		{0, "0s", "0s"},
		{310_412, "310µs412ns", "310µs"},
		{999_700, "999µs700ns", "1ms"},
		{1237 * time.Millisecond, "1s237ms", "1.24s"},
		{59_960 * time.Millisecond, "59s960ms", "1m"},
		{200_300 * time.Millisecond, "3m20s300ms", "3m20s"},
		{-90 * time.Minute, "-1h30m", "-1h30m"},
		{day - time.Second, "23h59m59s", "1d"},
		{52*time.Hour + time.Minute, "2d4h1m", "2d4h"},
		{math.MinInt64, "-106751d23h47m16s854ms775µs808ns", "-106751d23h"},
	} {
		if exact, rough := spell.FormatDuration(c.d), spell.Roughly(c.d); exact != c.exact || rough != c.rough {
			t.Errorf("%v is written %q and roughly %q; want %q and %q", c.d, exact, rough, c.exact, c.rough)
		}
	}
}

func TestFormattedDurationsReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		d := time.Duration(random.Int64() >> random.IntN(63))
		if got, err := spell.Duration(spell.FormatDuration(d)); got != d || err != nil {
			t.Fatalf("%d is written %q, which reads as %d, %v", d, spell.FormatDuration(d), got, err)
		}
	}
}

func TestSize(t *testing.T) {
	for text, want := range map[string]int64{
		"64MiB": 64 << 20, "64M": 64 << 20, " 64  mb\r\n": 64 << 20, "64Mi": 64 << 20,
		"1.5g": 3 << 29, "512kB": 512 << 10, "100B": 100, "100 bytes": 100, "0B": 0,
	} {
		if got, err := spell.Size(text); got != want || err != nil {
			t.Errorf("Size(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"64": `64 needs a unit: write "64MiB"`, "67108864": `write "64MiB"`, "8192PiB": "too large",
		"": "not a size", "-1M": "not a size", "NaN MB": "not a size", "1,5GB": "not a size", "64 Mbit": "not a size",
	} {
		if _, err := spell.Size(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Size(%q): got error %v, want one with %q", text, err, want)
		}
	}
}

func TestFormatSize(t *testing.T) {
	for bytes, want := range map[int64]string{
		0: "0B", 1000: "1000B", 1024: "1KiB", 100 << 20: "100MiB", 3 << 19: "1.5MiB", 1<<30 - 1: "1GiB", -2048: "-2KiB",
	} {
		if got := spell.FormatSize(bytes); got != want {
			t.Errorf("FormatSize(%d) = %q, want %q", bytes, got, want)
		}
	}
}

func TestNearest(t *testing.T) {
	keys := []string{"timezone", "timeout", "env", "tags", "args", "größe"}
	for word, want := range map[string]string{
		"timout": "timeout", "tiemout": "timeout", "TIMEOUT": "timeout", "time_zone": "timezone",
		"evn": "env", "GRÖSE": "größe",
		"targs": "args", // as near as "tags", and first in sort order
		"":      "", "x": "", "command": "", strings.Repeat("timeout", 100_000): "",
	} {
		if got, ok := spell.Nearest(word, keys); got != want || ok != (want != "") {
			t.Errorf("Nearest(%.40q) = %q, %v; want %q", word, got, ok, want)
		}
	}
}

func TestPrintable(t *testing.T) {
	const clean = "naïve\t日本語 \ufffd \"C:\\dir\" 👩\u200d💻"
	for text, want := range map[string]string{
		clean:                   clean,
		"\x1b[2Jgone\r\n":       `\x1b[2Jgone\r\n`,
		"a\x00b\x7fc\u009bd":    `a\x00b\x7fc\u009bd`,
		"\u202egnp\u2066\u2028": `\u202egnp\u2066\u2028`,
		"cut \xe6\x97 short":    `cut \xe6\x97 short`,
	} {
		if got := spell.Printable(text); got != want {
			t.Errorf("Printable(%q) = %q, want %q", text, got, want)
		}
	}
	if n := testing.AllocsPerRun(1000, func() { spell.Printable(clean) }); n != 0 {
		t.Errorf("clean text took %v allocations", n)
	}
}

func ExampleDuration() {
	fmt.Println(spell.Duration("1 day 12 hours"))
	fmt.Println(spell.Duration("30"))
	// Output:
	// 36h0m0s <nil>
	// 0s 30 needs a unit: write "30s" or "30m"
}

func ExampleSuggest() {
	fmt.Println(`unknown key "timout"` + spell.Suggest("timout", []string{"timeout", "memory"}))
	fmt.Println(`unknown key "shell"` + spell.Suggest("shell", []string{"timeout", "memory"}))
	// Output:
	// unknown key "timout" (did you mean "timeout"?)
	// unknown key "shell"
}

func ExampleCount() {
	fmt.Println(spell.Count(1, "job"), spell.Count(0, "day"), spell.Count(2, "retry"), spell.Count(3, "process"))
	// Output: 1 job 0 days 2 retries 3 processes
}
