package calendar_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/calendar"
)

// sameSlots compares two rules over two months, and closely around each time in near.
func sameSlots(a, b *calendar.Rule, near []time.Time) bool {
	both := calendar.Union(a, b)
	agree := func(after, until time.Time) bool {
		inA, _ := a.Count(after, until)
		inB, _ := b.Count(after, until)
		inEither, _ := both.Count(after, until)
		return inA == inEither && inB == inEither
	}
	for _, at := range near {
		if !a.Next(at).Equal(b.Next(at)) || !agree(at.Add(-26*time.Hour), at.Add(26*time.Hour)) {
			return false
		}
	}
	start := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	return a.AtStart() == b.AtStart() && agree(start, start.AddDate(0, 2, 0))
}

// schedule makes one part of a union, in any form.
func (g generator) schedule() string {
	line, _ := g.line()
	clock := func() string { return fmt.Sprintf("%02d:%02d", g.IntN(pick(g, 4, 24)), pick(g, 0, 0, 30, g.IntN(60))) }
	beat := pick(g, "20s", "1m", "7m", "15m", "20m", "1h", "90m", "2h", "5h", "6h")
	hours := pick(g, "*", "0-23", "1-3", "0/2", "*/2", "*/24", "1-23/2", "1-19/3", "2", "0,1,2,5,6,7,9")
	days := pick(g, "* * *", "* * *", "* * 1-5", "1,LW * *", "1-7,LW,L 6 *", "L-2W,1W * *", "* 3,10 0L,1#1", "1-31 * 1", g.days().text)
	return pick(g,
		line.text,
		pick(g, "0 ", "0 ", "*/20 ", "7 ")+pick(g, "0 ", "30 ", "* ", "*/60 ", "*/20 ", "0/20 ", "0-59 ")+hours+" "+days,
		fmt.Sprintf("%s every %s from %s to %s", pick(g, "", "", "sundays"), beat, clock(), clock()),
		fmt.Sprintf("%s at %s and %s", pick(g, "daily", "sundays", "june 1 and dec 25"), clock(), clock()),
		fmt.Sprintf("%s %s %s", pick(g, "", "Sun", "Fri..Sun"), pick(g, "*-*-*", "*-*-1..7", "*-3,10~1..7"), pick(g, clock(), "*:0/15", "1..3:30")),
		"every "+pick(g, beat, "24h", "1.5s"),
		"every "+pick(g, beat, "1d", "2w")+" from "+pick(g, "2027-03-28 ", "2027-10-31 ")+clock(),
		pick(g, "@start", "manual", "2027-10-31 "+clock()),
	)
}

func TestADescriptionIsItsRuleOrNoSchedule(t *testing.T) {
	g, readBack := generator{rand.New(rand.NewPCG(21, 21))}, 0
	for _, name := range []string{"Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"} {
		z := zone(t, name)
		var near []time.Time
		for at := time.Date(2027, 1, 1, 0, 0, 0, 0, z); !at.IsZero() && at.Year() == 2027; _, at = at.ZoneBounds() {
			near = append(near, at)
		}
		for range 600 {
			var parts []string
			for range pick(g, 1, 1, 1, 2) {
				parts = append(parts, g.schedule()+pick(g, "", "", "", " Europe/Berlin"))
			}
			r, err := calendar.Parse(strings.Join(parts, "; "), z)
			if err != nil {
				continue
			}
			if g.IntN(10) == 0 {
				r = r.Within(pick(g, calendar.Window{Starts: near[0].AddDate(0, 1, 0)}, calendar.Window{Ends: near[0]}, calendar.Window{Except: holidays(t, "sundays")}))
			}
			again, err := calendar.Parse(r.Describe(), z)
			if err != nil {
				continue
			}
			readBack++
			if !sameSlots(r, again, near) {
				t.Fatalf("%q in %s is described as %q, which has other slots", r, name, r.Describe())
			}
		}
	}
	if readBack < 800 {
		t.Errorf("only %d descriptions were schedules", readBack)
	}
}

// A mistake is a schedule that is refused, and what it means in each reading that its error
// offers. The meanings are in plain cron where they can be.
type mistake struct {
	text     string
	meanings []string
}

func (g generator) mistake() mistake {
	minute, hour, date := g.IntN(60), g.IntN(24), 1+g.IntN(28)
	first := 1 + g.IntN(6)
	last, nth, long := min(first+1+g.IntN(3), 7), 1+g.IntN(4), 61+g.IntN(100)
	clock, name := fmt.Sprint(minute, " ", hour), time.Weekday(first).String()
	// Days of the week by number, as written and as cron writes them if 1 is Sunday.
	form := pick(g, "%[1]d", "%d-%d", "%d,%d", "%[1]dL", "%[1]d#2", "%d-%d/2")
	written, fromSunday := fmt.Sprintf(form, first, last), fmt.Sprintf(form, first-1, last-1)
	bothWays := []string{clock + " * * " + fromSunday, clock + " * * " + written}
	f := fmt.Sprintf
	means := func(text string, meanings ...string) mistake { return mistake{text, meanings} }
	return pick(g,
		means(f("0 %s ? * %s", clock, written), bothWays...),
		means(f("0 %s ? * %s *", clock, written), bothWays...),
		means(f("%s ? * %s *", clock, written), bothWays...),
		means(f("%s %d * ? 2027", clock, date), f("0 %s %d * * 2027", clock, date)),
		means(f("%s * * %s %s", clock, written, pick(g, "/bin/backup", "root run it", "# nightly")), bothWays[1]),
		means(f("5 %s * * %s /bin/backup --all", clock, name), f("5 %s * * %d", clock, first)),
		means(f("%s */%d,%d-%d * %d", clock, long, 7*nth-6, 7*nth, first), f("%s * * %d#%d", clock, first, nth)),
		means(f("*/%d * * * *", long), f("every %d minutes", long)),
		means(f("0 0/%d * * *", long), f("every %d hours", long)),
		means(f("*:0/%d", long), f("every %d minutes", long)),
		means(f("*/%d %d * * *", long, hour)),
		means(f("%d */%d * * %d", minute, long, first)),
		means(f("H %d * * %s", hour, written), f("0 %d * * %s", hour, written)),
		means(f("H/15 %d * * *", hour), f("*/15 %d * * *", hour)),
		means(f("cron('%s * * %s')", clock, written), bothWays[1]),
		means(f(`schedule: "%s * * %s"`, clock, written), bothWays[1]),
		means(f("R/2027-02-01T08:00:00Z/PT%dH%dM", date, minute), f("every %dm from 2027-02-01 08:00Z", 60*date+minute)),
		means(f("OnUnitActiveSec=%dd", date), f("every %dh", 24*date)),
		means(f("%d minutes", long), f("every %dm", long)),
		means(f("every %d.5d from 2027-01-%02d", nth, date), f("every %dh from 2027-01-%02d", 24*nth+12, date)),
		means(f("every %d months", nth+1+nth/4), f("0 0 1 1-12/%d *", nth+1+nth/4)),
		means(f("last business day at %d:%02d", hour, minute), clock+" LW * *"),
		means(f("every 2nd %s at %d:%02d", name, hour, minute), f("%s * * %d#2", clock, first)),
		means(f("%d:%02d", hour, minute), clock+" * * *"),
		means(f("%02d-%02d %d:%02d", nth, date, hour, minute), f("%s %d %d *", clock, date, nth)),
		means(f("%s 09:00,%02d", name, hour), f("0,%d 9 * * %d", hour, first), f("0 9,%d * * %d", hour, first)),
	)
}

// suggestion matches a line that an error says to write, as opposed to an example.
var suggestion = regexp.MustCompile(`(?:write|, or) "([^"]*)"`)

func TestASuggestedLineMeansWhatWasWritten(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(22, 22))}
	for range 1500 {
		m := g.mistake()
		around := pick(g, "%s", "%s", "TZ=Asia/Tokyo %s", "%s Asia/Tokyo", "@start; %s; 2027-01-05 09:00")
		text := fmt.Sprintf(around, m.text)
		_, err := calendar.Parse(text, zone(t, "Europe/Berlin"))
		if err == nil {
			t.Fatalf("%q was read", text)
		}
		lines := suggestion.FindAllStringSubmatch(err.Error(), -1)
		if len(lines) != len(m.meanings) {
			t.Fatalf("%v: want %d lines to write", err, len(m.meanings))
		}
		for i, meaning := range m.meanings {
			meaning = fmt.Sprintf(strings.Replace(around, "%s Asia/Tokyo", "TZ=Asia/Tokyo %s", 1), meaning)
			if rule(t, lines[i][1], "Europe/Berlin").Key() != rule(t, meaning, "Europe/Berlin").Key() {
				t.Fatalf("%v: %q does not mean %q", err, lines[i][1], meaning)
			}
		}
	}
}
