package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
)

const spanExample = `write one like "every 15 minutes from 09:00 to 17:00", where both ends are slots`

// A beat is times of day at even steps, from first up to last. All are in seconds, and last
// is past a day's length for a span that crosses midnight.
type beat struct{ step, first, last int }

// wholeDay reports whether the beat goes on evenly from one day into the next.
func (b beat) wholeDay() bool {
	return secondsPerDay%b.step == 0 && b.first < b.step && b.last+b.step >= secondsPerDay+b.first
}

// fixed reports whether the beat names fixed times of day, as "0 9-17 * * *" does, rather
// than following real time, as "*/15 9-17 * * *" and "0 */6 * * *" do.
func (b beat) fixed() bool { return b.step >= 3600 && !b.wholeDay() }

// clocks returns the first three fields of cron lines that hold just the beat's times.
func (b beat) clocks() (clocks []string) {
	var seconds [24][60]set
	for t := b.first; t <= b.last; t += b.step {
		seconds[t/3600%24][t/60%60] |= 1 << (t % 60)
	}
	type pattern struct{ seconds, minutes set }
	var patterns []pattern // in the order of the day
	hours := map[pattern]set{}
	for hour := range seconds {
		minutes := map[set]set{}
		for minute, own := range &seconds[hour] {
			minutes[own] |= 1 << minute
		}
		for _, own := range &seconds[hour] {
			if p := (pattern{own, minutes[own]}); own != 0 {
				if hours[p] == 0 {
					patterns = append(patterns, p)
				}
				hours[p] |= 1 << hour
			}
		}
	}
	for _, p := range patterns {
		clocks = append(clocks, p.seconds.field()+" "+p.minutes.field()+" "+hours[p].field())
	}
	return clocks
}

var errTwoTimes = errors.New(`times of day are given twice: list them, as in "at 9:00 and 17:00", or join whole phrases with ";"`)

// setStep takes the length of a phrase's beat, and the "at :15" that may follow it.
func (p *phrase) setStep(text string, d time.Duration) error {
	switch {
	case p.step != 0 || p.times != nil:
		return errTwoTimes
	case d == 24*time.Hour:
		return fmt.Errorf(`%q is not a day when the clocks change, so it cannot go with other words: write one like "daily at 9:00"`, text)
	case d > 24*time.Hour:
		return fmt.Errorf("%q needs a first time to count from, and no other words: %s", text, anchorExample)
	case d <= 0 || d%time.Minute != 0 && (d%time.Second != 0 || time.Minute%d != 0):
		return errUneven(text)
	}
	p.step, p.stepText = int(d/time.Second), text
	if past, ok := strings.CutPrefix(p.at(1), ":"); ok && d%time.Hour == 0 && p.accept("at") {
		minute, ok := digits(past)
		if !ok || minute > 59 {
			return fmt.Errorf(`%q is not a minute: write one from ":00" to ":59"`, p.at(0))
		}
		p.take()
		p.minute = &minute
	}
	return nil
}

func errUneven(text string) error {
	return fmt.Errorf(`%q does not divide a minute, an hour or a day, so it cannot go with other words: write it alone, or choose a length like "every 15 minutes"`, text)
}

// readSpan reads what follows "from": "09:00 to 17:00".
func (p *phrase) readSpan() error {
	from, to := p.at(0), p.at(2)
	if p.span != nil || p.at(1) != "to" || !isTimeOfDay(from) || !isTimeOfDay(to) {
		return errors.New(`"from" starts a span of whole times of day: ` + spanExample)
	}
	p.words = p.words[3:]
	first, firstErr := parseTimeOfDay(from)
	last, lastErr := parseTimeOfDay(to)
	if err := cmp.Or(firstErr, lastErr, checkHalves([]string{from, to})); err != nil {
		return err
	}
	if last < first {
		if inEitherHalf(to) {
			return errEitherHalf(to) // "from 9:00 to 5:00"
		}
		last += secondsPerDay
	}
	p.span = &beat{first: first, last: last}
	return nil
}

// checkBeat refuses a step and a span that do not fit each other, or the days.
func (p *phrase) checkBeat() error {
	divides := func(unit, whole int) bool { return p.step%unit == 0 && whole%p.step == 0 }
	switch {
	case p.span == nil && p.step != 0 && !divides(1, 60) && !divides(60, 3600) && !divides(3600, secondsPerDay):
		return errUneven(p.stepText)
	case p.span == nil:
		return nil
	case p.step == 0:
		return errors.New("a span needs a beat: " + spanExample)
	case p.minute != nil && *p.minute*60 != p.span.first%3600:
		return fmt.Errorf(`":%02d" is not the minute at which the span starts: drop it`, *p.minute)
	case p.span.last >= secondsPerDay && (p.days != nil || p.months != 0):
		return errors.New(`the hours after midnight may or may not be of the same days: end the span at 23:59, and join a phrase for the rest with ";"`)
	}
	return nil
}

// beatClocks returns the first three fields of the cron lines of a phrase with a beat, and
// whether they name fixed times.
func (p *phrase) beatClocks() (clocks []string, fixed bool) {
	b := beat{step: p.step, last: secondsPerDay - 1}
	if p.span != nil {
		b.first, b.last = p.span.first, p.span.last
	} else if p.minute != nil {
		b.first = *p.minute * 60
	}
	b.last -= (b.last - b.first) % b.step
	return b.clocks(), b.fixed()
}

// beatOf returns the beat that has just the given times of day, which are sorted.
func beatOf(times []int) (beat, bool) {
	if len(times) < 2 {
		return beat{}, false
	}
	b := beat{times[1] - times[0], times[0], times[len(times)-1]}
	for i, t := range times {
		if t != b.first+i*b.step {
			return beat{}, false
		}
	}
	return b, true
}
