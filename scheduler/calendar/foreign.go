package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/spell"
)

// This file refuses, with the schedule to write, what other tools spell in a way of their own.

var (
	// setting matches a key of a systemd timer, or of YAML, that was copied with its value.
	setting = regexp.MustCompile(`(?i)^(on[a-z]+|schedule|(?:- )?cron) ?[=:] ?(.*)$`)
	// isoRepeat matches ISO 8601's "R5/2027-02-01T08:00:00Z/PT20M", or less of it. Its groups
	// are the count, the first time, and the length before and after its "T".
	isoRepeat = regexp.MustCompile(`(?i)^(?:R(\d*)/(?:([^/]+)/)?)?P((?:[\d.]+[YMWD])*)(?:T((?:[\d.]+[HMS])+))?$`)
	// businessDay matches the names of a day that is neither a weekend nor a holiday.
	businessDay = regexp.MustCompile(`(?i)\b(?:business|working|work)[ -]?day(s?)\b`)
)

// explainForeign returns an error if text has one of the spellings of this file.
func explainForeign(text string, zone *time.Location) error {
	if inner, quoted := unquote(text); quoted {
		return rewrite("the quotes are no part of a schedule", inner, zone)
	}
	if m := setting.FindStringSubmatch(text); m != nil {
		value, _ := unquote(m[2])
		return explainSetting(m[1], value, zone)
	}
	if m := isoRepeat.FindStringSubmatch(text); m != nil && m[3]+m[4] != "" {
		return explainRepeat(m[1], m[2], strings.ToLower(m[3]), strings.ToLower(m[4]), zone)
	}
	if businessDay.MatchString(text) {
		const reason = "wasched knows no public holidays, so list them in the job's except, and count a weekday as Monday to Friday"
		return rewrite(reason, businessDay.ReplaceAllString(text, "weekday$1"), zone)
	}
	return nil
}

// rewrite suggests a line, or tells what is wrong with that line in its turn.
func rewrite(reason, line string, zone *time.Location) error {
	if err := (&Rule{zone: zone}).add(strings.Fields(line)); err != nil {
		return err
	}
	return advise(reason, line)
}

// unquote takes a pair of quotes off text, and reports whether it had one.
func unquote(text string) (string, bool) {
	if n := len(text) - 1; n > 0 && text[0] == text[n] && (text[0] == '"' || text[0] == '\'') {
		return text[1:n], true
	}
	return text, false
}

func explainSetting(key, value string, zone *time.Location) error {
	switch strings.ToLower(key) {
	case "schedule", "cron":
		return rewrite("the key is no part of a schedule", value, zone)
	case "- cron":
		return rewrite("the key is no part of a schedule, and GitHub Actions reads its lines in UTC", value+" UTC", zone)
	case "onunitactivesec", "onunitinactivesec":
		if isNumber(value) {
			value += "s"
		}
		if d, err := spell.Duration(value); err == nil && d >= 24*time.Hour {
			value = inHours(d) + "h" // a timer's day is 24 hours, whatever the clocks do
		}
		return rewrite("an interval here keeps its beat, and does not count from the last run", "every "+value, zone)
	case "onbootsec", "onstartupsec", "onactivesec":
		return advice{"a run cannot be timed from the start:", []choice{{"@start", "for one as soon as the daemon starts"}}}
	}
	return fmt.Errorf(`%q is no part of a schedule: write one like "OnCalendar=daily"`, key)
}

func explainRepeat(count, first, days, clock string, zone *time.Location) error {
	const reason = "an interval of ISO 8601 is spelled in words here"
	if strings.ContainsAny(days, "ym") {
		return errMonths
	}
	line := "every " + days + clock
	if first != "" {
		line += " from " + first
	}
	if count != "" {
		return rewrite(reason+", and has no count; stop it with the job's ends", line, zone)
	}
	return rewrite(reason, line, zone)
}

var monthsSuffix = regexp.MustCompile(`(?i) ?mo(?:nth)?s?$`)

// explainMonths refuses "every 3 months", with the cron line if there is one.
func explainMonths(length string) error {
	if n, ok := digits(monthsSuffix.ReplaceAllString(length, "")); ok && n > 0 && 12%n == 0 {
		return advice{"months vary in length:", []choice{{fmt.Sprintf("0 0 1 */%d *", n), "to count from January 1"}}}
	}
	return errMonths
}

var errMonths = errors.New(`months and years vary in length: use cron, as in "0 0 1 */3 *" for every third month`)
