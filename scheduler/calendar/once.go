package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// A once has a single slot.
type once struct {
	at    time.Time
	moved bool // out of a gap that a clock change makes
}

func (o once) next(after time.Time) time.Time {
	if o.at.After(after) {
		return o.at
	}
	return time.Time{}
}

func (o once) fixed() bool { return true }

func (o once) key() string { return "once " + o.at.UTC().Format(time.RFC3339Nano) }

func parseOnce(text string, zone *time.Location) (series, error) {
	read, err := readTime(text, zone)
	if err != nil {
		return nil, err
	}
	return once{read.instant(), read.skipped() && !read.bare}, nil
}

const timeExample = `write one like "2027-06-01 09:00" or "2027-06-01T09:00:00Z"`

var (
	// The three parts of a date: 2027-06-01, 25/03/2027, 1 June 2027, Jun 1st, 2027.
	datePrefix = regexp.MustCompile(`(?i)^(?:` +
		`(\d{4})[-/.](\d\d?)[-/.](\d\d?)|` +
		`(\d\d?)[-/.](\d\d?)[-/.](\d{4})|` +
		`(\d\d?)(?:st|nd|rd|th)?[- ]([a-z]{3,9}),?[- ](\d{4})|` +
		`([a-z]{3,9}) (\d\d?)(?:st|nd|rd|th)?,? (\d{4}))`)
	// Hour, minute, second, fraction, am or pm, and zone. Any of them may be missing.
	clockText = regexp.MustCompile(`(?i)^(?:(?:T|,? (?:at )?)(\d\d?)(?::(\d\d)(?::(\d\d)(?:[.,](\d+))?)?)?(?: ?([ap])m\b)?)?` +
		`(?: ?(z|[-+]\d\d(?::?\d\d)?)| ([a-z]\S*))?$`)
	noon     = regexp.MustCompile(`(?i)\bnoon\b`)
	midnight = regexp.MustCompile(`(?i)\bmidnight\b`)
)

func startsWithDate(text string) bool { return datePrefix.MatchString(text) }

// ParseTime reads a date with an optional time of day: "2027-06-01 09:00", RFC 3339,
// "2027/6/1 9am", "1 June 2027 09:00 Asia/Tokyo". A bare date is the start of that day.
// A date such as 03/04/2027, which reads two ways, is refused.
//
// Text with no offset or zone of its own is in the given zone; nil means the machine's.
// The result is always in that zone. A time that a clock change skips becomes the end of
// the gap, and one that it repeats is the first of the two.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	if zone == nil {
		zone = time.Local
	}
	t, err := parseTime(strings.Join(strings.Fields(trim(text)), " "), zone)
	if err != nil {
		return time.Time{}, fmt.Errorf("%.80q: %w", text, err)
	}
	return t.In(zone), nil
}

func parseTime(text string, zone *time.Location) (time.Time, error) {
	read, err := readTime(text, zone)
	if err != nil {
		return time.Time{}, err
	}
	return read.instant(), nil
}

// A reading is a time as it was written.
type reading struct {
	wall     int64
	fraction time.Duration
	zone     *time.Location
	offset   bool // the zone is a mere offset
	bare     bool // it has no time of day
}

// skipped reports whether the clocks never show the reading.
func (r reading) skipped() bool {
	return wallOf(time.Unix(resolve(r.zone, r.wall), 0).In(r.zone)) != r.wall
}

func (r reading) instant() time.Time {
	t := time.Unix(resolve(r.zone, r.wall), 0).In(r.zone)
	if r.skipped() {
		return t // the end of a gap, which has no fraction
	}
	return t.Add(r.fraction)
}

func readTime(text string, zone *time.Location) (reading, error) {
	date := datePrefix.FindStringSubmatch(text)
	if date == nil {
		return reading{}, errors.New("not a date with a four-digit year: " + timeExample)
	}
	clock := clockText.FindStringSubmatch(midnight.ReplaceAllString(noon.ReplaceAllString(text[len(date[0]):], "12:00"), "00:00"))
	if clock == nil {
		return reading{}, errors.New("what follows the date is not a time of day: " + timeExample)
	}
	day, err := parseDate(date)
	if err != nil {
		return reading{}, err
	}
	second, err := parseClock(clock[1], clock[2], clock[3], strings.ToLower(clock[5]))
	if err != nil {
		return reading{}, err
	}
	switch offset, name := clock[6], clock[7]; {
	case strings.HasPrefix(offset, "-") && clock[1] == "":
		err = fmt.Errorf("%q may be an offset or the end of a range: %s", offset, timeExample)
	case offset != "":
		zone, err = parseOffset(offset)
	case name != "":
		zone, err = LoadZone(name)
	}
	return reading{
		wall: day*secondsPerDay + int64(second), fraction: time.Duration(number((clock[4] + "000000000")[:9])),
		zone: zone, offset: clock[6] != "", bare: clock[1] == "",
	}, err
}

// parseDate turns a match of datePrefix into days since 1970.
func parseDate(match []string) (int64, error) {
	var year, monthText, date string
	switch {
	case match[1] != "":
		year, monthText, date = match[1], match[2], match[3]
	case match[4] != "":
		a, b := number(match[4]), number(match[5])
		if a != b && min(a, b) >= 1 && max(a, b) <= 12 {
			return 0, fmt.Errorf(`the month could be %v or %v: write "%s-%02d-%02d" or "%[3]s-%02[5]d-%02[4]d"`,
				time.Month(a), time.Month(b), match[6], a, b)
		}
		year, monthText, date = match[6], match[5], match[4]
		if b > 12 {
			monthText, date = date, monthText
		}
	case match[7] != "":
		year, monthText, date = match[9], match[8], match[7]
	default:
		year, monthText, date = match[12], match[10], match[11]
	}

	n, err := monthField.value(strings.ToLower(monthText))
	if err != nil {
		return 0, fmt.Errorf("month %w", err)
	}
	t := time.Date(number(year), time.Month(n), number(date), 0, 0, 0, 0, time.UTC)
	if t.Day() != number(date) {
		return 0, fmt.Errorf("%v %s has no day %d", time.Month(n), year, number(date))
	}
	return t.Unix() / secondsPerDay, nil
}

// parseClock returns the second of the day. half is "a", "p" or "".
func parseClock(hourText, minuteText, secondText, half string) (int, error) {
	hour, minute, second := number(hourText), number(minuteText), number(secondText)
	switch {
	case half != "" && (hour < 1 || hour > 12):
		return 0, fmt.Errorf("with %sm the hour is from 1 to 12, not %d", half, hour)
	case half == "a":
		hour %= 12
	case half == "p":
		hour = hour%12 + 12
	case hourText != "" && minuteText == "":
		return 0, fmt.Errorf(`the time of day needs its minutes: write "%02d:00"`, hour)
	}
	if hour > 23 || minute > 59 || second > 59 {
		return 0, errors.New("no such time of day: they run from 00:00:00 to 23:59:59")
	}
	return hour*3600 + minute*60 + second, nil
}

// parseOffset reads Z, +02, +0200 or +02:00.
func parseOffset(text string) (*time.Location, error) {
	padded := strings.Replace(text[1:], ":", "", 1) + "0000"
	hours, minutes := number(padded[:2]), number(padded[2:4])
	// The limits are those of real zones, so that "09:00-17:00" is not taken for one.
	if hours > 14 || hours > 12 && text[0] == '-' || minutes > 59 {
		return nil, fmt.Errorf("no such offset as %s: they run from -12:00 to +14:00", text)
	}
	seconds := hours*3600 + minutes*60
	if text[0] == '-' {
		seconds = -seconds
	}
	return time.FixedZone("", seconds), nil
}

// number reads the few digits that a pattern has matched. No digits are 0.
func number(text string) (n int) {
	for _, digit := range text {
		n = n*10 + int(digit-'0')
	}
	return n
}
