package secret

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

const (
	// cutMark ends a text that the sandbox has cut short. What it leaves of a secret is masked
	// from shortestCut bytes on: fewer are too often the end of an ordinary word.
	cutMark     = "..."
	shortestCut = 4
)

// An ending says what follows a text.
type ending int

const (
	whole     ending = iota // nothing
	continued               // another piece
	stopped                 // nothing, though its writer may have had more to say
)

// A span is the part of a text from start up to end.
type span struct{ start, end int }

// An attempt is a span that spells the first bytes of a pattern.
type attempt struct {
	span
	pattern, matched int
}

// A search passes over a text once, and follows every reading of it at the same time. So
// its work for each byte depends on the patterns alone.
type search struct {
	mask   *Mask
	text   []byte
	ending ending

	attempts, spare []attempt
	readings        []reading
	found           []span
}

// search returns where the secrets are, in order of their starts, and the length of the
// text that no later piece can change.
func (m *Mask) search(text []byte, e ending) (found []span, settled int) {
	s := search{mask: m, text: text, ending: e}
	at := 0
	for ; at < len(text); at++ {
		if len(s.attempts) == 0 && !m.opens[text[at]] {
			continue
		}
		if e == continued && undecided(text[at:]) {
			break
		}
		s.step(at)
	}
	settled = at
	for _, a := range s.attempts {
		if e == continued {
			settled = min(settled, a.start)
		} else if e == stopped && a.matched >= shortestLine {
			s.found = append(s.found, span{a.start, len(text)})
		}
	}
	slices.SortFunc(s.found, func(a, b span) int { return a.start - b.start })
	return s.found, settled
}

// step takes the attempts that end at this offset further, and begins new ones.
func (s *search) step(at int) {
	s.readings = appendReadings(s.readings[:0], s.text[at:])
	before := s.attempts
	s.attempts, s.spare = s.spare[:0], before
	cut, shortest := s.cut(at)
	for _, a := range before {
		if a.end > at { // it has read an escape that reaches past here
			s.attempts = append(s.attempts, a)
			continue
		}
		if shortest > 0 && a.matched >= shortest {
			s.found = append(s.found, span{a.start, cut})
		}
		for _, r := range s.readings {
			s.extend(a, r)
		}
	}
	for _, r := range s.readings {
		for _, pattern := range s.mask.byFirstByte[r.means[0]] {
			s.extend(attempt{span: span{at, at}, pattern: pattern}, r)
		}
	}
	if len(s.readings) > 1 {
		s.dropTwins()
	}
}

func (s *search) extend(a attempt, r reading) {
	pattern := s.mask.patterns[a.pattern]
	if !strings.HasPrefix(pattern[a.matched:], r.means) {
		return
	}
	a.end += r.width
	a.matched += len(r.means)
	if a.matched == len(pattern) {
		s.found = append(s.found, a.span)
	} else {
		s.attempts = append(s.attempts, a)
	}
}

// dropTwins keeps the longest of the attempts that have the same future. In a row of
// backslashes they would double at each step.
func (s *search) dropTwins() {
	future := func(a, b attempt) int { return cmp.Or(a.pattern-b.pattern, a.matched-b.matched, a.end-b.end) }
	slices.SortFunc(s.attempts, func(a, b attempt) int { return cmp.Or(future(a, b), a.start-b.start) })
	s.attempts = slices.CompactFunc(s.attempts, func(a, b attempt) bool { return future(a, b) == 0 })
}

// cut says where the text breaks off, if that is at this offset or within an escape that
// starts here, and how many bytes of a secret are masked before such a break. Otherwise that is 0.
func (s *search) cut(at int) (end, shortest int) {
	end = at + brokenEscape(s.text[at:])
	switch {
	case bytes.HasPrefix(s.text[end:], []byte(cutMark)):
		return end, shortestCut
	case end == len(s.text) && s.ending == stopped:
		return end, shortestLine
	}
	return 0, 0
}

// brokenEscape returns how many bytes at the start of text may be an escape that lacks its end.
func brokenEscape(text []byte) (n int) {
	if startsEscape(text[0]) {
		for n < min(len(text), longestEscape-1) && inEscape(text[n]) {
			n++
		}
	}
	return n
}

// undecided reports whether text may end in the middle of an escape or of a cut mark.
func undecided(text []byte) bool {
	rest := text[brokenEscape(text):]
	return len(rest) < len(cutMark) && bytes.HasPrefix([]byte(cutMark), rest)
}
