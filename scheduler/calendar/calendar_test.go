package calendar_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/calendar"
)

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	z, err := calendar.LoadZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return z
}

func rule(t testing.TB, text, zoneName string) *calendar.Rule {
	t.Helper()
	r, err := calendar.Parse(text, zone(t, zoneName))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func instant(t testing.TB, text string) time.Time {
	t.Helper()
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

// rows reads a table of testdata: schedule, zone, after, next, why.
func rows(t testing.TB, name string) (rows [][]string) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		rows = append(rows, strings.Split(strings.TrimSpace(line), "\t"))
	}
	return rows[1:]
}

// nextThree writes up to three slots in the form of the tables.
func nextThree(r *calendar.Rule, after time.Time) string {
	var slots []string
	for at := r.Next(after); !at.IsZero() && len(slots) < 3; at = r.Next(at) {
		slots = append(slots, at.Format(time.RFC3339Nano))
	}
	if slots == nil {
		return "never"
	}
	return strings.Join(slots, " ")
}

func TestTables(t *testing.T) {
	suggestion := regexp.MustCompile(`suggest (".*")`)
	for _, row := range slices.Concat(rows(t, "cron.tsv"), rows(t, "edges.tsv"), rows(t, "phrases.tsv")) {
		text, zoneName, after, want, why := row[0], row[1], row[2], row[3], row[4]
		t.Run(why, func(t *testing.T) {
			var r *calendar.Rule
			z, err := calendar.LoadZone(zoneName)
			if err == nil {
				r, err = calendar.Parse(text, z)
			}
			if (err != nil) != (want == "error") {
				t.Fatalf("%s: got error %v, want %s", text, err, want)
			}
			if err != nil {
				if m := suggestion.FindStringSubmatch(why); m != nil && !strings.Contains(err.Error(), m[1]) {
					t.Errorf("the error does not suggest %s: %v", m[1], err)
				}
			} else if got := nextThree(r, instant(t, after)); got != want {
				t.Errorf("%s\n got %s\nwant %s", text, got, want)
			}
		})
	}
}

func TestRefusalsSayWhatToChange(t *testing.T) {
	for text, want := range map[string]string{
		"":                           "missing",
		"@daily;":                    "missing",
		"TZ=UTC":                     "missing",
		"@dialy":                     `did you mean "@daily"`,
		"huorly":                     `did you mean "hourly"`,
		"evrey 5m":                   `did you mean "every"`,
		"@daily at 9":                "nothing may follow",
		"5 minutes":                  `write "every 5 minutes"`,
		"every":                      "needs a length",
		"every 5":                    `write "5s"`,
		"every huor":                 `did you mean "hour"`,
		"EVERY 1M":                   "minutes or months",
		"every 9ms":                  "at least 10ms",
		"every 10.4ms":               `"every 10ms"`,
		"every 2 days":               `"every 2 days from 2027-06-05 20:00", or "every 48h"`,
		"every 1d12h":                `"every 36h"`,
		"every 3 months":             `"0 0 1 */3 *"`,
		"0 24 * * *":                 `hour field: "24" is not a number from 0 to 23`,
		"0 0 0 * *":                  "from 1 to 31",
		"0 0 * * 8":                  "from 0 to 7",
		"0 0 * * FIR":                `did you mean "fri"`,
		"0 0 * Janury *":             `did you mean "january"`,
		"0, 30 * * * *":              "no spaces",
		"-5 * * * *":                 "unknown word",
		"? * * * *":                  "day field",
		"0 */36 * * *":               `"every 36h"`,
		"*/90 * * * * *":             `"every 90s"`,
		"0 0 1 */18 *":               "list the values",
		"0 0 * * L":                  `"5L"`,
		"0 0 * * MON#6":              "1 to 5",
		"0 0 L-31 * *":               "L-30",
		"0 0 30 2 *":                 `"manual"`,
		"0 0 0 29 2 * 2027":          `"manual"`,
		"0 0 0 1 1 * 2030-2027":      "backward",
		"0 12 * * ? 2027":            `write "0 0 12 * * ? 2027"`,
		"0 2 * * * /usr/bin/backup":  `no command or comment, so write "0 2 * * *"`,
		"0 2 * * * root run it":      `no command or comment, so write "0 2 * * *"`,
		"TZ=Asia/Tokio 0 9 * * *":    `did you mean "Asia/Tokyo"`,
		"2027-02-29 09:00":           "February 2027 has no day 29",
		"03/04/2027 09:00":           `March or April: write "2027-03-04" or "2027-04-03"`,
		strings.Repeat("0,", 10_000): "at most 1024 bytes",
	} {
		if _, err := calendar.Parse(text, time.UTC); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.40q): got error %v, want one with %s", text, err, want)
		}
	}
}

// Each line spells one rule in several ways, and differs from all other lines.
func TestKey(t *testing.T) {
	seen := map[string]string{}
	for _, spellings := range [][]string{
		{"0 0 * * *", "\ufeff 0\t0  * * *\r\n", "@DAILY", "every day", "Every 1D", "0 0 0 ? * * *", "@daily; @midnight", "tz=europe/berlin @daily"},
		{"TZ=Europe/London 0 0 * * *"},
		{"0 0 * * 0", "0 0 * * 7", "0 0 * * Sunday", "every week", "every 7 days"},
		{"0 0 1 * *", "every month"},
		{"0 0 1 1 *", "every year"},
		{"0 0 0 1 1 * 2027"},
		{"0 0 1-31/2 * MON"},
		{"0 0 */2 * MON"},
		{"0 * * * *", "@hourly", "*/60 * * * *"},
		{"0 0-23 * * *"},
		{"TZ=Asia/Kolkata 0 * * * *"},
		{"*/5 * * * *", "TZ=Asia/Kathmandu */5 * * * *"},
		{"every 24h", "@every 1440 minutes", "TZ=Asia/Tokyo every 24h"},
		{"every 1h; 0 9 * * *", "0 9 * * *;every hour"},
		{"2027-06-01 09:00", "2027-06-01T07:00:00Z", "1 jun 2027 9am"},
		{"2027-06-01 09:00:00.5"},
		{"manual", "MANUAL"},
		{"@start", "@reboot"},
	} {
		key := rule(t, spellings[0], "Europe/Berlin").Key()
		if other, taken := seen[key]; taken {
			t.Errorf("%q and %q share a key", other, spellings[0])
		}
		seen[key] = spellings[0]
		for _, text := range spellings[1:] {
			if rule(t, text, "Europe/Berlin").Key() != key {
				t.Errorf("%q and %q have different keys", spellings[0], text)
			}
		}
	}
}

func TestKeyTellsZonesOfOneNameApart(t *testing.T) {
	east, _ := calendar.Parse("@daily", time.FixedZone("Local", 3600))
	west, _ := calendar.Parse("@daily", time.FixedZone("Local", -3600))
	if east.Key() == west.Key() {
		t.Error("moving the machine to another zone kept the key")
	}
}

// Keys are stored. If this fails, an upgrade would take every schedule for a changed one.
func TestKeysStayAsTheyAre(t *testing.T) {
	for _, row := range rows(t, "keys.tsv") {
		text, z, starts, ends, except, want := row[0], zone(t, row[1]), row[2], row[3], row[4], row[5]
		var w calendar.Window
		w.Starts, _ = calendar.ParseTime(starts, z) // an empty cell gives the zero Time
		w.Ends, _ = calendar.ParseEnd(ends, z)
		if except != "" {
			w.Except = holidays(t, strings.Split(except, "|")...)
		}
		if got := rule(t, text, row[1]).Within(w).Key(); got != want {
			t.Errorf("%q: got key %s, want %s", row[:5], got, want)
		}
	}
	r := rule(t, "*/5 * * * *; 0 0 9 1,L,15W * THU#2,5L 2027; every 90s; 2027-06-01 09:00; @start", "Europe/Berlin")
	if got, want := r.Key(), "19d73b7828e54eddcd730af8"; got != want {
		t.Errorf("got key %s, want %s", got, want)
	}
}

func TestFixedAndAtStart(t *testing.T) {
	for text, want := range map[string]struct{ fixed, atStart bool }{
		"0 2 * * *": {fixed: true}, "every day": {fixed: true}, "2027-06-01 09:00": {fixed: true},
		"@hourly": {}, "*/5 2 * * *": {}, "every 24h": {}, "@daily; every 1h": {},
		"@reboot; every 1h": {atStart: true},
	} {
		if r := rule(t, text, "UTC"); r.Fixed() != want.fixed || r.AtStart() != want.atStart {
			t.Errorf("%q: fixed %v, at start %v; want %+v", text, r.Fixed(), r.AtStart(), want)
		}
	}
}

func TestUnion(t *testing.T) {
	tokyo := rule(t, " 0 9 * * *\n", "Asia/Tokyo")
	union := calendar.Union(tokyo, rule(t, "0 0,12 * * *", "UTC"), rule(t, "@start", "UTC"))
	if union.String() != "0 9 * * *; 0 0,12 * * *; @start" || union.Zone() != tokyo.Zone() || !union.AtStart() {
		t.Errorf("got %q in %v, at start %v", union, union.Zone(), union.AtStart())
	}
	after := instant(t, "2026-01-01T00:00:00Z")
	if got, want := nextThree(union, after), "2026-01-01T21:00:00+09:00 2026-01-02T09:00:00+09:00 2026-01-02T21:00:00+09:00"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := nextThree(calendar.Union(), after); got != "never" {
		t.Errorf("the empty union has slots: %s", got)
	}
}

func TestNextDoesNotAllocate(t *testing.T) {
	r := rule(t, "*/5 9-17 * * MON-FRI; 0 0 0 L * * 2041; every 90s; 2041-06-01 09:00", "Europe/Berlin")
	after := instant(t, "2040-01-01T00:00:00Z")
	if n := testing.AllocsPerRun(1000, func() { r.Next(after) }); n != 0 {
		t.Errorf("Next took %v allocations", n)
	}
}

func TestCountOfLongSpans(t *testing.T) {
	const seconds = 366 * 86400
	after, until := instant(t, "2040-01-01T00:00:00+01:00"), instant(t, "2041-01-01T00:00:00+01:00")
	for text, want := range map[string]int64{
		"every 10ms":             seconds * 100,
		"every 20ms; every 30ms": seconds * 1000 / 60 * 4,
		"* * * * * *":            seconds,
		"0-59 0-59 0-22 * * *; 0-59 0-59 0,23 * * *":                    seconds - 3600, // the repeated hour is left out
		"*/2 * * * * *; */3 * * * * *":                                  seconds / 6 * 4,
		"every 400ms; * * * * * *":                                      seconds / 2 * 6,
		"@daily; 2040-06-01 00:00; 2040-06-01 09:00; 2040-06-01T07:00Z": 367,
	} {
		if n, last := rule(t, text, "Europe/Berlin").Count(after, until); n != want || !last.Equal(until) {
			t.Errorf("%q: got %d slots up to %v, want %d", text, n, last, want)
		}
	}
}

func TestTimesFarOutOfRange(t *testing.T) {
	past, future := time.Unix(-1<<60, 0), time.Unix(1<<60, 0)
	for text, want := range map[string]int64{"0 0 0 1 1 * 2027-2029; 2500-01-01": 4, "every 2400000h; every 2400001h": 73} {
		r := rule(t, text, "Europe/Berlin")
		if n, _ := r.Count(past, future); n != want {
			t.Errorf("%q has %d slots in all, want %d", text, n, want)
		}
		if n, last := r.Count(future, past); n != 0 || !last.IsZero() || !r.Next(future).IsZero() {
			t.Errorf("%q has slots after the end of time", text)
		}
	}
}

func TestParseTime(t *testing.T) {
	berlin := zone(t, "Europe/Berlin")
	for want, spellings := range map[string][]string{
		"2027-06-25T21:00:00+02:00": {
			"2027-06-25 21:00", "\ufeff2027-06-25t21:00:00\r\n", "2027/6/25  9 PM", "25.06.2027 21:00", "6/25/2027 9:00pm",
			"25 June 2027 at 21:00", "Jun 25th, 2027, 21:00", "25-JUN-2027 21:00", "2027-06-25 19:00:00z", "2027-06-25 19:00 utc",
			"2027-06-25T15:00:00-04:00", "2027-06-26 00:45 +0545", "2027-06-25 22:00+03", "2027-06-25 15:00 America/New_York",
		},
		"2027-03-03T00:00:00+01:00":    {"2027-03-03", "03/03/2027", "2027-03-03 12am"},
		"2027-06-01T12:00:00.25+02:00": {"2027-06-01 12:00:00.250", "2027-06-01 12:00:00,2500000001 pm"},
		"2027-03-28T03:00:00+02:00":    {"2027-03-28 02:00", "2027-03-28 02:59:59.5"},
		"2027-10-31T02:30:00+02:00":    {"2027-10-31 02:30"},
		"2027-10-31T02:30:00+01:00":    {"2027-10-31 02:30+01:00"},
	} {
		for _, text := range spellings {
			if got, err := calendar.ParseTime(text, berlin); err != nil || got.Format(time.RFC3339Nano) != want {
				t.Errorf("ParseTime(%q) = %v, %v; want %s", text, got, err, want)
			}
		}
	}
	for text, want := range map[string]string{
		"03/04/2027": "March or April", "1/6/27": "four-digit year", "": "not a date", "2027-13-01": "from 1 to 12",
		"2027-06-00": "no day 0", "2027-06-011": "not a time of day", "1 Jnue 2027": `"june"`,
		"2027-06-01 9": `"09:00"`, "2027-06-01 24:00": "no such time", "2027-06-01 13pm": "from 1 to 12",
		"2027-06-01 09:00+24:00": "no such offset", "2027-06-01 09:00 PST": "unknown time zone",
	} {
		if _, err := calendar.ParseTime(text, berlin); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseTime(%q): got error %v, want one with %s", text, err, want)
		}
	}
}

func TestLoadZone(t *testing.T) {
	list, err := os.ReadFile("zones.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range strings.Fields(string(list) + " Local") {
		if got := zone(t, strings.ToUpper(name)); got != zone(t, name) || name != "Local" && got.String() != name {
			t.Errorf("%s in capitals loads %v, or another copy of it", name, got)
		}
	}
	for name, want := range map[string]string{
		"Europe/Berlim": `"Europe/Berlin"?`, "new york": `"America/New_York"?`, "Europe/Tokyo": `"Asia/Tokyo"?`,
		"": "a name like", "PST": "a name like", "GMT+2": "a name like", "Europe": "a name like", "../zones.txt": "a name like",
	} {
		if _, err := calendar.LoadZone(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("LoadZone(%q): got error %v, want one with %s", name, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, row := range slices.Concat(rows(f, "cron.tsv"), rows(f, "edges.tsv"), rows(f, "phrases.tsv"), rows(f, "pasted.tsv")) {
		f.Add(row[0], instant(f, row[2]).Unix())
	}
	for text := range phrases {
		f.Add(text, int64(1_800_000_000))
	}
	f.Add("every 2 weeks from 2027-06-05 20:00; every 7h from 2027-01-01", int64(1_800_000_000))
	berlin := zone(f, "Europe/Berlin")
	f.Fuzz(func(t *testing.T, text string, second int64) {
		r, err := calendar.Parse(text, berlin)
		if err != nil {
			if strings.ContainsAny(err.Error(), "\n\x1b") || strings.Contains(err.Error(), "%!") && !strings.Contains(text, "%") {
				t.Fatalf("the error is not one clean line: %q", err)
			}
			return
		}
		if again, err := calendar.Parse(r.String(), berlin); err != nil || again.Key() != r.Key() {
			t.Fatalf("%q does not read back as the same rule: %v", r, err)
		}
		after := time.Unix(second, 0)
		readsBack(t, r, after)
		first := r.Next(after)
		if next := r.Next(first); !first.IsZero() && !next.IsZero() {
			if n, last := r.Count(after, next); !first.After(after) || n != 2 || !last.Equal(next) {
				t.Fatalf("after %v come %v and %v, but Count gives %d up to %v", after, first, next, n, last)
			}
		}
	})
}

func BenchmarkNext(b *testing.B) {
	for _, text := range []string{"every 10s", "0 * * * *", "*/5 9-17 * * MON-FRI", "0 12 * * THU#2"} {
		for _, name := range []string{"UTC", "Europe/Berlin"} {
			b.Run(text+" "+name, func(b *testing.B) {
				r, after := rule(b, text, name), instant(b, "2027-01-20T10:00:00Z")
				for b.Loop() {
					r.Next(after)
				}
			})
		}
	}
}

func BenchmarkCountOfAYear(b *testing.B) {
	for _, text := range []string{"every 10ms", "* * * * * *", "* * * * * *; */5 9-17 * * *; every 15ms"} {
		b.Run(text, func(b *testing.B) {
			r, after := rule(b, text, "Europe/Berlin"), instant(b, "2027-01-20T10:00:00Z")
			for b.Loop() {
				r.Count(after, after.AddDate(1, 0, 0))
			}
		})
	}
}

func BenchmarkParse(b *testing.B) {
	for _, text := range []string{"every 10s", "*/5 9-17 * * MON-FRI"} {
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				rule(b, text, "UTC").Key()
			}
		})
	}
}
