package calendar_test

import (
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/calendar"
)

func TestParsePast(t *testing.T) {
	berlin, _ := calendar.LoadZone("Europe/Berlin")
	now := time.Date(2027, 3, 29, 10, 0, 0, 0, berlin)
	const day = "03-28 00:00:00 to 03-28 23:59:59"
	for text, want := range map[string]string{
		"2027-03-28": day, " Yesterday ": day, "28 March 2027": day, "2027/03/28": day,
		"2027-03-28 00:00": "03-28 00:00:00", "2027-03-27T23:00:00Z": "03-28 00:00:00", "yesterday at midnight": "03-28 00:00:00",
		"now": "03-29 10:00:00", "2h": "03-29 08:00:00", "1 day AGO": "03-28 10:00:00", "9:30": "03-29 09:30:00", "noon": "03-28 12:00:00",
		"monday": "", "every 5m": "", "": "", "2027-02-30": "", "03/04/2027": "",
	} {
		const layout = "01-02 15:04:05"
		first, last, err := calendar.ParsePast(text, now, berlin)
		got := first.Format(layout)
		if err != nil {
			got = ""
		} else if !last.Equal(first) {
			got += " to " + last.Format(layout)
		}
		if got != want {
			t.Errorf("%q is %q (%v), want %q", text, got, err, want)
		}
	}
}
