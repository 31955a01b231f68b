package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/spell"
)

// A phrase gathers the clauses of a schedule in words, which may come in any order.
// It ends up as cron lines, so that both spellings give one rule and one key.
type phrase struct {
	words
	period string   // "day", "week", "month" or "year", if the phrase names one
	days   []dayset // more than one for "june 1 and dec 25"
	months set      // of "in june"; none for all
	times  []int    // seconds of the day
	beat   string   // cron's second, minute and hour, in place of times
	// doubtful is the "2nd" of "every 2nd thursday", which needs a month to be clear.
	doubtful string
}

// capitalM finds the one unit whose letter case matters, before the phrase loses it.
var capitalM = regexp.MustCompile(`\d+ ?M\b`)

var periods = map[string]string{"daily": "day", "weekly": "week", "monthly": "month", "yearly": "year"}

func parsePhrase(text string, zone *time.Location) ([]series, error) {
	p, err := readPhrase(text)
	if err != nil {
		return nil, err
	}
	return p.series(zone)
}

func readPhrase(text string) (*phrase, error) {
	if length := capitalM.FindString(text); length != "" {
		if _, err := spell.Duration(length); err != nil {
			return nil, err
		}
	}
	p := &phrase{words: splitWords(text)}
	for {
		if err := p.clause(); err != nil {
			return nil, err
		}
		if len(p.words) == 0 {
			return p, p.check()
		}
		p.accept("and")
	}
}

func (p *phrase) clause() error {
	word, next := p.at(0), p.at(1)
	switch {
	case periods[word] != "":
		return p.setPeriod(periods[p.take()])
	case word == "hourly":
		p.take()
		return p.setBeat(word, time.Hour)
	case word == "at" || isTimeOfDay(word):
		p.accept("at")
		return p.readTimes()
	case word == "every":
		p.take()
		return p.readEvery()
	case p.accept("of", "month"), p.accept("of", "every", "month"):
		return p.setPeriod("month")
	case (word == "in" || word == "of") && isMonth(next) && p.months == 0:
		p.take()
		p.months = p.readMonths()
		return nil
	case word == "on" && next == "every":
		p.take()
		return nil
	}
	p.accept("on")
	return p.readDays()
}

func (p *phrase) setPeriod(period string) error {
	if p.period != "" && p.period != period {
		return fmt.Errorf("it cannot be both every %q and every %q: %s", p.period, period, phraseExample)
	}
	p.period = period
	return nil
}

// readEvery reads what follows "every": a period, a beat or days.
func (p *phrase) readEvery() error {
	word := p.at(0)
	switch {
	case slices.Contains([]string{"day", "week", "month", "year"}, word):
		return p.setPeriod(p.take())
	case word == "second" && (isWeekday(p.at(1)) || p.at(1) == "day"):
		// An ordinal, and not the unit.
	case isNumber(word) && isDuration(word+" "+p.at(1)), !isNumber(word) && isDuration("1 "+word):
		length, count := p.take(), "1 "
		for isNumber(length) || isNumber(p.at(0)) && isDuration(length+" "+p.at(0)+" "+p.at(1)) {
			if !isNumber(length) {
				length += " " + p.take()
			}
			length, count = length+" "+p.take(), ""
		}
		d, _ := spell.Duration(count + length) // checked above
		return p.setBeat("every "+length, d)
	case isNumber(word) && monthUnit.MatchString(word+p.at(1)):
		return errMonths
	}
	if n, ok := ordinalOf(word); ok && n > 1 && (isWeekday(p.at(1)) || p.at(1) == "day") {
		p.doubtful = word + " " + p.at(1)
	}
	return p.readDays()
}

var errTwoTimes = errors.New(`times of day are given twice: list them, as in "at 9:00 and 17:00", or join whole phrases with ";"`)

// setBeat takes an interval that cron can keep exactly.
func (p *phrase) setBeat(text string, d time.Duration) error {
	const day = 24 * time.Hour
	divides := func(unit, whole time.Duration) bool { return d > 0 && d < whole && d%unit == 0 && whole%d == 0 }
	switch {
	case p.beat != "" || p.times != nil:
		return errTwoTimes
	case divides(time.Second, time.Minute):
		p.beat = fmt.Sprintf("*/%d * *", d/time.Second)
	case divides(time.Minute, time.Hour):
		p.beat = fmt.Sprintf("0 */%d *", d/time.Minute)
	case divides(time.Hour, day):
		minute := 0
		if past, ok := strings.CutPrefix(p.at(1), ":"); ok && p.accept("at") {
			if minute, ok = digits(past); !ok || minute > 59 {
				return fmt.Errorf(`%q is not a minute: write one from ":00" to ":59"`, p.at(0))
			}
			p.take()
		}
		p.beat = fmt.Sprintf("0 %d */%d", minute, d/time.Hour)
	case d >= day:
		return fmt.Errorf("%q needs a first time to count from, and no other words: %s", "every "+spell.FormatDuration(d), anchorExample)
	default:
		return fmt.Errorf(`%q does not divide a minute, an hour or a day, so it cannot go with other words: write it alone, or choose a length like "every 15 minutes"`, text)
	}
	return nil
}

func (p *phrase) readTimes() error {
	if p.beat != "" {
		return fmt.Errorf(`%q cannot go with an interval: write "hourly at :15" for a minute of each hour, or "daily at 9:15"`, p.at(0))
	}
	if p.times != nil {
		return errTwoTimes
	}
	var open string // a time that could be in either half of the day
	halves := false
	for more := true; more; more = p.more(func(word string) bool { return isTimeOfDay(word) || isNumber(word) && !isMonth(p.at(2)) }) {
		if len(p.words) == 0 {
			return p.unexpected()
		}
		word := p.take()
		second, err := parseTimeOfDay(word)
		if err != nil {
			return err
		}
		if m := timeOfDay.FindStringSubmatch(word); m != nil && m[4] != "" {
			halves = true
		} else if m != nil && word[0] != '0' && number(m[1]) <= 12 {
			open = word
		}
		p.times = append(p.times, second)
		if p.at(0) == "and" && p.at(1) == "at" { // "at 9 and at 17"
			p.words = slices.Delete(p.words, 1, 2)
		}
	}
	if halves && open != "" {
		return fmt.Errorf(`%q could be in either half of the day: write "%[1]sam" or "%[1]spm"`, open)
	}
	if p.days != nil && p.at(0) == "and" && (isWeekday(p.at(1)) || isPlace(p.at(1)) || isMonth(p.at(1))) {
		return errTwoDays(p.at(1))
	}
	return nil
}

// check refuses clauses that leave something open, or contradict each other.
func (p *phrase) check() error {
	inMonths := p.months != 0 || slices.ContainsFunc(p.days, func(d dayset) bool { return d.months != 0 })
	monthly := slices.ContainsFunc(p.days, func(d dayset) bool { return d.monthly })
	timed := p.times != nil || p.beat != ""
	switch {
	case p.doubtful != "" && p.period != "month" && !inMonths:
		return fmt.Errorf(`"every %s" may or may not count within the month: write "%[1]s of the month", or %s`, p.doubtful, strings.TrimPrefix(anchorExample, "write "))
	case p.months != 0 && slices.ContainsFunc(p.days, func(d dayset) bool { return d.months != 0 }):
		return errors.New(`months are given twice: write "1st of june and december" or "june 1 and december 25"`)
	case p.days == nil && p.period == "" && p.beat == "":
		return errors.New(`it does not say on which days: add them, as in "daily at 9:00" or "mondays in june"`)
	case p.days == nil && p.period != "" && p.period != "day" && (timed || inMonths):
		return fmt.Errorf(`it does not say which day of the %q: add one, as in "monday at 9:00", "monthly on the 1st at 9:00" or "june 1 at 9:00"`, p.period)
	case p.days != nil && (p.period == "day" && monthly || p.period == "week" && monthly || p.period == "month" && !monthly || p.period == "year" && !inMonths):
		return fmt.Errorf("those days do not come once in every %q: %s", p.period, phraseExample)
	}
	return nil
}

// series writes the phrase as cron lines, and parses those.
func (p *phrase) series(zone *time.Location) (all []series, err error) {
	days := p.days
	if days == nil {
		days = []dayset{map[string]dayset{
			"week": {weekdays: []string{"0"}}, "month": {dates: []string{"1"}}, "year": {dates: []string{"1"}, months: 1 << 1},
		}[p.period]}
	}
	for _, d := range days {
		fields := []string{fieldOf(d.dates), (d.months | p.months).field(), fieldOf(d.weekdays)}
		for _, clock := range p.clocks() {
			c, err := parseFields(append(strings.Fields(clock), fields...))
			if err != nil {
				return nil, err
			}
			if err := d.exists(c.months); err != nil {
				return nil, err
			}
			c.zone = zone
			all = append(all, c)
		}
	}
	return all, nil
}

// clocks returns the first three fields of as few cron lines as hold just the phrase's
// times: 9:15 and 17:45 need two, since one would have 9:45 as well.
func (p *phrase) clocks() (clocks []string) {
	if p.times == nil {
		return []string{cmp.Or(p.beat, "0 0 0")}
	}
	hours := map[int]set{} // by the second of the hour
	for _, second := range p.times {
		hours[second%3600] |= 1 << (second / 3600)
	}
	for _, second := range p.times {
		own, minutes := hours[second%3600], set(0)
		for other, its := range hours {
			if its == own && other%60 == second%60 {
				minutes |= 1 << (other / 60)
			}
		}
		if clock := fmt.Sprint(second%60, " ", minutes.field(), " ", own.field()); !slices.Contains(clocks, clock) {
			clocks = append(clocks, clock)
		}
	}
	return clocks
}

// fieldOf writes items as a field of cron, in which none means any.
func fieldOf(items []string) string { return cmp.Or(strings.Join(items, ","), "*") }

func (s set) field() string {
	var items []string
	for _, n := range s.members() {
		items = append(items, strconv.Itoa(n))
	}
	return fieldOf(items)
}
