package calendar_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/calendar"
)

var phrases = map[string]string{
	"every monday and thursday at 8:30am":   "30 8 * * 1,4",
	"Mon-Fri at 9":                          "0 9 * * 1-5",
	"Monday through Friday, 9:00 a.m.":      "0 9 * * 1-5",
	"tues, thurs, and sat at 9 o'clock":     "0 9 * * 2,4,6",
	"mon wed fri 18:00":                     "0 18 * * 1,3,5",
	"weekends at noon":                      "0 12 * * 0,6",
	"at 9am daily":                          "0 9 * * *",
	"9pm every day":                         "0 21 * * *",
	"at 9 and at 17 on weekdays":            "0 9,17 * * 1-5",
	"daily at 9, 9:30, 17 and 17:30":        "0,30 9,17 * * *",
	"daily at 9:15 and 17:45:30":            "15 9 * * *; 30 45 17 * * *",
	"every 15 minutes on weekdays":          "*/15 * * * 1-5",
	"sundays, every 2h":                     "0 */2 * * 0",
	"every second on sundays":               "* * * * * 0",
	"first monday of june":                  "0 0 * 6 1#1",
	"1st and 3rd monday":                    "0 0 * * 1#1,1#3",
	"every second thursday of the month":    "0 0 * * 4#2",
	"every last friday":                     "0 0 * * 5L",
	"1st and 15th at 6:00":                  "0 6 1,15 * *",
	"on the 1st and last day of each month": "0 0 1,L * *",
	"first weekday of the month":            "0 0 1W * *",
	"last weekday in dec":                   "0 0 LW 12 *",
	"every month on day 5":                  "0 0 5 * *",
	"Dec. 24-26":                            "0 0 24-26 12 *",
	"june 1 and dec 25 at 9":                "0 9 1 6 *; 0 9 25 12 *",
	"1 june and 25 december":                "0 0 1 6 *; 0 0 25 12 *",
	"1st of jan, apr, jul and oct":          "0 0 1 1,4,7,10 *",
	"every year on february 29th":           "0 0 29 2 *",
	"daily in nov to feb at midnight":       "0 0 * 11-2 *",
	"every week on friday at 5pm":           "0 17 * * 5",
	"TZ=Asia/Tokyo saturday":                "TZ=Asia/Tokyo 0 0 * * 6",
	"every hour on the hour":                "@hourly",
	"every 1 day at 9":                      "0 9 * * *",
	"hourly":                                "@hourly",
	"every hour at :15":                     "15 * * * *",
	"weekly":                                "@weekly",
	"annually":                              "@yearly",
	"1 june 2027 at noon":                   "2027-06-01 12:00",
	"every other week from 2027-06-05":      "every 14d starting on 5 June 2027",
}

func TestPhrasesAreCronInOtherWords(t *testing.T) {
	for text, want := range phrases {
		r, err := calendar.Parse(text, zone(t, "Europe/Berlin"))
		if err != nil {
			t.Error(err)
		} else if r.Key() != rule(t, want, "Europe/Berlin").Key() {
			t.Errorf("%q is %q, want %s", text, r.Describe(), want)
		}
	}
}

func TestPhrasesAreNeverGuessedAt(t *testing.T) {
	for text, want := range map[string]string{
		"every 2nd thursday":                 `"2nd thursday of the month"`,
		"every second thursday at 9":         "every 2 weeks from",
		"every other monday":                 "every 2 weeks from",
		"every 2 weeks on monday":            "first time",
		"every 3 months on the 1st":          "vary in length",
		"friday the 13th":                    `"13th" starts a second set`,
		"15th and monday":                    `"monday" starts a second set`,
		"1st monday and friday":              "repeat the number",
		"6th monday":                         `"6th" cannot go before`,
		"monday at 9 and friday at 10":       `";"`,
		"daily at 8 and 9pm":                 `"8am" or "8pm"`,
		"daily at 9.30":                      `"9.30" is not a time`,
		"daily at":                           "ends too soon",
		"at 9":                               "which days",
		"09:00":                              "which days",
		"weekly at 9":                        "which day",
		"monthly on monday":                  "do not come once",
		"monday 9":                           "a day or an hour",
		"every 1M on weekdays":               "minutes or months",
		"daily 9":                            "a day or an hour",
		"june":                               `"june 1"`,
		"june 1 and monday":                  "needs a month",
		"april 30 and 31":                    `April has no day "31"`,
		"03/04 at 9:00":                      "name the month",
		"saturdy at 9":                       `did you mean "saturday"`,
		"every mondy":                        `did you mean "monday"`,
		"monday at 9 sharp":                  `unknown word "sharp"`,
		"every 7 minutes on weekdays":        "does not divide",
		"every 1h30m on weekdays":            "does not divide",
		"hourly at 15":                       `"hourly at :15"`,
		"weekdays every hour from 9 to 17":   "from 09:00 to 17:00",
		"every 5 minutes from 9 to 17":       "whole times",
		"every 5 minutes from 9:00 to 5:00":  `"5:00pm"`,
		"every 5 minutes from 9:00":          "not a date",
		"fridays hourly from 22:00 to 02:00": "after midnight",
		"daily from 09:00 to 17:00":          "needs a beat",
		"hourly at :15 from 09:00 to 17:00":  "span starts",
		"every 24h at 9:00":                  `"daily at 9:00"`,
		"every 1.5d from 2027-06-05":         `"every 36h from 2027-06-05"`,
		"every month from 2027-06-05":        "vary in length",
		"every 2d from 2027-06-05 9:00:00.5": "whole second",
	} {
		if _, err := calendar.Parse(text, time.UTC); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q): got error %v, want one with %s", text, err, want)
		}
	}
}

// readsBack checks that a description which is itself a schedule has the rule's slots.
func readsBack(t *testing.T, r *calendar.Rule, after time.Time) (parsed bool) {
	t.Helper()
	again, err := calendar.Parse(r.Describe(), r.Zone())
	if err != nil {
		return false
	}
	// Offsets were not whole quarters of an hour before 1980.
	for n := 0; n < 40 && after.Year() >= 1980 && after.Year() < 9999; n++ {
		want := r.Next(after)
		if got := again.Next(after); !got.Equal(want) {
			t.Fatalf("%q is due at %v, but its description %q at %v", r, want, r.Describe(), got)
		}
		after = want
	}
	return true
}

func TestDescribe(t *testing.T) {
	for text, want := range map[string]string{
		"0 12 * * THU#2":                "2nd Thursday at 12:00",
		"15 9 * * 1-5; 45 17 * * 1-5":   "weekdays at 09:15 and 17:45",
		"*/5 9-17 * * MON-FRI":          "weekdays, every 5 minutes from 09:00 to 17:55",
		"*/45 * * * *":                  "hourly at minutes 0 and 45",
		"0 */24 * * *":                  "every 24 hours, at 00:00",
		"30 */6 * * *":                  "every 6 hours from 00:30 to 18:30",
		"0 0 13 * FRI":                  "13th of the month and also Fridays at 00:00",
		"0 0 */2 * MON":                 "Mondays that fall on the odd days of the month at 00:00",
		"0 23 L-2,15W 1,7 *":            "weekday nearest the 15th and 3rd-last day of January and July at 23:00",
		"30 0 12 1 6 ? 2027":            "June 1 in 2027 at 12:00:30",
		"TZ=Asia/Tokyo @daily; @start":  "daily at 00:00 (Asia/Tokyo); when the daemon starts",
		"every 1h30m":                   "every 90 minutes",
		"every 14d from 2027-06-05 8pm": "every 2 weeks from 2027-06-05 20:00",
		"2027-10-31T01:30:00Z":          "once, on Sunday 2027-10-31 02:30+01:00",
		"every 15m from 9:00 to 17:00":  "every 15 minutes from 09:00 to 17:00",
		"0/15 8-17 * * *":               "every 15 minutes from 08:00 to 17:45, as fixed times",
		"0 9 1,LW * *":                  "1st day and last weekday of the month at 09:00",
		"manual":                        "only when triggered",
	} {
		if got := rule(t, text, "Europe/Berlin").Describe(); got != want {
			t.Errorf("%q\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestDescriptionsReadBack(t *testing.T) {
	after, parsed := instant(t, "2027-03-27T00:00:00Z"), 0
	for _, name := range []string{"Europe/Berlin", "Asia/Kathmandu"} {
		for _, clock := range []string{"0 30 2", "0 0,30 9,17", "0 */20 *", "*/10 * *", "0 15 *", "0 0 */6", "0 */5 9-17"} {
			for _, date := range []string{"*", "1,15", "1-7", "L", "1,L", "LW", "L-2", "15W", "*/2"} {
				for _, month := range []string{"*", "6", "3-8,12"} {
					for _, weekday := range []string{"*", "1-5", "0,6", "2-5", "1,4#2", "5L,1#1", "1#1,5"} {
						if readsBack(t, rule(t, strings.Join([]string{clock, date, month, weekday}, " "), name), after) {
							parsed++
						}
					}
				}
			}
		}
	}
	if parsed < 300 {
		t.Errorf("only %d descriptions were schedules", parsed)
	}
}

func TestNotes(t *testing.T) {
	for text, want := range map[string][]string{
		"0 9 * * 1-5; */15 * * * *; 0 9-17/5 * * *; every 7m": nil,
		"0 0 13 * FRI":      {"are ORed"},
		"*/45 * * * *":      {`"*/45" starts again with each hour, so the gaps are uneven; "every 45m"`},
		"0 0 */2 * *":       {"every 2 days from"},
		"2026-06-01 09:00":  {"2026-06-01 09:00 is in the past"},
		"0 0 0 1 1 * 2026":  {"in the past"},
		"2027-03-28 02:30":  {"due at 2027-03-28 03:00"},
		"30 2 * * *":        {"on 2027-03-28 the clocks skip 02:30, so it is due at 03:00", "on 2027-10-31 the clocks repeat 02:30, so it is due the first time only"},
		"*/30 2 * * *":      {"left out", "both times"},
		"30 2 * * MON":      nil,
		"*/45 9-17 * * *":   {"the gaps are uneven"},
		"0 9 31 * *":        {"lacks the date"},
		"weekly":            {`for systemd's "weekly", write "monday"`},
		"every 24h":         {"midnight UTC"},
		"cron(0 9 * * ? *)": {`add " UTC"`},
		"cron(0 9 * * ? *) UTC; 0 9 1,31 * *; every 2h; OnCalendar=weekly": nil,

		"every 2 weeks from 2027-03-14 02:30": {"on 2027-03-28 the clocks skip 02:30"},
	} {
		if got := rule(t, text, "Europe/Berlin").Notes(instant(t, "2027-01-01T00:00:00Z")); !slices.EqualFunc(got, want, strings.Contains) {
			t.Errorf("%q: got notes %q, want %q", text, got, want)
		}
	}
}

func TestParseMoment(t *testing.T) {
	now, berlin := instant(t, "2027-03-27T10:00:00+01:00"), zone(t, "Europe/Berlin")
	for want, spellings := range map[string][]string{
		"2027-03-27T10:00:00+01:00": {" Now\n", "in 0s", "today at 10"},
		"2027-03-27T10:01:30+01:00": {"in 90s", "In 1m 30s"},
		"2027-03-27T19:59:00+01:00": {"19:59", "at 7:59 PM", "saturday at 19:59", "59 19 * * *"},
		"2027-03-28T09:00:00+02:00": {"9am", "at 9", "tomorrow 9:00", "at 9am tomorrow"},
		"2027-03-28T03:00:00+02:00": {"tomorrow at 2:30"},
		"2027-03-26T00:00:00+01:00": {"yesterday", "2027-03-26"},
	} {
		for _, text := range spellings {
			if got, err := calendar.ParseMoment(text, now, berlin); err != nil || got.Format(time.RFC3339) != want {
				t.Errorf("ParseMoment(%q) = %v, %v; want %s", text, got, err, want)
			}
		}
	}
	for text, want := range map[string]string{
		"": "missing", "manual": "has no time", "90s": `"in 90s"`, "in 5": `"5s"`, "25:00": "no such time", "tomorrow morning": `"morning"`,
	} {
		if _, err := calendar.ParseMoment(text, now, berlin); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseMoment(%q): got error %v, want one with %s", text, err, want)
		}
	}
}
