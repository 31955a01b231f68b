package simulate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/logging"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// scenario begins on a Monday, six days before Berlin's clocks go forward.
func scenario(t *testing.T, jobs string, length time.Duration) *Scenario {
	t.Helper()
	file, err := config.Parse("schedules.toml", []byte("timezone = 'Europe/Berlin'\n[jobs]\n"+jobs), nil)
	if err != nil {
		t.Fatal(err)
	}
	from := time.Date(2027, time.March, 22, 0, 0, 0, 0, file.Zone)
	return &Scenario{File: file, From: from, To: from.Add(length)}
}

func timeline(t *testing.T, s *Scenario, style Style) string {
	t.Helper()
	report := NewReport(s, s.File.Jobs, style)
	if err := s.Simulation(report.Add).Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	return report.Timeline()
}

func TestTimelineFitsAnyWidthAndSpan(t *testing.T) {
	jobs := `"毎日の報告をまとめて送る仕事の長い名前" = { schedule = "@monthly" }` + "\n" + strings.Repeat("x", 60) + ` = { schedule = "@start" }`
	for length := time.Millisecond; length < 100*365*day; length *= 3 {
		for _, width := range []int{40, 63, 80, 200} {
			s := scenario(t, jobs, length)
			s.From = s.From.Add(length / 7)
			s.Down = []scheduler.Downtime{{From: s.From.Add(length / 3), To: s.To.Add(day)}}
			lines := strings.Split(timeline(t, s, Style{Width: width}), "\n")
			for _, line := range lines {
				if logging.Width(line) > width {
					t.Fatalf("%v in %d columns: too wide: %s", length, width, line)
				}
			}
			if ruler := logging.Width(lines[1]); logging.Width(lines[3]) != ruler || logging.Width(lines[4]) != ruler {
				t.Fatalf("%v in %d columns: out of line:\n%s", length, width, strings.Join(lines, "\n"))
			}
		}
	}
}

func TestColumnsKeepToTheWallClock(t *testing.T) {
	got := timeline(t, scenario(t, `a = { schedule = "0 0 * * MON" }`, 5*week), Style{Width: 45})
	if want := "a  ·······●······●······●······●······●\n"; !strings.Contains(got, want) {
		t.Errorf("got\n%swant a row\n%s", got, want)
	}
}

func TestManyJobsShareARowAndTheWorstKeepTheirs(t *testing.T) {
	var jobs strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&jobs, "job-%d = { schedule = '@daily' }\n", i)
	}
	s := scenario(t, jobs.String(), 2*day)
	s.Fail = map[string]bool{"job-700": true}
	got := timeline(t, s, Style{Width: 80})
	if !regexp.MustCompile(`(?s)┬\njob-700 +·+✗·+✗\njob-0 .*\n980 others +·+●·+●\n\n● 1,998 ok   ✗ 2 failed\n`).MatchString(got) || strings.Count(got, "\n") > maxRows {
		t.Errorf("got\n%s", got)
	}
}

func TestColorOnlyAddsToGlyphs(t *testing.T) {
	s := scenario(t, `a = { schedule = "@daily" }`, week)
	plain, colored := timeline(t, s, Style{Width: 80}), timeline(t, s, Style{Width: 80, Color: true})
	if stripped := regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(colored, ""); stripped != plain || colored == plain {
		t.Errorf("plain:\n%s\ncolored:\n%s", plain, colored)
	}
	var glyphs []string
	for _, status := range journal.Statuses() {
		entry := legend[markOf(status)]
		if entry.name != string(status) || slices.Contains(glyphs, entry.glyph) {
			t.Errorf("%s has no mark of its own", status)
		}
		glyphs = append(glyphs, entry.glyph)
	}
}

func TestBarShowsOnlyWhenSlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		s := scenario(t, "", 4*day)
		bar := NewBar(&out, s, 32)
		bar.Move(s.From)
		bar.Clear()
		time.Sleep(barDelay)
		bar.Move(s.From.Add(day))
		bar.Move(s.From.Add(2 * day))
		bar.Clear()
		if got, want := out.String(), "\r██░░░░░░  25%  2027-03-23 00:00\r\x1b[K"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
