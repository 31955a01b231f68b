package config

import (
	"strings"
	"testing"
	"time"
)

func TestWindowsAreReadInEachJobsZone(t *testing.T) {
	f := mustParse(t, `
timezone = "UTC"
[defaults]
starts = 2027-12-24
ends = 2027-12-27
except = ["dec 25", 2027-12-26]
[jobs.tokyo]
schedule = "@daily"
timezone = "Asia/Tokyo"
[jobs.own]
schedule = "@daily"
ends = 2027-12-26T00:00:00
except = []
min_wake = "1h"
[jobs.follower]
after = "own"
`)
	for name, want := range map[string]string{
		"tokyo":    "daily at 00:00, not before 2027-12-24, through 2027-12-27, except dec 25 and 2027-12-26: 24T00+09 27T00+09",
		"own":      "daily at 00:00, not before 2027-12-24, through 2027-12-25: 24T00Z 25T00Z",
		"follower": "after own:",
	} {
		job := f.Find(name)
		got := job.Describe() + ":"
		for at := job.Rule.Next(time.Time{}); !at.IsZero() && len(got) < 200; at = job.Rule.Next(at) {
			got += at.Format(" 02T15Z07")
		}
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", name, got, want)
		}
	}
	if got := f.Find("own").MinWake; got != time.Hour {
		t.Errorf("min_wake is %v", got)
	}
}

func TestMeaninglessWindowsAreRefused(t *testing.T) {
	const daily = "[jobs.a]\nschedule = '@daily'\n"
	for text, want := range map[string]string{
		daily + "starts = 2027-06-02\nends = 2027-06-01":               `:4: job "a": ends = "2027-06-01" is not after starts`,
		daily + "starts = 2027-06-02\n[defaults]\nends = 2027-06-01":   `:3: job "a": ends =`,
		"[defaults]\nstarts = 2027-06-02\nends = 2027-06-01\n" + daily: `:3: [defaults]: ends =`,
		daily + "starts = 2027":                                        "is not a date",
		daily + "ends = '03/04/2027'":                                  "March or April",
		daily + "except = [25]":                                        "is not a day",
		daily + "except = ['weekdays', 'weekends']":                    "no day of the year",
		"[jobs.a]\nschedule = 'manual'\nends = 2027-06-01":             `:3: job "a": ends limits the slots`,
		daily + "[jobs.b]\nafter = 'a'\nexcept = 'dec 25'":             `"after a" has none`,
	} {
		if _, err := Parse("s.toml", []byte(text), nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got error %v, want only one with %s", text, err, want)
		}
	}
}
