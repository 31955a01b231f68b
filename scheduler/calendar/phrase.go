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
	text   string   // all of it, as it was written
	period string   // "day", "week", "month" or "year", if the phrase names one
	days   []dayset // more than one for "june 1 and dec 25"
	months set      // of "in june"; none for all
	times  []int    // seconds of the day

	// A beat, in place of times.
	step     int    // in seconds
	stepText string // as it was written
	minute   *int   // of "hourly at :15"
	span     *beat  // of "from 09:00 to 17:00", with no step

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
	if mark := doubledMark.FindString(text); mark != "" {
		return nil, errMark(mark)
	}
	p := &phrase{words: splitWords(text), text: text}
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
		return p.setStep(word, time.Hour)
	case word == "at" || isTimeOfDay(word):
		p.accept("at")
		return p.readTimes()
	case p.accept("from"):
		return p.readSpan()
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
		if period := map[time.Duration]string{24 * time.Hour: "day", 7 * 24 * time.Hour: "week"}[d]; period != "" && dayUnit.MatchString(count+length) {
			return p.setPeriod(period)
		}
		return p.setStep("every "+length, d)
	case isNumber(word) && monthUnit.MatchString(word+p.at(1)):
		return errMonths
	}
	if n, ok := ordinalOf(word); ok && n > 1 && (isWeekday(p.at(1)) || p.at(1) == "day") {
		p.doubtful = word + " " + p.at(1)
	}
	return p.readDays()
}

func (p *phrase) readTimes() error {
	if p.step != 0 {
		return fmt.Errorf(`%q cannot go with an interval: write one like "hourly at :15" for a minute of each hour, or "daily at 9:15"`, p.at(0))
	}
	if p.times != nil {
		return errTwoTimes
	}
	var written []string
	for more := true; more; more = p.more(func(word string) bool { return isTimeOfDay(word) || isNumber(word) && !isMonth(p.at(2)) }) {
		if len(p.words) == 0 {
			return p.unexpected()
		}
		word := p.take()
		second, err := parseTimeOfDay(word)
		if err != nil {
			return err
		}
		p.times, written = append(p.times, second), append(written, word)
		if p.at(0) == "and" && p.at(1) == "at" { // "at 9 and at 17"
			p.words = slices.Delete(p.words, 1, 2)
		}
	}
	if err := checkHalves(written); err != nil {
		return err
	}
	if p.days != nil && p.at(0) == "and" && (isWeekday(p.at(1)) || isPlace(p.at(1)) || isMonth(p.at(1))) {
		return errTwoDays(p.at(1))
	}
	return nil
}

// checkHalves refuses the "8" of "8 and 9pm".
func checkHalves(times []string) error {
	hasHalf := func(word string) bool { return timeOfDay.MatchString(word) && strings.Contains(word, "m") }
	if i := slices.IndexFunc(times, inEitherHalf); i >= 0 && slices.ContainsFunc(times, hasHalf) {
		return errEitherHalf(times[i])
	}
	return nil
}

// inEitherHalf reports whether a time could be on a clock of 12 hours that lacks its am or pm.
func inEitherHalf(word string) bool {
	m := timeOfDay.FindStringSubmatch(word)
	return m != nil && m[4] == "" && word[0] != '0' && number(m[1]) <= 12
}

func errEitherHalf(word string) error {
	return fmt.Errorf(`%q could be in either half of the day: write "%[1]sam" or "%[1]spm"`, word)
}

// everyNth matches the start of "every 2nd thursday".
var everyNth = regexp.MustCompile(`(?i)\b(?:every|each) (\w+ \pL+)`)

// errDoubtful refuses "every 2nd thursday".
func (p *phrase) errDoubtful() error {
	reason := fmt.Sprintf(`"every %s" may or may not count within the month:`, p.doubtful)
	other := `for every other week ` + anchorExample
	for _, at := range everyNth.FindAllStringSubmatchIndex(p.text, -1) {
		days := p.text[at[2]:at[3]]
		line := p.text[:at[0]] + days + " of the month" + p.text[at[1]:]
		if !strings.EqualFold(days, p.doubtful) {
			continue
		}
		if _, err := readPhrase(line); err == nil {
			return advice{reason, []choice{{line, "if it does; " + other}}}
		}
	}
	return fmt.Errorf(`%s add "of the month" if it does; %s`, reason, other)
}

// check refuses clauses that leave something open, or contradict each other.
func (p *phrase) check() error {
	inMonths := p.months != 0 || slices.ContainsFunc(p.days, func(d dayset) bool { return d.months != 0 })
	monthly := slices.ContainsFunc(p.days, func(d dayset) bool { return d.monthly })
	timed := p.times != nil || p.step != 0
	if err := p.checkBeat(); err != nil {
		return err
	}
	switch {
	case p.doubtful != "" && p.period != "month" && !inMonths:
		return p.errDoubtful()
	case p.months != 0 && slices.ContainsFunc(p.days, func(d dayset) bool { return d.months != 0 }):
		return errors.New(`months are given twice: write one like "1st of june and december" or "june 1 and december 25"`)
	case p.days == nil && p.period == "" && p.step == 0:
		return advice{"it does not say on which days:", []choice{{"daily " + p.text, "for all of them"}}}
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
	clocks, fixed := p.clocks()
	for _, d := range days {
		fields := []string{fieldOf(d.dates), (d.months | p.months).field(), fieldOf(d.weekdays)}
		for _, clock := range clocks {
			c, err := parseFields(append(strings.Fields(clock), fields...))
			if err != nil {
				return nil, err
			}
			if err := d.exists(c.months); err != nil {
				return nil, err
			}
			c.zone, c.starless = zone, fixed
			if p.period == "week" && p.days == nil {
				c.notes = []string{`a week starts on Sunday here; for systemd's "weekly", write "monday"`}
			}
			all = append(all, c)
		}
	}
	return all, nil
}

// clocks returns the first three fields of as few cron lines as hold just the phrase's
// times: 9:15 and 17:45 need two, since one would have 9:45 as well. It also reports whether
// they are fixed times.
func (p *phrase) clocks() (clocks []string, fixed bool) {
	if p.step != 0 {
		return p.beatClocks()
	}
	if p.times == nil {
		return []string{"0 0 0"}, true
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
	return clocks, true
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
