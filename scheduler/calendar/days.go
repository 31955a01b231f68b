package calendar

import (
	"fmt"
	"time"
)

// A month is one month of one year.
type month struct {
	year, number int
	first        int64 // its first day, in days since 1970
}

// monthOf returns the month that holds a day since 1970, and the day's date in it.
func monthOf(day int64) (m month, date int) {
	year, number, date := time.Unix(day*secondsPerDay, 0).UTC().Date()
	return month{year, int(number), day - int64(date-1)}, date
}

func january(year int) month {
	return month{year, 1, time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay}
}

func (m month) following() month {
	return month{m.year + m.number/12, m.number%12 + 1, m.first + int64(m.length())}
}

func (m month) length() int {
	if m.number == 2 && m.year%4 == 0 && (m.year%100 != 0 || m.year%400 == 0) {
		return 29
	}
	return [...]int{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}[m.number-1]
}

// weekday returns the day of the week of a date, with Sunday as 0.
func (m month) weekday(date int) int {
	const thursday = 4 // 1970-01-01
	return (int(m.first%7) + 7 + thursday + date - 1) % 7
}

// nearestWeekday moves a date off the weekend without leaving the month.
func (m month) nearestWeekday(date int) int {
	switch time.Weekday(m.weekday(date)) {
	case time.Saturday:
		if date == 1 {
			return 3
		}
		return date - 1
	case time.Sunday:
		if date == m.length() {
			return date - 2
		}
		return date + 1
	}
	return date
}

// days is the two day fields of a cron line.
type days struct {
	// The day of month.
	dates       set // 15
	beforeLast  set // L is 0, L-2 is 2
	nearWeekday set // 15W
	nearLast    set // L-2W is 2; never 0, which is LW
	// The day of week.
	nth  set // THU#2 is 7*(2-1) + 4; a plain THU is all five Thursdays
	last set // 5L

	lastWeekday bool // LW, of the day of month
	either      bool // a day needs to match only one of the fields
}

// everyWeek, times a set of days of the week, repeats that set for five weeks.
const everyWeek set = 1 | 1<<7 | 1<<14 | 1<<21 | 1<<28

var allDays = days{dates: between(1, 31), nth: between(0, 6) * everyWeek}

// in returns the dates of a month that match.
func (d *days) in(m month) set {
	length := m.length()

	byDate := d.dates
	for n := d.beforeLast.from(0); n < length; n = d.beforeLast.from(n + 1) {
		byDate |= 1 << (length - n)
	}
	for n := d.nearWeekday.from(1); n <= length; n = d.nearWeekday.from(n + 1) {
		byDate |= 1 << m.nearestWeekday(n)
	}
	for n := d.nearLast.from(1); n < length; n = d.nearLast.from(n + 1) {
		byDate |= 1 << m.nearestWeekday(length-n)
	}
	if d.lastWeekday {
		byDate |= 1 << m.nearestWeekday(length)
	}

	// week turns days of the week into the dates that they have in the seven from a date.
	week := func(weekdays set, date int) set {
		weekdays &= between(0, 6)
		return (weekdays | weekdays<<7) >> m.weekday(date) & between(0, 6) << date
	}
	byWeekday := week(d.last, length-6)
	for n := range 5 {
		byWeekday |= week(d.nth>>(7*n), 7*n+1)
	}

	if d.either {
		return (byDate | byWeekday) & between(1, length)
	}
	return byDate & byWeekday & between(1, length)
}

func (d *days) key() string {
	key := fmt.Sprintf("%x %x %x %t %x %x %t", d.dates, d.beforeLast, d.nearWeekday, d.lastWeekday, d.nth, d.last, d.either)
	if d.nearLast != 0 {
		key += fmt.Sprintf(" %x", d.nearLast)
	}
	return key
}
