package calendar_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/calendar"
)

var oddZones = []string{
	"Australia/Lord_Howe", // shifts by half an hour
	"America/Santiago",    // shifts at midnight
	"America/Havana",      // repeats midnight
	"Europe/Dublin",       // has negative summer time
	"Pacific/Apia",        // skipped a day in 2011
	"Asia/Kathmandu",      // moved by a quarter of an hour as 1986 began
	"Antarctica/Troll",    // shifts by two hours
	"Africa/Casablanca",   // follows a lunar calendar
	"America/Nuuk",        // shifts on the evening before the day that its rule names
	"Pacific/Chatham",     // shifts at 02:45
	"America/New_York",
	"UTC",
}

// awkwardTimes returns the clock changes and ends of some years, found without ZoneBounds.
// 2040 and 2104 are leap years past the transitions that zone files list.
func awkwardTimes(z *time.Location) (times []time.Time) {
	for _, year := range []int{1985, 2011, 2026, 2040, 2104} {
		end := time.Date(year+1, 1, 1, 0, 0, 0, 0, time.UTC)
		for at := end.AddDate(-1, 0, 0); at.Before(end); at = at.Add(6 * time.Hour) {
			_, before := at.In(z).Zone()
			if _, after := at.Add(6 * time.Hour).In(z).Zone(); after != before {
				times = append(times, at)
			}
		}
		times = append(times, end)
	}
	return times
}

// A term is the text of a cron field together with its meaning, stated the slow way.
type term struct {
	text    string
	matches func(wall time.Time) bool
}

type generator struct{ *rand.Rand }

func pick[T any](g generator, options ...T) T { return options[g.IntN(len(options))] }

// plain makes a field of the values from lo to hi, which it reads from a time with of.
func (g generator) plain(lo, hi int, of func(time.Time) int) term {
	// Low values are favored, since clocks change in the small hours.
	value := func() int { return lo + g.IntN(pick(g, 4, hi-lo+1)) }
	a, b, step := value(), value(), 1+g.IntN(4)
	return pick(g,
		term{"*", func(time.Time) bool { return true }},
		term{fmt.Sprint("*/", step), func(t time.Time) bool { return (of(t)-lo)%step == 0 }},
		term{fmt.Sprint(a, "/", step), func(t time.Time) bool { return of(t) >= a && (of(t)-a)%step == 0 }},
		term{fmt.Sprint(a, ",", b), func(t time.Time) bool { return of(t) == a || of(t) == b }},
		term{fmt.Sprint(a, "-", b), func(t time.Time) bool {
			if a > b {
				return of(t) >= a || of(t) <= b
			}
			return of(t) >= a && of(t) <= b
		}},
	)
}

// nearestWeekday tries the dates around one, nearest first.
func nearestWeekday(t time.Time, date int) int {
	for _, shift := range []int{0, -1, 1, -2, 2} {
		if day := t.AddDate(0, 0, date+shift-t.Day()); day.Month() == t.Month() && day.Weekday()%6 != 0 {
			return day.Day()
		}
	}
	return 0
}

// days makes the day of month, month and day of week.
func (g generator) days() term {
	length := func(t time.Time) int { return t.AddDate(0, 1, -t.Day()).Day() }
	weekdayOf := func(t time.Time) int { return int(t.Weekday()) }
	n, w, k := 1+g.IntN(31), g.IntN(8), 1+g.IntN(5)
	date := pick(g, g.plain(1, 31, time.Time.Day), g.plain(1, 31, time.Time.Day),
		term{"L", func(t time.Time) bool { return t.Day() == length(t) }},
		term{fmt.Sprint("L-", k), func(t time.Time) bool { return t.Day() == length(t)-k }},
		term{"LW", func(t time.Time) bool { return t.Day() == nearestWeekday(t, length(t)) }},
		term{fmt.Sprint(n, "W"), func(t time.Time) bool { return n <= length(t) && t.Day() == nearestWeekday(t, n) }},
	)
	month := g.plain(1, 12, func(t time.Time) int { return int(t.Month()) })
	weekday := pick(g, g.plain(0, 6, weekdayOf), g.plain(0, 6, weekdayOf),
		term{fmt.Sprint(w, "L"), func(t time.Time) bool { return weekdayOf(t) == w%7 && t.Day()+7 > length(t) }},
		term{fmt.Sprint(w, "#", k), func(t time.Time) bool { return weekdayOf(t) == w%7 && (t.Day()+6)/7 == k }},
	)
	return term{date.text + " " + month.text + " " + weekday.text, func(t time.Time) bool {
		if date.text[0] == '*' || weekday.text[0] == '*' {
			return month.matches(t) && date.matches(t) && weekday.matches(t)
		}
		return month.matches(t) && (date.matches(t) || weekday.matches(t))
	}}
}

// line makes five fields, most often for every day so that clock changes are hit.
func (g generator) line() (line term, fixed bool) {
	minute, hour := g.plain(0, 59, time.Time.Minute), g.plain(0, 23, time.Time.Hour)
	daily := term{"* * *", func(time.Time) bool { return true }}
	days := pick(g, daily, daily, g.days())
	everyHour := true
	for h := range 24 {
		everyHour = everyHour && hour.matches(time.Date(2027, 1, 1, h, 0, 0, 0, time.UTC))
	}
	return term{minute.text + " " + hour.text + " " + days.text, func(t time.Time) bool {
		return minute.matches(t) && hour.matches(t) && days.matches(t)
	}}, minute.text[0] != '*' && hour.text[0] != '*' && !everyHour
}

// walk finds slots as a cron daemon would, looking at the clock once a minute. For fixed
// times, it checks each reading that the clock has newly reached or passed.
func walk(line term, fixed bool, z *time.Location, from, until time.Time) (slots []time.Time) {
	reading := func(at time.Time) time.Time {
		_, offset := at.In(z).Zone()
		return at.UTC().Add(time.Duration(offset) * time.Second)
	}
	reached := reading(from)
	for at := from.Add(time.Minute); !at.After(until); at = at.Add(time.Minute) {
		now := reading(at)
		due := !fixed && line.matches(now)
		for fixed && reached.Before(now) {
			reached = reached.Add(time.Minute)
			due = due || line.matches(reached)
		}
		if due {
			slots = append(slots, at)
		}
	}
	return slots
}

func slotsOf(r *calendar.Rule, after, until time.Time) (slots []time.Time) {
	for at := r.Next(after); !at.IsZero() && !at.After(until); at = r.Next(at) {
		slots = append(slots, at)
	}
	return slots
}

// parseUnlessImpossible returns nil for a rule that is refused because no date matches.
func parseUnlessImpossible(t *testing.T, text string, z *time.Location) *calendar.Rule {
	t.Helper()
	r, err := calendar.Parse(text, z)
	if err != nil && !strings.Contains(err.Error(), "no such date") {
		t.Fatal(err)
	}
	return r
}

func TestNextAgreesWithAWalkByMinutes(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 1))}
	for _, name := range oddZones {
		z := zone(t, name)
		for _, awkward := range slices.Repeat(awkwardTimes(z), 4) {
			line, fixed := g.line()
			r := parseUnlessImpossible(t, line.text, z)
			if r == nil {
				continue
			}
			from, until := awkward.Add(-26*time.Hour), awkward.Add(26*time.Hour)
			want := walk(line, fixed, z, from, until)
			if got := slotsOf(r, from, until); !slices.EqualFunc(got, want, time.Time.Equal) {
				t.Fatalf("%q in %s from %v:\n got %v\nwant %v", r, z, from, got, want)
			}
			// The answer must not depend on where the question is asked from.
			for range 30 {
				after := awkward.Add(time.Duration(g.Int64N(int64(8 * time.Hour))))
				if i := slices.IndexFunc(want, after.Before); i >= 0 && !r.Next(after).Equal(want[i]) {
					t.Fatalf("%q in %s after %v: got %v, want %v", r, z, after, r.Next(after), want[i])
				}
			}
		}
	}
}

func TestNextAgreesWithAWalkByDays(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(2, 2))}
	for range 500 {
		days := g.days()
		from := time.Date(pick(g, 1968, 2026, 2027, 2039, 2099), 1, 1, 0, 0, 0, 0, time.UTC)
		until := from.AddDate(2, 0, 0)
		var got, want []time.Time
		for day := from.AddDate(0, 0, 1); !day.After(until); day = day.AddDate(0, 0, 1) {
			if days.matches(day) {
				want = append(want, day)
			}
		}
		if r := parseUnlessImpossible(t, "0 0 "+days.text, time.UTC); r != nil {
			got = slotsOf(r, from, until)
		}
		if !slices.EqualFunc(got, want, time.Time.Equal) {
			t.Fatalf("%q from %v:\n got %v\nwant %v", days.text, from, got, want)
		}
	}
}

func TestCountAgreesWithRepeatedNext(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(3, 3))}
	for _, name := range oddZones {
		z := zone(t, name)
		for _, awkward := range slices.Repeat(awkwardTimes(z), 2) {
			after := awkward.Add(-time.Duration(g.Int64N(int64(20 * time.Hour))))
			until := awkward.Add(time.Duration(g.Int64N(int64(20 * time.Hour))))
			var parts []string
			for range pick(g, 1, 1, 2, 3, 5) {
				line, _ := g.line()
				parts = append(parts, pick(g,
					line.text,
					pick(g, "0,59 ", "*/20 ", "7 ")+line.text,
					"TZ="+pick(g, oddZones...)+" "+line.text,
					"every "+pick(g, "60s", "64s", "90s", "37.5s", "56.25s", "100.001s", "7m", "1h"),
					awkward.Add(pick(g, 0, 250*time.Millisecond, time.Hour)).Format(time.RFC3339Nano),
				))
			}
			r := parseUnlessImpossible(t, strings.Join(parts, ";"), z)
			if r == nil {
				continue
			}
			slots := slotsOf(r, after, until)
			check := func(after, until time.Time, want int, wantLast time.Time) {
				if n, last := r.Count(after, until); n != int64(want) || !last.Equal(wantLast) {
					t.Fatalf("%q in %s over (%v, %v]: got %d up to %v, want %d up to %v", r, z, after, until, n, last, want, wantLast)
				}
			}
			if len(slots) == 0 {
				check(after, until, 0, time.Time{})
				continue
			}
			check(after, until, len(slots), slots[len(slots)-1])
			for range 10 {
				if i, j := g.IntN(len(slots)), g.IntN(len(slots)); i < j {
					check(slots[i], slots[j], j-i, slots[j])
					check(slots[i].Add(-1), slots[j].Add(-1), j-i, slots[j-1])
				}
			}
		}
	}
}
