package calendar

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Describe returns the rule in English: "2nd Thursday at 12:00". Times are in the rule's
// zone, unless another is named. The wording is for people, and may change. Where it is
// itself a schedule, it has the same slots.
func (r *Rule) Describe() string {
	parts := describeAll(r.series, r.zone)
	if r.atStart {
		parts = append(parts, "when the daemon starts")
	}
	if len(parts) == 0 {
		return "only when triggered"
	}
	return strings.Join(parts, "; ")
}

// describeAll tells neighbors that differ only in their times of day as one.
func describeAll(all []series, zone *time.Location) (parts []string) {
	for len(all) > 0 {
		n, text := 1, ""
		switch s := all[0].(type) {
		case *cron:
			n, text = s.describeWith(all[1:], zone)
		case limited:
			n, text = s.describeWith(all[1:], zone)
		default:
			text = s.describe(zone)
		}
		parts, all = append(parts, text), all[n:]
	}
	return parts
}

func (i interval) describe(*time.Location) string {
	length := time.Duration(i.period) * time.Millisecond
	switch {
	case length%time.Hour == 0:
		return every(int64(length/time.Hour), "hour")
	case length%time.Minute == 0:
		return every(int64(length/time.Minute), "minute")
	case length%time.Second == 0:
		return every(int64(length/time.Second), "second")
	}
	return every(length.Milliseconds(), "millisecond")
}

func (o once) describe(zone *time.Location) string {
	return "once, on " + o.at.In(zone).Format("Monday ") + timeText(o.at, zone)
}

func every[N int | int64](n N, unit string) string {
	if n == 1 {
		return "every " + unit
	}
	return fmt.Sprintf("every %d %ss", n, unit)
}

// timeText writes an instant briefly, with its offset only where the clocks show it twice.
func timeText(t time.Time, zone *time.Location) string {
	t = t.In(zone)
	layout := "2006-01-02 15:04"
	if t.Second() != 0 || t.Nanosecond() != 0 {
		layout += ":05.999999999"
	}
	if resolve(zone, wallOf(t)) != t.Unix() {
		layout += "Z07:00"
	}
	return t.Format(layout)
}

// wallOf returns what the clocks of a time's own zone read.
func wallOf(t time.Time) int64 {
	_, offset := t.Zone()
	return t.Unix() + int64(offset)
}

// clockOf writes a second of the day: "09:00", "09:00:30".
func clockOf(second int) string {
	text := fmt.Sprintf("%02d:%02d", second/3600, second/60%60)
	if second%60 != 0 {
		text += fmt.Sprintf(":%02d", second%60)
	}
	return text
}

// otherZone names a series' zone, unless it is the rule's.
func otherZone(own, zone *time.Location) string {
	if own.String() == zone.String() {
		return ""
	}
	return " (" + own.String() + ")"
}

// list writes "a", "a and b" or "a, b and c".
func list(items []string) string {
	if n := len(items) - 1; n > 0 {
		return strings.Join(items[:n], ", ") + " and " + items[n]
	}
	return strings.Join(items, "")
}

// runs names sorted numbers, with four or more in a row as "9 to 17".
func runs(numbers []int, name func(int) string) (items []string) {
	for len(numbers) > 0 {
		n := 1
		for n < len(numbers) && numbers[n] == numbers[0]+n {
			n++
		}
		if n < 4 {
			items, numbers = append(items, name(numbers[0])), numbers[1:]
		} else {
			items, numbers = append(items, name(numbers[0])+" to "+name(numbers[n-1])), numbers[n:]
		}
	}
	return items
}

func ordinal(n int) string {
	if last := n % 10; last >= 1 && last <= 3 && n/10 != 1 {
		return strconv.Itoa(n) + [...]string{"st", "nd", "rd"}[last-1]
	}
	return strconv.Itoa(n) + "th"
}

func (s set) members() (numbers []int) {
	for n := s.from(0); n != none; n = s.from(n + 1) {
		numbers = append(numbers, n)
	}
	return numbers
}

// step returns n if the set is the multiples of n in a field that n divides, or else 0.
func (s set) step(size int) int {
	numbers := s.members()
	step := size / len(numbers)
	if size%len(numbers) != 0 || slices.ContainsFunc(numbers, func(n int) bool { return n%step != 0 }) {
		return 0
	}
	return step
}
