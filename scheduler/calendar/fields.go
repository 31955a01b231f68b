package calendar

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/spell"
)

// A field describes one position of a cron line.
type field struct {
	name     string
	min, max int
	words    []string      // names of the values, from min
	unit     time.Duration // what a step of one takes; zero where that varies
}

var (
	secondField  = field{name: "second", max: 59, unit: time.Second}
	minuteField  = field{name: "minute", max: 59, unit: time.Minute}
	hourField    = field{name: "hour", max: 23, unit: time.Hour}
	dateField    = field{name: "day of month", min: 1, max: 31, unit: 24 * time.Hour}
	yearField    = field{name: "year", min: 1970, max: 2199}
	weekdayField = field{name: "day of week", max: 6, unit: 24 * time.Hour, words: strings.Fields(
		"sunday monday tuesday wednesday thursday friday saturday")}
	monthField = field{name: "month", min: 1, max: 12, words: strings.Fields(
		"january february march april may june july august september october november december")}
)

// parseMacro reads one of the macros.
func parseMacro(name string, zone *time.Location) (series, error) {
	return parseCronLine(strings.Fields(macros[name]), zone)
}

// in finishes a parsed line by giving it a zone.
func (c *cron) in(zone *time.Location) (series, error) {
	if !c.possible() {
		return nil, errors.New(`no such date ever comes: for a job that runs only when triggered, write "manual"`)
	}
	c.zone = zone
	return c, nil
}

// allFields puts a line in lower case, and adds the second and the year that it may leave out.
func allFields(words []string) []string {
	f := make([]string, 0, 7)
	if len(words) == 5 {
		f = append(f, "0")
	}
	for _, word := range words {
		f = append(f, strings.ToLower(word))
	}
	if len(f) == 6 {
		f = append(f, "*")
	}
	return f
}

// parseFields reads the five, six or seven fields of a cron line.
func parseFields(words []string) (*cron, error) {
	f := allFields(words)
	if len(f) != 7 {
		return nil, fmt.Errorf(`cron has five fields (minute, hour, day of month, month, day of week), as in "0 2 * * *", or six with seconds first, or seven with the year last; this has %d`, len(words))
	}
	seconds, minutes, hours, dates, months, weekdays, years := f[0], f[1], f[2], f[3], f[4], f[5], f[6]

	c := &cron{starless: !starred(minutes) && !starred(hours)}
	c.days.either = !starred(dates) && !starred(weekdays)
	for _, part := range [...]struct {
		field *field
		text  string
		add   func(item string) error
	}{
		{&secondField, seconds, secondField.into(&c.seconds)},
		{&minuteField, minutes, minuteField.into(&c.minutes)},
		{&hourField, hours, hourField.into(&c.hours)},
		{&dateField, dates, c.days.addDate},
		{&monthField, months, monthField.into(&c.months)},
		{&weekdayField, weekdays, c.days.addWeekday},
		{&yearField, years, c.addYear},
	} {
		if part.field == &yearField && years == "*" {
			continue // any year, and not only those that the field can name
		}
		for item := range strings.SplitSeq(part.text, ",") {
			if err := part.add(item); err != nil {
				return nil, fmt.Errorf("%s field: %w", part.field.name, err)
			}
			if strings.Contains(item, "/") {
				if note := part.field.unevenStep(item, f); note != "" {
					c.notes = append(c.notes, note)
				}
			}
		}
	}
	return c, nil
}

func starred(text string) bool { return text[0] == '*' || text[0] == '?' }

func (c *cron) addYear(item string) error {
	return yearField.expand(item, func(year int) {
		if i, listed := slices.BinarySearch(c.years, year); !listed {
			c.years = slices.Insert(c.years, i, year)
		}
	})
}

// addDate reads one item of the day of month.
func (d *days) addDate(item string) error {
	switch {
	case item == "?":
		item = "*"
	case item == "l":
		d.beforeLast |= 1
		return nil
	case item == "lw":
		d.lastWeekday = true
		return nil
	case strings.HasPrefix(item, "l-"):
		count, nearest := strings.CutSuffix(item[2:], "w")
		switch n, ok := digits(count); {
		case !ok || n > 30:
			return fmt.Errorf("%q is not from L-0 to L-30", item)
		case !nearest:
			d.beforeLast |= 1 << n
		case n == 0:
			d.lastWeekday = true
		default:
			d.nearLast |= 1 << n
		}
		return nil
	case strings.HasSuffix(item, "w"):
		date, err := dateField.value(item[:len(item)-1])
		d.nearWeekday |= 1 << date
		return err
	}
	return dateField.into(&d.dates)(item)
}

// addWeekday reads one item of the day of week.
func (d *days) addWeekday(item string) error {
	switch name, which, numbered := strings.Cut(item, "#"); {
	case item == "?":
		item = "*"
	case item == "l":
		return errors.New(`"L" needs a day before it: write "FRIL" or "5L" for the last Friday of the month`)
	case numbered:
		n, ok := digits(which)
		if !ok || n < 1 || n > 5 {
			return fmt.Errorf(`%q needs 1 to 5 after the #: write "THU#2" for the second Thursday, or "THUL" for the last`, item)
		}
		weekday, err := weekdayField.value(name)
		d.nth |= 1 << (7*(n-1) + weekday%7)
		return err
	case strings.HasSuffix(item, "l"):
		weekday, err := weekdayField.value(item[:len(item)-1])
		d.last |= 1 << (weekday % 7)
		return err
	}
	return weekdayField.expand(item, func(weekday int) { d.nth |= everyWeek << weekday })
}

// into returns a func that adds the values of an item to a set.
func (f *field) into(s *set) func(item string) error {
	return func(item string) error {
		return f.expand(item, func(n int) { *s |= 1 << n })
	}
}

// expand calls add with each value of one item of a list: *, 5, 9-17, */15, 9-17/2 or 5/20.
func (f *field) expand(item string, add func(int)) (err error) {
	size := f.max - f.min + 1
	span, stepText, stepped := strings.Cut(item, "/")
	lo, hi, step := f.min, f.max, 1
	if span == "" && isNumber(stepText) {
		return fmt.Errorf("%q needs something before it: write %q", item, "*"+item)
	}
	if span != "*" {
		from, to, ranged := strings.Cut(span, "-")
		if lo, err = f.value(from); err != nil {
			return err
		}
		switch {
		case ranged:
			if hi, err = f.value(to); err != nil {
				return err
			}
		case !stepped:
			hi = lo
		}
	}
	if stepped {
		if step, err = f.step(stepText, size); err != nil {
			return err
		}
	}
	if hi < lo {
		if f == &yearField {
			return fmt.Errorf("%q runs backward: put the earlier year first", span)
		}
		hi += size
	}
	for n := lo; n <= hi; n += step {
		add(f.min + (n-f.min)%size)
	}
	return nil
}

// step reads what follows a slash. A step of the field's whole size, as in */60, does what
// its author means; a larger one would not, because steps start again with the field.
func (f *field) step(text string, size int) (int, error) {
	step, ok := digits(text)
	switch {
	case !ok || step == 0:
		return 0, fmt.Errorf("the step %q is not a number from 1 to %d", text, size)
	case step <= size:
		return step, nil
	}
	return 0, longStep{f, step}
}

// A longStep is the error of a step that is larger than its field.
type longStep struct {
	field *field
	step  int
}

func (l longStep) fault() string {
	return fmt.Sprintf("a step of %d is more than the field's %d values", l.step, l.field.max-l.field.min+1)
}

func (l longStep) Error() string {
	if l.field.unit == 0 {
		return l.fault() + ": list the values instead"
	}
	return l.fault() + `: list the values, or use an interval like "every 90m from 2027-06-05 20:00"`
}

// value reads one number or name. The day of week may come back as 7, for Sunday.
func (f *field) value(text string) (int, error) {
	limit := f.max
	if f == &weekdayField {
		limit = 7
	}
	if n, ok := digits(text); ok && f.min <= n && n <= limit {
		return n, nil
	}
	if n, ok := f.named(text); ok {
		return n, nil
	}
	switch {
	case text == "":
		return 0, errors.New(`a value is missing: write lists and ranges with no spaces, as in "1,2,5-7"`)
	case strings.Contains(text, ".."):
		return 0, fmt.Errorf("%q is not a range here: write %q", text, strings.ReplaceAll(text, "..", "-"))
	case text == "?":
		return 0, errors.New(`"?" may only stand alone, in a day field: write "*"`)
	case f.words == nil:
		return 0, fmt.Errorf("%q is not a number from %d to %d", text, f.min, limit)
	}
	return 0, fmt.Errorf("%q is not a number from %d to %d or a name like %s%s",
		text, f.min, limit, strings.ToUpper(f.words[1][:3]), spell.Suggest(text, f.names()))
}

// names returns the names of the values, whole and cut to three letters.
func (f *field) names() []string {
	names := slices.Clone(f.words)
	for _, word := range f.words {
		names = append(names, word[:3])
	}
	return names
}

// named reads a lowercase name, whole or cut to three letters or more.
func (f *field) named(text string) (int, bool) {
	i := slices.IndexFunc(f.words, func(word string) bool { return strings.HasPrefix(word, text) })
	return f.min + i, i >= 0 && len(text) >= 3
}

// digits reads a number that has no sign.
func digits(text string) (int, bool) {
	n, err := strconv.ParseUint(text, 10, 24)
	return int(n), err == nil
}
