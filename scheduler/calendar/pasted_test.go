package calendar_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/calendar"
)

func TestPastedSchedules(t *testing.T) {
	for _, row := range rows(t, "pasted.tsv") {
		text, want := row[0], row[3]
		r, err := calendar.Parse(text, zone(t, row[1]))
		words, refused := strings.CutPrefix(want, "error ")
		switch {
		case refused != (err != nil):
			t.Errorf("%q: got error %v, want %s", text, err, want)
		case refused:
			_, message, _ := strings.Cut(err.Error(), `": `) // what follows the quoted schedule
			if slices.ContainsFunc(strings.Fields(words), func(word string) bool { return !strings.Contains(message, word) }) {
				t.Errorf("got error %v, want one with %s", err, words)
			}
		default:
			if got := nextThree(r, instant(t, row[2])); got != want {
				t.Errorf("%s\n got %s\nwant %s", text, got, want)
			}
		}
	}
}

func TestOtherSpellingsGiveTheSameRule(t *testing.T) {
	for text, want := range map[string]string{
		"Mon..Fri 05:00":                       "0 5 * * 1-5",
		"Sat,Thu..Fri *-*-* 5:0:30":            "30 0 5 * * 4-6",
		"Mon..Fri 9..17/2:00":                  "0 9-17/2 * * 1-5",
		"Wed, 6,18:00":                         "0 6,18 * * 3",
		"Mon 09:00,30":                         "0,30 9 * * 1",
		"Mon 09:00,17:00":                      "0 9,17 * * 1",
		"*-1/2-1,15":                           "0 0 1,15 1/2 *",
		"2028..2029-02-05 *:15":                "0 15 * 5 2 * 2028-2029",
		"*-02~03":                              "0 0 L-2 2 *",
		"*-*~7/3,10..11":                       "0 0 L,L-3,L-6,L-9,L-10 * *",
		"minutely":                             "* * * * *",
		"semiannually":                         "0 0 1 1,7 *",
		"OnCalendar=weekly":                    "0 0 * * MON",
		"OnCalendar=05:40 UTC":                 "TZ=UTC 40 5 * * *",
		"OnCalendar=10-15":                     "oct 15",
		"cron(15 10 ? * 6L 2027)":              "0 15 10 * * 5L 2027",
		"CRON(0 12 ? * 1,3#2 *) Asia/Tokyo":    "TZ=Asia/Tokyo 0 12 * * 0,2#2",
		"cron(0 12 ? * L *)":                   "saturday at noon",
		"rate(7 days)":                         "every 168h",
		"at(2027-11-20T13:00:00)":              "2027-11-20 13:00",
		"0 15 10 ? * 1-7":                      "15 10 * * *",
		"0 15 10 ? * 0-4":                      "15 10 * * 0-4",
		"0 15 10 * * 2":                        "tuesday at 10:15",
		"0 0 L-0W * *":                         "last weekday",
		"daily at 09:00 (Asia/Tokyo)":          "TZ=Asia/Tokyo 0 9 * * *",
		"every 5m UTC":                         "every 5m",
		"every 1w on friday at 5pm":            "0 17 * * 5",
		"hourly from 9am to 5pm":               "0 9-17 * * *",
		"every 5m from 9:00 to 17:59 weekdays": "*/5 9-17 * * 1-5",
		"every 6h from 00:30 to 23:59":         "30 */6 * * *",
		"every 2 hours from 22:00 to 02:00":    "0 22,0,2 * * *",
		"Mon. - Fri. at 9":                     "0 9 * * 1-5",
		"1st..7th of jan..mar":                 "0 0 1-7 1-3 *",
	} {
		r, err := calendar.Parse(text, zone(t, "Europe/Berlin"))
		if err != nil {
			t.Error(err)
		} else if r.Key() != rule(t, want, "Europe/Berlin").Key() {
			t.Errorf("%q is %q, want %s", text, r.Describe(), want)
		}
	}
}

func TestOtherSpellingsAreNeverGuessedAt(t *testing.T) {
	for text, want := range map[string]string{
		"Mon 09:00,15":                 "two ways",
		"2027-06-01 09:00:00,30":       "two ways",
		"mon 1,3-7":                    "more than one way",
		"12-10-15 01:02":               "year field",
		"Mnd *-*-* 09:00":              "day of week field",
		"*-02-30":                      "no such date",
		"*:*:0.5":                      "second field",
		"OnCalendar=soon":              "not a calendar event",
		"OnBootSec=5min":               `"@start"`,
		"cron(0 12 * * *)":             "six fields",
		"cron(0 12 ? * 0 *)":           "1 (SUN) to 7 (SAT)",
		"0 15 10 ? * MON-5":            "MON-THU",
		"0 15 10 ? * L":                `"0 15 10 ? * SAT"`,
		"0 /15 * * * ?":                `"*/15"`,
		"H 4 1 * 1":                    "a number in its place",
		"45 H * * *":                   "a number in its place",
		"H H(0-7) * * 1-5":             `"0 0 * * 1-5" with jitter = "8h"`,
		"R5/2027-02-01T08:00:00Z/PT1H": "ends",
		"R/2027-02-01T08:00:00Z/P1M":   "vary in length",
		"Mon..Fri 9:00..17:00":         "every hour from 9:00 to 17:00",
		"*-*-01 09:00..17:30":          "OnCalendar=",
		"daily at 9 EST":               "name the zone",
		"daily at 9 Europe/Olso":       `did you mean "Europe/Oslo"`,
		"TZ=UTC @daily Europe/Oslo":    "both UTC and Europe/Oslo",
		"every 7m in Asia/Tokyo":       "whatever the zone",
		"2027-06-01 09:00Z Asia/Tokyo": "not a time of day",
		"2027-06-01 09:00-17:00":       "no such offset",
		"2027-06-01-05":                "end of a range",
	} {
		if _, err := calendar.Parse(text, time.UTC); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q): got error %v, want one with %s", text, err, want)
		}
	}
}

func TestRangesInHolidays(t *testing.T) {
	key := func(text string) string {
		return rule(t, "@daily", "UTC").Within(calendar.Window{Except: holidays(t, text)}).Key()
	}
	for text, want := range map[string]string{"mon..wed": "mon, tue and wed", "dec 24..26": "dec 24, 25 and 26", "1st .. 3rd": "1st, 2nd and 3rd"} {
		if key(text) != key(want) {
			t.Errorf("%q is not %q", text, want)
		}
	}
}

// A mark is put before, after and between the words of each text. Only the point after a
// name and the marks of lists and ranges can mean something there.
func TestNoMarkIsPassedOver(t *testing.T) {
	readers := map[string]func(string) error{
		"schedule": func(text string) error { _, err := calendar.Parse(text, time.UTC); return err },
		"holiday":  func(text string) error { _, err := calendar.ParseHolidays(text); return err },
		"moment":   func(text string) error { _, err := calendar.ParseMoment(text, time.Unix(0, 0), time.UTC); return err },
	}
	marks := slices.Concat(strings.Split("!\"#$%'()+./:<=>[\\]^_`{|}~…·", ""), []string{"...", ",,", "--"})
	for _, text := range []string{
		"mon wed fri at 9", "last friday of june", "dec 24 to jan 2", "2027-08-01 to 2027-08-14", "every 2 weeks from 2027-06-05 20:00",
		"every 5 minutes", "1 June 2027 09:00", "tomorrow at 9am", "in 90s", "Mon *-*-* 08:00 UTC", "TZ=UTC 0 9 * * 1", "rate(5 minutes)",
	} {
		words := strings.Fields(text)
		for i := range len(words) + 1 {
			for _, mark := range marks {
				marked := strings.Join(slices.Insert(slices.Clone(words), i, mark), " ")
				for name, read := range readers {
					if read(marked) == nil {
						t.Errorf("%q was read as a %s", marked, name)
					}
				}
			}
		}
	}
	for _, text := range []string{"mon.fri", "daily at 9.", "every 5m,", "in 5m,", `TZ="UTC @daily`} {
		if readers["moment"](text) == nil {
			t.Errorf("%q was read", text)
		}
	}
}
