package config

import (
	"fmt"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/wasched/wasched/scheduler/calendar"
)

// A window is the keys starts, ends and except. Its times stay text until a job's zone is
// known, because those of [defaults] are read in the zone of each job.
type window struct {
	starts, ends string
	except       *calendar.Holidays
}

type limitedRule struct {
	rule   *calendar.Rule
	window window
}

// in reads the window's times, which have been checked, in a zone.
func (w window) in(zone *time.Location) (calendar.Window, error) {
	read := calendar.Window{Except: w.except}
	if w.starts != "" {
		read.Starts, _ = calendar.ParseTime(w.starts, zone)
	}
	if w.ends != "" {
		read.Ends, _ = calendar.ParseEnd(w.ends, zone)
		if !read.Ends.After(read.Starts) {
			return read, fmt.Errorf("ends = %s is not after starts = %s, so no slot is left: move one", quote(w.ends), quote(w.starts))
		}
	}
	return read, nil
}

// limit folds the window into a job's rule. A job with no slots may inherit a window, but
// one of its own would be a mistake.
func (d *decoder) limit(job *Job, at toml.Key, entries table) {
	if job.Rule == nil || d.window == (window{}) {
		return
	}
	if job.Rule.Next(time.Time{}).IsZero() {
		for name, set := range map[string]bool{"starts": d.window.starts != "", "ends": d.window.ends != "", "except": d.window.except != nil} {
			if set && entries[name] != nil {
				d.report(child(at, name), fmt.Errorf("%s limits the slots of a schedule, and %s has none: remove it", name, quote(job.When())))
			}
		}
		return
	}
	limited, err := d.limited.get(limitedRule{job.Rule, d.window}, func() (*calendar.Rule, error) {
		read, err := d.window.in(job.Zone)
		return job.Rule.Within(read), err
	})
	switch {
	case err == nil:
		job.Rule = limited
	case entries["ends"] != nil:
		d.report(child(at, "ends"), err)
	default:
		d.report(child(at, "starts"), err)
	}
}

// dateText returns a string, or a TOML date or time as it was written.
func (v value) dateText() (string, bool) {
	if t, ok := v.raw.(time.Time); ok {
		return timeText(t), true
	}
	text, ok := v.raw.(string)
	return text, ok
}

// bound reads starts or ends. With "none", a job undoes a default.
func (v value) bound(dst *string, zone *time.Location) error {
	text, ok := v.dateText()
	switch {
	case !ok:
		return v.errorf(`is not a date: write one such as 2027-06-01 or "2027-06-01 09:00"`)
	case v.plain() == "none":
		text = ""
	default:
		if _, err := calendar.ParseTime(text, zone); err != nil {
			return v.wrap(err)
		}
	}
	*dst = text
	return v.portable(text)
}

// holidays reads a list of days, or one. With an empty list or "none", a job undoes a default.
func (v value) holidays(dst **calendar.Holidays) error {
	if v.plain() == "none" {
		*dst = nil
		return nil
	}
	var texts []string
	for _, item := range v.items() {
		text, ok := item.dateText()
		if !ok {
			return item.errorf(`is not a day: write a list such as ["dec 25", 2027-03-26]`)
		}
		texts = append(texts, text)
	}
	holidays, err := v.decoder.holidays.get(fmt.Sprintf("%q", texts), func() (*calendar.Holidays, error) { return calendar.ParseHolidays(texts...) })
	if err == nil {
		*dst = holidays
	}
	return v.wrap(err)
}
