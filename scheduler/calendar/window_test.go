package calendar_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/calendar"
)

func holidays(t *testing.T, texts ...string) *calendar.Holidays {
	t.Helper()
	h, err := calendar.ParseHolidays(texts...)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func TestIntervalsWithAFirstTime(t *testing.T) {
	for text, want := range map[string]string{
		"every 2 weeks from 2027-03-20 20:00":     "2027-03-20T20:00:00+01:00 2027-04-03T20:00:00+02:00 2027-04-17T20:00:00+02:00",
		"every 2w from 2027-03-20T19:00:00Z":      "2027-03-20T20:00:00+01:00 2027-04-03T20:00:00+02:00 2027-04-17T20:00:00+02:00",
		"every 2d from 2027-03-28 02:30":          "2027-03-28T03:00:00+02:00 2027-03-30T02:30:00+02:00 2027-04-01T02:30:00+02:00",
		"every day from 2027-10-30 02:30":         "2027-10-30T02:30:00+02:00 2027-10-31T02:30:00+02:00 2027-11-01T02:30:00+01:00",
		"every 48h from 2027-03-27 20:00":         "2027-03-27T20:00:00+01:00 2027-03-29T21:00:00+02:00 2027-03-31T21:00:00+02:00",
		"every 90m from 1969-12-31 23:10":         "2027-01-01T02:10:00+01:00 2027-01-01T03:40:00+01:00 2027-01-01T05:10:00+01:00",
		"every 3d from 2027-03-26 9am Asia/Tokyo": "2027-03-26T01:00:00+01:00 2027-03-29T02:00:00+02:00 2027-04-01T02:00:00+02:00",
	} {
		if got := nextThree(rule(t, text, "Europe/Berlin"), instant(t, "2027-01-01T00:00:00Z")); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

// The expected slots are those of the bare rules, filtered by their dates.
func TestWindowsAgreeWithAFilter(t *testing.T) {
	texts := []string{
		"0 * * * *", "30 2,23 * * *", "every 7h", "every 6h from 2027-03-03 01:00", "every 4h from 2027-03-10 03:00",
		"every 150m from 2027-03-20 00:00:00.5", "every 2d from 2027-03-02 02:30", "2027-03-28 12:00", "sundays at 9",
	}
	except := holidays(t, "sundays", "mar 30 to apr 2", "2027-03-17", "2027-03-09..2027-03-11", "2027-03-10", "last friday")
	isHoliday := func(at time.Time) bool {
		return at.Weekday() == time.Sunday || slices.Contains(strings.Fields("03-30 03-31 04-01 04-02 03-17 03-09 03-10 03-11 03-26 04-30"), at.Format("01-02"))
	}
	random, start := rand.New(rand.NewPCG(1, 2)), instant(t, "2027-03-01T12:00:00Z")
	hour := func(lo, hi int) time.Time { return start.Add(time.Duration(lo+random.IntN(hi-lo)) * time.Hour) }
	for range 200 {
		name := []string{"Europe/Berlin", "America/Santiago", "America/Havana"}[random.IntN(3)]
		after, until := hour(0, 300), hour(600, 1200)
		var parts []*calendar.Rule
		var want []time.Time
		for range 1 + random.IntN(4) {
			r := rule(t, texts[random.IntN(len(texts))], name)
			slots := slotsOf(r, after, until)
			if w := (calendar.Window{Starts: hour(0, 500), Ends: hour(500, 1400), Except: except}); random.IntN(3) > 0 {
				r = r.Within(w)
				slots = slices.DeleteFunc(slots, func(at time.Time) bool { return at.Before(w.Starts) || !at.Before(w.Ends) || isHoliday(at) })
			}
			parts, want = append(parts, r), append(want, slots...)
		}
		slices.SortFunc(want, time.Time.Compare)
		want = slices.CompactFunc(want, time.Time.Equal)
		r := calendar.Union(parts...)
		if got := slotsOf(r, after, until); !slices.EqualFunc(got, want, time.Time.Equal) {
			t.Fatalf("%s in %s:\n got %v\nwant %v", r.Describe(), name, got, want)
		}
		if n, last := r.Count(after, until); n != int64(len(want)) || n > 0 && !last.Equal(want[n-1]) {
			t.Fatalf("%s in %s: counted %d up to %v, want %d", r.Describe(), name, n, last, len(want))
		}
	}
}

func TestWindowsOverLongSpans(t *testing.T) {
	after := instant(t, "2027-01-01T00:00:00Z").Add(-time.Nanosecond)
	r := rule(t, "every 10ms from 2020-01-01", "UTC").Within(calendar.Window{Except: holidays(t, "dec 24 to jan 2")})
	if n, _ := r.Count(after, after.AddDate(4, 0, 0)); n != (1461-40)*8_640_000 {
		t.Errorf("counted %d slots", n)
	}
	for _, text := range []string{"weekends at 9", "every 50w from 2027-01-02"} {
		r := rule(t, text, "UTC").Within(calendar.Window{Except: holidays(t, "saturday", "sunday")})
		if next, notes := r.Next(after), r.Notes(after); !next.IsZero() || len(notes) != 1 || !strings.Contains(notes[0], "no further slot") {
			t.Errorf("%q is due at %v, with notes %q", text, next, notes)
		}
	}
}

func TestNoteOnHolidaysInAnotherZone(t *testing.T) {
	r := rule(t, "0 8 * * * Asia/Tokyo", "UTC").Within(calendar.Window{Except: holidays(t, "dec 25")})
	if notes := r.Notes(instant(t, "2027-01-01T00:00:00Z")); len(notes) != 1 || !strings.Contains(notes[0], "those of UTC, not of Asia/Tokyo") {
		t.Errorf("got notes %q", notes)
	}
}

func TestKeyFollowsTheWindow(t *testing.T) {
	r, at := rule(t, "@daily", "UTC"), instant(t, "2027-06-01T00:00:00Z")
	key := func(texts ...string) string { return r.Within(calendar.Window{Except: holidays(t, texts...)}).Key() }
	if key() != r.Key() || key("dec 25", "2027-03-26", "2027-03-27") != key("26 March 2027 to 2027-03-27", "25th of December") {
		t.Error("spelling changed the key")
	}
	keys := []string{r.Key(), key("dec 25"), key("2027-12-25"), r.Within(calendar.Window{Starts: at}).Key(), r.Within(calendar.Window{Ends: at}).Key()}
	if slices.Sort(keys); len(slices.Compact(keys)) != 5 {
		t.Error("different windows share a key")
	}
}

func TestHolidaysAreWholeDays(t *testing.T) {
	for text, want := range map[string]string{
		"": "missing", "christmas": `"dec 25"`, "dec 25 at 9": "whole days", "2027-03-26 09:00": "whole days", "weekly": "whole days",
		"2027-03-26 to 2027-03-01": "backward", "feb 30": "no day", "12/25": "name the month", "mon-sun": "no day of the year",
	} {
		if _, err := calendar.ParseHolidays(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseHolidays(%q): got error %v, want one with %s", text, err, want)
		}
	}
}
