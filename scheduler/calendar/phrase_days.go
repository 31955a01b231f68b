package calendar

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

// A dayset is the days of a phrase, as items of cron's two day fields. It never has both
// kinds, which English would AND ("friday the 13th") and cron would OR.
type dayset struct {
	dates, weekdays []string
	months          set  // those named next to the dates
	monthly         bool // the days count within a month
}

func errTwoDays(word string) error {
	return fmt.Errorf(`%q starts a second set of days: list them together, as in "monday and friday at 9", or join whole phrases with ";"`, word)
}

func errBareNumber(word string) error {
	return fmt.Errorf(`%q could be a day or an hour: write one like "on the 15th" or "at 15:00"`, word)
}

func startsDays(word string) bool {
	return isWeekday(word) || isPlace(word) || isMonth(word) || word == "weekday" || word == "weekend" || word == "day"
}

func (p *phrase) readDays() error {
	if !startsDays(p.at(0)) {
		return p.unexpected()
	}
	if p.days != nil && isNumber(p.at(0)) && !isMonth(p.at(1)) {
		return errBareNumber(p.at(0))
	}
	if p.days != nil {
		return errTwoDays(p.at(0))
	}
	for more := true; more; more = p.more(startsDays) {
		first := p.at(0)
		d, err := p.readDayset()
		if err != nil {
			return err
		}
		// The Monday of "june 1 and monday" may or may not be in June.
		if p.days != nil && p.days[0].months != 0 && d.months == 0 {
			return fmt.Errorf(`%q needs a month, as the days before it have: write one like "june 1 and december 25"`, first)
		}
		p.days = append(p.days, d)
	}
	return nil
}

// readDayset reads "june 1 and 15", or else a list of days with the months that follow it.
func (p *phrase) readDayset() (d dayset, err error) {
	if isMonth(p.at(0)) {
		month := p.take()
		if !isPlace(p.at(0)) {
			return d, fmt.Errorf(`%q needs a day, as in "%[1]s 1" or "daily in %[1]s"`, month)
		}
		n, _ := monthField.named(month)
		d.months = 1 << n
		return d, d.addDates(p.readPlaces())
	}
	for more := true; more; more = p.more(func(word string) bool { return startsDays(word) && !isMonth(word) }) {
		word := p.at(0)
		if err := p.readDay(&d); err != nil {
			return d, err
		}
		if d.dates != nil && d.weekdays != nil {
			return d, errTwoDays(word)
		}
	}
	if d.monthly && isMonth(p.at(1)) {
		p.accept("of")
	}
	if isMonth(p.at(0)) && d.monthly {
		d.months = p.readMonths()
	}
	return d, nil
}

// readDay reads one item of a list of days.
func (p *phrase) readDay(d *dayset) error {
	word := p.at(0)
	if isPlace(word) || word == "day" {
		return p.readPlacedDay(d)
	}
	if d.monthly && d.weekdays != nil {
		return fmt.Errorf(`%q may or may not count within the month: repeat the number, as in "1st monday and 1st friday", or put it first`, word)
	}
	item := map[string]string{"weekday": "1-5", "weekend": "6,0"}[p.take()]
	if from, ok := weekdayOf(word); ok {
		item = strconv.Itoa(from)
		if to, ok := weekdayOf(p.at(1)); ok && p.accept("to") {
			p.take()
			item += "-" + strconv.Itoa(to)
		}
	}
	d.weekdays = append(d.weekdays, item)
	if isWeekday(p.at(0)) { // "mon wed fri"
		return p.readDay(d)
	}
	return nil
}

// readPlacedDay reads "15th", "day 15", "last day", "last weekday" or "1st and 3rd monday".
func (p *phrase) readPlacedDay(d *dayset) error {
	labeled := p.accept("day")
	if !isPlace(p.at(0)) {
		return p.unexpected()
	}
	places := p.readPlaces()
	bare := slices.IndexFunc(places, isNumber)
	weekday, named := weekdayOf(p.at(0))
	switch {
	case bare >= 0 && !labeled && !isMonth(p.at(0)) && (p.at(0) != "of" || !isMonth(p.at(1))):
		return errBareNumber(places[bare])
	case named || p.at(0) == "weekday":
		d.monthly = true
		name := p.take()
		for _, place := range places {
			switch n, _ := ordinalOf(place); {
			case named && place == "last":
				d.weekdays = append(d.weekdays, fmt.Sprint(weekday, "l"))
			case named && n >= 1 && n <= 5:
				d.weekdays = append(d.weekdays, fmt.Sprint(weekday, "#", n))
			case place == "last":
				d.dates = append(d.dates, "lw")
			case n == 1:
				d.dates = append(d.dates, "1w")
			default:
				return fmt.Errorf(`%q cannot go before %q: write one like "2nd thursday", "last friday" or "first weekday"`, place, name)
			}
		}
		return nil
	}
	p.accept("day")
	return d.addDates(places)
}

// readPlaces reads a list such as "1st, 10th to 12th and last", and keeps each "to" in it.
func (p *phrase) readPlaces() []string {
	places := []string{p.take()}
	for isPlace(p.at(1)) && (p.at(0) == "and" || p.at(0) == "to" && p.at(1) != "last") {
		if p.take() == "to" {
			places = append(places, "to")
		}
		places = append(places, p.take())
	}
	return places
}

func (d *dayset) addDates(places []string) error {
	d.monthly = true
	previous := 0
	for i, place := range places {
		n, ok := ordinalOf(place)
		if !ok {
			n, _ = digits(place)
		}
		switch ranged := i > 0 && places[i-1] == "to"; {
		case place == "to":
			continue
		case place == "last":
			d.dates, n = append(d.dates, "l"), 31
		case n < 1 || n > 31:
			return fmt.Errorf(`%q is not a day of a month: write one from 1 to 31, as in "june 1"`, place)
		case ranged && n <= previous:
			return fmt.Errorf(`the range up to %q runs backward: write one like "june 1 to 15"`, place)
		case ranged:
			for date := previous + 1; date <= n; date++ {
				d.dates = append(d.dates, strconv.Itoa(date))
			}
		default:
			d.dates = append(d.dates, strconv.Itoa(n))
		}
		previous = n
	}
	return nil
}

// readMonths reads "june", "june and december" or "june to august". It leaves a month that
// has a date after it.
func (p *phrase) readMonths() (months set) {
	for more := true; more; more = p.more(func(word string) bool { return isMonth(word) && !isPlace(p.at(2)) }) {
		item := p.take()
		if isMonth(p.at(1)) && p.accept("to") {
			item += "-" + p.take()
		}
		_ = monthField.into(&months)(item) // names of months always expand
	}
	return months
}

// exists refuses a date that none of the months has.
func (d *dayset) exists(months set) error {
	longest := month{year: 2000, number: 2}
	for _, n := range months.members() {
		if m := (month{year: 2000, number: n}); m.length() >= longest.length() {
			longest = m
		}
	}
	for _, date := range d.dates {
		if n, _ := digits(date); n > longest.length() {
			return fmt.Errorf(`%v has no day %q: write "last day of %[1]v"`, time.Month(longest.number), date)
		}
	}
	return nil
}
