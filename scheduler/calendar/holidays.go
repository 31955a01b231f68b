package calendar

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Holidays is a set of days, in no particular zone. It is immutable, and nil is the empty set.
type Holidays struct {
	dated []dayRange // sorted, and apart from each other
	// recurring has the dates for each month, leap year or not, and weekday of the 1st.
	recurring [12][2][7]set
	written   []string // what ParseHolidays was given
	text, key string
}

// A dayRange is the days [from, to) since 1970.
type dayRange struct{ from, to int64 }

const holidayExample = `write one like "dec 25", "2027-03-26", "4th thursday of november" or "2027-08-01 to 2027-08-14"`

var rangeMark = regexp.MustCompile(`(?i) ?\.\. ?| (?:to|through|-|–) `)

// ParseHolidays reads days: a date ("2027-03-26"), a range of dates with both ends included
// ("2027-08-01 to 2027-08-14"), or the days of a phrase ("dec 25", "dec 24 to jan 2", "sundays").
func ParseHolidays(texts ...string) (*Holidays, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	h := &Holidays{}
	var shown []string
	for _, text := range texts {
		text = strings.Join(strings.Fields(trim(text)), " ")
		if err := h.add(text); err != nil {
			return nil, fmt.Errorf("%.80q: %w", text, err)
		}
		shown = append(shown, text)
	}
	if h.covers(&cron{days: allDays, months: between(1, 12)}) {
		return nil, errors.New("no day of the year is left: remove some")
	}
	h.written = slices.Clone(shown)
	if len(shown) > 4 {
		shown = append(shown[:3], fmt.Sprint(len(shown)-3, " more"))
	}

	slices.SortFunc(h.dated, func(a, b dayRange) int { return cmp.Compare(a.from, b.from) })
	merged := h.dated[:0]
	for _, r := range h.dated {
		if n := len(merged) - 1; n >= 0 && r.from <= merged[n].to {
			merged[n].to = max(merged[n].to, r.to)
		} else {
			merged = append(merged, r)
		}
	}
	h.dated, h.text = merged, list(shown)
	h.key = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, h.dated, h.recurring)))
	return h, nil
}

func (h *Holidays) add(text string) error {
	if len(text) > maxText {
		return fmt.Errorf("a holiday is at most %d bytes", maxText)
	}
	if text == "" {
		return errors.New("a day is missing: " + holidayExample)
	}
	ends := rangeMark.Split(text, 2)
	if startsWithDate(text) {
		return h.addDated(ends[0], ends[len(ends)-1])
	}
	if from, ok := yearlyDate(ends[0]); ok && len(ends) == 2 {
		if to, ok := yearlyDate(ends[1]); ok {
			h.addYearly(from, to)
			return nil
		}
	}
	crons, err := parseDays(text)
	for _, c := range crons {
		for m := range kindsOfMonth {
			if c.months.has(m.number) {
				*h.in(m) |= c.days.in(m)
			}
		}
	}
	return err
}

func (h *Holidays) addDated(first, last string) error {
	var days [2]int64
	for i, text := range [...]string{first, last} {
		date := datePrefix.FindStringSubmatch(text)
		if date == nil || date[0] != text {
			return errors.New("a holiday is whole days: " + holidayExample)
		}
		var err error
		if days[i], err = parseDate(date); err != nil {
			return err
		}
	}
	if days[1] < days[0] {
		return errors.New("the range runs backward: put the earlier date first")
	}
	h.dated = append(h.dated, dayRange{days[0], days[1] + 1})
	return nil
}

// yearlyDate reads "dec 24" as that day of a leap year.
func yearlyDate(text string) (time.Time, bool) {
	t, err := parseTime(text+" 2000", time.UTC)
	return t, err == nil
}

// addYearly adds a range of dates of a leap year, which may wrap.
func (h *Holidays) addYearly(from, to time.Time) {
	var dates [13]set
	for day := range 366 {
		t := time.Date(2000, 1, 1+(from.YearDay()-1+day)%366, 0, 0, 0, 0, time.UTC)
		dates[t.Month()] |= 1 << t.Day()
		if t.Equal(to) {
			break
		}
	}
	for m := range kindsOfMonth {
		*h.in(m) |= dates[m.number] & between(1, m.length())
	}
}

// parseDays reads a phrase that has no time of day.
func parseDays(text string) (crons []*cron, err error) {
	p, err := readPhrase(text)
	switch {
	case p != nil && (p.times != nil || p.step != 0 || p.span != nil), err == nil && p.days == nil && p.period != "day":
		return nil, errors.New("a holiday is whole days: " + holidayExample)
	case err != nil:
		return nil, errors.New(strings.Replace(err.Error(), phraseExample, holidayExample, 1))
	}
	all, err := p.series(time.UTC)
	for _, s := range all {
		crons = append(crons, s.(*cron))
	}
	return crons, err
}

// kindsOfMonth yields the months of 28 years, which hold every kind: leap or not, starting
// on each day of the week.
func kindsOfMonth(yield func(month) bool) {
	for m := january(2000); m.year < 2028; m = m.following() {
		if !yield(m) {
			return
		}
	}
}

// in returns the recurring holidays of a month.
func (h *Holidays) in(m month) *set {
	leap := 0
	if m.length() == 29 {
		leap = 1
	}
	return &h.recurring[m.number-1][leap][m.weekday(1)]
}

// covers reports whether every day of a cron line is a recurring holiday.
func (h *Holidays) covers(c *cron) bool {
	for m := range kindsOfMonth {
		if c.months.has(m.number) && c.days.in(m)&^*h.in(m) != 0 {
			return false
		}
	}
	return true
}

// span reports whether a day is a holiday, and gives a later day before which that holds.
func (h *Holidays) span(day int64) (holiday bool, end int64) {
	i, _ := slices.BinarySearchFunc(h.dated, day+1, func(r dayRange, to int64) int { return cmp.Compare(r.to, to) })
	if i < len(h.dated) && h.dated[i].from <= day {
		return true, h.dated[i].to
	}
	m, date := monthOf(day)
	dates := *h.in(m)
	if dates.has(date) {
		return true, m.first + int64((^dates).from(date)-1)
	}
	end = m.first + int64(min(dates.from(date)-1, m.length()))
	if i < len(h.dated) {
		end = min(end, h.dated[i].from)
	}
	return false, end
}
