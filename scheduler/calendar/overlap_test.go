package calendar_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/calendar"
)

// rule makes a rule of any shape, with slots near a time.
func (g generator) rule(t *testing.T, near time.Time) *calendar.Rule {
	t.Helper()
	at := func() time.Time { return near.Add(time.Duration(g.IntN(72)-36) * time.Hour) }
	var parts []*calendar.Rule
	for range pick(g, 1, 1, 2, 3) {
		line, _ := g.line()
		text := pick(g, line.text, "TZ="+pick(g, oddZones...)+" "+line.text+"; @start", "*/5 * * * *", "manual",
			"every "+pick(g, "5m", "7m", "10m", "1h", "450.5s"), at().Format(time.RFC3339),
			"every "+pick(g, "15m", "1d", "2d")+" from "+at().Format("2006-01-02 15:04"))
		z := pick(g, zone(t, pick(g, oddZones...)), time.Local, time.FixedZone(pick(g, "", "CET"), 3600), zone(t, "Etc/GMT+5"))
		if r := parseUnlessImpossible(t, text, z); r != nil {
			parts = append(parts, r)
		}
	}
	r := calendar.Union(parts...)
	for range pick(g, 0, 1, 1, 2) {
		except, err := calendar.ParseHolidays(pick(g, nil, []string{at().Format("Jan 2")}, []string{at().Format(time.DateOnly), "1st monday"})...)
		if err != nil {
			t.Fatal(err)
		}
		r = r.Within(calendar.Window{Starts: pick(g, time.Time{}, time.Time{}, at()), Ends: pick(g, time.Time{}, time.Time{}, at().Add(1)), Except: except})
	}
	return r
}

// restored checks that a rule survives being stored, and returns the copy.
func restored(t *testing.T, r *calendar.Rule) *calendar.Rule {
	t.Helper()
	again, err := calendar.Restore(r.Stored())
	if err != nil {
		t.Fatal(err)
	}
	if again.Key() != r.Key() || again.Stored() != r.Stored() || again.String() != r.String() || again.AtStart() != r.AtStart() {
		t.Fatalf("%s came back as %s", r.Stored(), again.Stored())
	}
	return again
}

func TestRestoreGivesTheSameRule(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(11, 11))}
	near := time.Date(2027, 3, 14, 7, 0, 0, 0, time.UTC)
	after, until := near.Add(-40*time.Hour), near.Add(40*time.Hour)
	for range 300 {
		r := g.rule(t, near)
		again := restored(t, r)
		if !slices.EqualFunc(slotsOf(again, after, until), slotsOf(r, after, until), time.Time.Equal) {
			t.Fatalf("%s came back with other slots", r.Stored())
		}
		if (again.Zone() == time.Local) != (r.Zone() == time.Local) {
			t.Fatalf("%s came back in %v", r.Stored(), again.Zone())
		}
	}
}

func TestRestoreRefusesOtherText(t *testing.T) {
	for _, stored := range []string{"", "{}", "0 2 * * *", `{"text":"@daily","zone":"Mars/Olympus"}`, `{"union":[{}]}`, `{"all":[null]}`, `{"within":{}}`} {
		if r, err := calendar.Restore(stored); err == nil {
			t.Errorf("%q was read as %q", stored, r)
		}
	}
}

func TestSharedAndUnsharedAgreeWithLists(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(12, 12))}
	near := time.Date(2027, 11, 7, 6, 0, 0, 0, time.UTC)
	from, to := near.Add(-40*time.Hour), near.Add(40*time.Hour)
	check := func(r *calendar.Rule, want []time.Time) {
		t.Helper()
		if got := slotsOf(restored(t, r), from, to); !slices.EqualFunc(got, want, time.Time.Equal) {
			t.Fatalf("%s:\n got %v\nwant %v", r.Stored(), got, want)
		}
		for _, until := range []time.Time{to, near} {
			wantN, wantLast := int64(0), time.Time{}
			for _, slot := range want {
				if !slot.After(until) {
					wantN, wantLast = wantN+1, slot
				}
			}
			if n, last := r.Count(time.Time{}, until); n != wantN || !last.Equal(wantLast) {
				t.Fatalf("%s: got %d up to %v, want %d up to %v", r.Stored(), n, last, wantN, wantLast)
			}
		}
	}
	for range 150 {
		first := g.rule(t, near)
		a := first
		for range 3 {
			b := pick(g, g.rule(t, near), calendar.Union(first, g.rule(t, near)), first.Within(calendar.Window{Ends: near}))
			after, until := from.Add(time.Duration(g.IntN(20))*time.Hour), to.Add(-time.Duration(g.IntN(20))*time.Hour)
			var both, only []time.Time
			others := slotsOf(b, after, until)
			for _, slot := range slotsOf(a, after, until) {
				if _, found := slices.BinarySearchFunc(others, slot, time.Time.Compare); found {
					both = append(both, slot)
				} else {
					only = append(only, slot)
				}
			}
			shared, unshared := calendar.Shared(a, b, after, until), calendar.Unshared(a, b, after, until)
			check(shared, both)
			check(unshared, only)
			a = pick(g, shared, shared, unshared)
		}
	}
}

// A step for each slot would take these cases minutes.
func TestEditsOfMillionsOfSlots(t *testing.T) {
	const day, year = 86400, 365 * 86400
	after := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	until := after.AddDate(1, 0, 0)
	rule := func(text string) *calendar.Rule { return parseUnlessImpossible(t, text, time.UTC) }
	july4, err := calendar.ParseHolidays("jul 4")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		a, b             *calendar.Rule
		shared, unshared int64
	}{
		{rule("every 1s"), rule("every 1s").Within(calendar.Window{Except: july4}), year - day, day},
		{rule("every 10ms"), rule("every 10ms").Within(calendar.Window{Ends: after.AddDate(0, 0, 10)}), 1000*day - 1, 100*year - 1000*day + 1},
		{rule("every 1s"), rule("every 1s; 0 9 * * *"), year, 0},
		{rule("every 10ms"), rule("every 25ms"), 20 * year, 80 * year},
		{rule("every 2s"), rule("every 2s from 2026-01-01 00:00:01"), 0, year / 2},
		{rule("* * * * * *"), rule("* * * * * *").Within(calendar.Window{Except: july4}), year - day, day},
	} {
		start := time.Now()
		shared := calendar.Shared(c.a, c.b, after, until)
		again := calendar.Shared(shared, c.a, after, until)
		for r, want := range map[*calendar.Rule]int64{shared: c.shared, again: c.shared, calendar.Unshared(c.a, c.b, after, until): c.unshared} {
			if n, last := r.Count(after, until); n != want || r.Next(after).IsZero() != (want == 0) || want > 0 && !r.Next(last).IsZero() {
				t.Errorf("%s: got %d from %v to %v, want %d", r.Stored(), n, r.Next(after), last, want)
			}
		}
		t.Log(c.a, c.b, time.Since(start))
	}
}
