package calendar

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Notes returns what may surprise the author of a valid rule, a sentence each: day fields
// that are ORed, an uneven step, a date that some months lack, a spelling or a zone that
// counts otherwise than it seems to, a time that has passed, and the slots that a clock
// change moves in the year after now.
func (r *Rule) Notes(now time.Time) (notes []string) {
	for _, s := range r.series {
		for _, note := range notesOf(s, now, r.zone) {
			if !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	return notes
}

func notesOf(outer series, now time.Time, zone *time.Location) (notes []string) {
	s := outer
	for l, ok := s.(limited); ok; l, ok = s.(limited) {
		if ends := l.window.Ends; !ends.IsZero() && !ends.After(now) {
			return []string{fmt.Sprintf("it ended at %s, which is in the past", timeText(ends, zone))}
		}
		if !l.series.next(now).IsZero() && l.next(now).IsZero() {
			return []string{fmt.Sprintf("starts, ends and except leave no further slot of %q", l.series.describe(zone))}
		}
		if own := zoneOf(l.series); own != nil && l.window.Except != nil && zoneKey(own) != zoneKey(l.window.zone) {
			notes = append(notes, fmt.Sprintf("the days of except are those of %s, not of %s; set the job's timezone to use one zone for both", l.window.zone, own))
		}
		s = l.series
	}
	switch s := s.(type) {
	case once:
		if !s.at.After(now) {
			return []string{timeText(s.at, zone) + " is in the past, so it is not due again"}
		}
		if s.moved {
			return []string{"the clocks skip the time that is written, so it is due at " + timeText(s.at, zone)}
		}
	case interval:
		hourly := s.period%time.Hour.Milliseconds() == 0 && !fitsClock(zone, time.Hour.Milliseconds())
		if day := int64(secondsPerDay * 1000); hourly || s.period%day == 0 && !fitsClock(zone, day) {
			return []string{fmt.Sprintf(`%q counts from midnight UTC, not from the local one; add "from" and a first time to move it`, s.describe(zone))}
		}
	case stride:
		return append(notes, clockNotes(outer, s.zone, now, func(from int64) (int64, bool) {
			return s.first + max(floorDiv(from-1-s.first, s.period)+1, 0)*s.period, true
		})...)
	case *cron:
		if s.days.either {
			notes = append(notes, "the day of month and the day of week are ORed, so a day needs to match only one of them")
		}
		notes = append(notes, s.notes...)
		if note := s.shortMonths(); note != "" {
			notes = append(notes, note)
		}
		if s.years != nil && s.next(now).IsZero() {
			notes = append(notes, "its last slot is in the past")
		}
		if s.hours != between(0, 23) { // a steady beat goes on undisturbed
			notes = append(notes, clockNotes(outer, s.zone, now, s.nextWall)...)
		}
	}
	return notes
}

// zoneOf returns the zone whose days a series follows, or nil.
func zoneOf(s series) *time.Location {
	switch s := s.(type) {
	case *cron:
		return s.zone
	case stride:
		return s.zone
	}
	return nil
}

// shortMonths tells of a line for dates that some of its months lack, or returns "".
func (c *cron) shortMonths() string {
	if c.days.nth != allDays.nth || c.days.either {
		return ""
	}
	for m := range kindsOfMonth {
		if c.months.has(m.number) && c.days.in(m) == 0 {
			return `a month that lacks the date has no slot; "last day of the month" has one in each`
		}
	}
	return ""
}

// clockNotes tells of each clock change within a year that skips or repeats one of a
// series' wall times.
func clockNotes(s series, zone *time.Location, now time.Time, nextWall func(int64) (int64, bool)) (notes []string) {
	for before := stretchAt(zone, now.Unix()); before.end < now.Unix()+366*secondsPerDay; before = before.following(zone) {
		change, offset := before.end, before.following(zone).offset
		wall, ok := nextWall(change + min(before.offset, offset))
		if !ok || wall >= change+max(before.offset, offset) {
			continue
		}
		if at, end := time.Unix(change, 0), dusk; unwrap(s, at, &end) == nil {
			continue
		}
		verb, effect := "repeat", "it is due both times"
		switch skipped := offset > before.offset; {
		case skipped && s.fixed():
			verb, effect = "skip", "it is due at "+time.Unix(change, 0).In(zone).Format("15:04")
		case skipped:
			verb, effect = "skip", "that slot is left out"
		case s.fixed():
			effect = "it is due the first time only"
		}
		date, clock, _ := strings.Cut(timeText(time.Unix(wall, 0), time.UTC), " ")
		notes = append(notes, fmt.Sprintf("on %s the clocks %s %s, so %s", date, verb, clock, effect))
	}
	return notes
}

// unevenStep explains an item of seven fields, such as */45, whose last gap is shorter than
// the others. It returns "" for any other item. A range shows that its author thought of the ends.
func (f *field) unevenStep(item string, fields []string) string {
	span, stepText, _ := strings.Cut(item, "/")
	step, _ := digits(stepText)
	whole := map[*field]string{
		&secondField: "minute", &minuteField: "hour", &hourField: "day", &dateField: "month", &monthField: "year", &weekdayField: "week",
	}[f]
	size := f.max - f.min + 1
	if step < 2 || whole == "" || size%step == 0 || strings.Contains(span, "-") && span != fmt.Sprint(f.min, "-", f.max) {
		return ""
	}
	note := fmt.Sprintf("%q starts again with each %s, so the gaps are uneven", item, whole)
	if line, ok := asInterval(fields); ok {
		note += fmt.Sprintf("; %q keeps them even", line)
	} else if f.unit > time.Hour {
		note += fmt.Sprintf(`; "every %d days from DATE" keeps them even`, step)
	}
	return note
}
