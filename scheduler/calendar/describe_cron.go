package calendar

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

func (c *cron) describe(zone *time.Location) string {
	_, text := c.describeWith(nil, zone)
	return text
}

// describeWith describes c along with those that follow it on the same days, and returns
// how many series that makes.
func (c *cron) describeWith(following []series, zone *time.Location) (n int, text string) {
	days, times := c.describeDays(), c.fewTimes()
	n, text = c.describeSpan(following, days)
	if n == 0 && times == nil {
		n, text = 1, c.describeBeat()
	}
	if n > 0 {
		if days != "daily" {
			text = days + ", " + text
		}
		return n, text + otherZone(c.zone, zone)
	}
	for n = 1; n <= len(following); n++ {
		next, ok := following[n-1].(*cron)
		if !ok || next.zone != c.zone || next.fewTimes() == nil || next.describeDays() != days {
			break
		}
		times = append(times, next.fewTimes()...)
	}
	slices.Sort(times)
	var clocks []string
	for _, second := range slices.Compact(times) {
		clocks = append(clocks, clockOf(second))
	}
	return n, days + " at " + list(clocks) + otherZone(c.zone, zone)
}

// describeSpan describes c and all that follow it on the same days, if together they are one
// beat with too many times to list. Otherwise n is 0.
func (c *cron) describeSpan(following []series, days string) (n int, text string) {
	var times []int
	for _, s := range following {
		next, ok := s.(*cron)
		if !ok || next.zone != c.zone || next.fixed() != c.fixed() || next.describeDays() != days {
			break
		}
		n, times = n+1, append(times, next.times()...)
		if len(times) > secondsPerDay {
			return 0, "" // they overlap, which the lines of one beat never do
		}
	}
	if n == 0 {
		return 0, ""
	}
	times = append(times, c.times()...)
	slices.Sort(times)
	b, ok := beatOf(slices.Compact(times))
	if !ok || b.fixed() != c.fixed() || c.fixed() && len(times) <= few {
		return 0, ""
	}
	return n + 1, interval{period: int64(b.step) * 1000}.describe(nil) + " from " + clockOf(b.first) + " to " + clockOf(b.last)
}

// few is the most times of day that a description lists for one line.
const few = 6

// fewTimes returns the fixed times of day, if they are few enough to list.
func (c *cron) fewTimes() []int {
	if !c.fixed() || c.timesBefore(secondsPerDay) > few {
		return nil
	}
	return c.times()
}

// times returns the matching seconds of the day.
func (c *cron) times() (times []int) {
	for second, ok := c.nextTimeOfDay(0); ok; second, ok = c.nextTimeOfDay(second + 1) {
		times = append(times, second)
	}
	return times
}

// describeBeat describes times of day that are too many to list.
func (c *cron) describeBeat() string {
	seconds, minutes, hours := c.seconds.members(), c.minutes.members(), c.hours.members()
	first := hours[0]*3600 + minutes[0]*60 + seconds[0]
	last := slices.Max(hours)*3600 + slices.Max(minutes)*60 + slices.Max(seconds)

	// span ends the text of a beat. Where a phrase with those words would take clock changes
	// in another way than c does, it says so.
	span := func(step int) string {
		text := " from " + clockOf(first) + " to " + clockOf(last)
		switch {
		case step == 0 || c.fixed() == (beat{step, first, last}).fixed():
			return text
		case c.fixed():
			return text + ", as fixed times"
		}
		return text + ", in real time"
	}

	var text string
	period := 0 // in seconds, where the text is a beat of the phrases
	switch bySecond, byMinute := c.seconds.step(60), c.minutes.step(60); {
	case len(seconds) == 1 && len(minutes) == 1:
		step := c.hours.step(24)
		if b, even := beatOf(hours); even {
			step = b.step
		}
		switch {
		case step == 24:
			return "every 24 hours, at " + clockOf(first)
		case step > 1:
			return every(step, "hour") + span(step*3600)
		case first%3600 != 0:
			text = " at " + clockOf(first)[2:]
		}
		text, period = "hourly"+text, 3600
		if len(hours) == 24 {
			return text
		}
	case bySecond == 60 && byMinute != 0:
		text, period = every(byMinute, "minute"), byMinute*60
	case bySecond != 0 && byMinute == 1:
		text, period = every(bySecond, "second"), bySecond
	case bySecond == 60:
		text = "hourly at " + numbered("minute", minutes)
	case byMinute == 1:
		text = "every minute at " + numbered("second", seconds)
	default:
		text = "hourly at " + numbered("second", seconds) + " of " + numbered("minute", minutes)
	}

	switch {
	case len(hours) == 24 && (period == 0 || fitsClock(c.zone, int64(period)*1000)):
		return text // also as an interval, it has these slots
	case slices.Max(hours)-hours[0] == len(hours)-1:
		return text + span(period)
	}
	return text + " during " + numbered("hour", hours)
}

func numbered(unit string, numbers []int) string {
	if len(numbers) > 1 {
		unit += "s"
	}
	return unit + " " + list(runs(numbers, strconv.Itoa))
}

// describeDays describes the day, month and year fields.
func (c *cron) describeDays() string {
	d := c.days
	anyDate, anyWeekday := d.dates == allDays.dates, d.nth == allDays.nth
	var in, of = "", " of the month"
	months := list(runs(c.months.members(), func(n int) string { return time.Month(n).String() }))
	if c.months != between(1, 12) {
		in, of = " in "+months, " of "+months
	}

	var text string
	switch {
	case anyDate && anyWeekday, d.either && (anyDate || anyWeekday):
		text = "daily" + in
	case anyDate:
		text = d.describeWeekdays() + in
	case anyWeekday && d.beforeLast == 0 && d.nearWeekday == 0 && d.nearLast == 0 && !d.lastWeekday && c.months.below(13) == 1:
		text = months + " " + list(runs(d.dates.members(), strconv.Itoa))
	case anyWeekday:
		text = d.describeDates() + of
	case d.either:
		text = d.describeDates() + of + " and also " + d.describeWeekdays() + in
	default:
		text = d.describeWeekdays() + " that fall on the " + d.describeDates() + of
	}
	if c.years != nil {
		text += " in " + list(runs(c.years, strconv.Itoa))
	}
	return text
}

func (d *days) describeDates() string {
	items := runs(d.dates.members(), ordinal)
	if d.dates == between(1, 31)&0xaaaaaaaa {
		items = []string{"odd days"}
	}
	for _, n := range d.nearWeekday.members() {
		items = append(items, "weekday nearest the "+ordinal(n))
	}
	for _, n := range slices.Backward(d.beforeLast.members()) {
		if n == 0 {
			items = append(items, "last day")
		} else {
			items = append(items, ordinal(n+1)+"-last day")
		}
	}
	for _, n := range slices.Backward(d.nearLast.members()) {
		items = append(items, "weekday nearest the "+ordinal(n+1)+"-last day")
	}
	if d.lastWeekday {
		// "1st and last weekday" would be two weekdays.
		if n := len(items) - 1; n >= 0 && !strings.Contains(items[n], "day") {
			items[n] += " day"
		}
		items = append(items, "last weekday")
	}
	return list(items)
}

func (d *days) describeWeekdays() string {
	var weekly set // with Sunday as 7, where people list it
	var monthly []string
	for n := 1; n <= 7; n++ {
		weekday := time.Weekday(n % 7)
		if all := everyWeek << weekday; d.nth&all == all {
			weekly |= 1 << n
			continue
		}
		for week := range 5 {
			if d.nth.has(7*week + int(weekday)) {
				monthly = append(monthly, fmt.Sprint(ordinal(week+1), " ", weekday))
			}
		}
		if d.last.has(int(weekday)) {
			monthly = append(monthly, fmt.Sprint("last ", weekday))
		}
	}
	items := runs(weekly.members(), func(n int) string { return time.Weekday(n%7).String() + "s" })
	switch weekly {
	case between(1, 5):
		items = []string{"weekdays"}
	case between(6, 7):
		items = []string{"weekends"}
	}
	return list(append(items, monthly...))
}
