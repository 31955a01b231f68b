package calendar

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// A zoned is one part of a union, with its zone taken off its words.
type zoned struct {
	words []string
	zone  *time.Location
	name  string // of the zone, if the part has its own
	atEnd bool   // the zone came after the words
}

var (
	// regionAndCity matches what is meant as a zone's name, even if it is misspelled.
	regionAndCity = regexp.MustCompile(`(?i)^(?:africa|america|antarctica|asia|atlantic|australia|europe|indian|pacific|etc|us)/\S+$`)
	// zoneAbbreviation matches names that stand for several zones, or for half of a zone's year.
	zoneAbbreviation = regexp.MustCompile(`(?i)^(?:(?:[ecmp]|ak|a[ecw]|nz)[sd]?t|[cew]est|[bijk]st|(?:utc|gmt)[-+][\d:]+)$`)
	// endsInOffset matches a one-off time that has no room for a zone.
	endsInOffset = regexp.MustCompile(`(?i):\d\d(?:[.,]\d+)? ?(?:z|[-+]\d\d(?::?\d\d)?)$`)
)

// isZone reports whether the last word of a schedule names its zone.
func isZone(word string) bool {
	if !strings.ContainsAny(strings.ToLower(word[:1]), "abcdefghijklmnopqrstuvwxyz") {
		return false // which spares most cron lines the rest
	}
	_, listed := zones()[strings.ToLower(word)]
	return (listed || regionAndCity.MatchString(word)) && !zoneAbbreviation.MatchString(word)
}

// cutZone takes a zone off words: "TZ=Asia/Tokyo" or "CRON_TZ=Asia/Tokyo" before them, or
// "Asia/Tokyo", "in Asia/Tokyo" or "(Asia/Tokyo)" after them. Without one, zone applies.
func cutZone(words []string, zone *time.Location) (part zoned, err error) {
	part = zoned{words: words, zone: zone}
	if len(words) == 0 {
		return part, nil
	}
	if key, name, ok := strings.Cut(words[0], "="); ok && (strings.EqualFold(key, "TZ") || strings.EqualFold(key, "CRON_TZ")) {
		part.words = words[1:]
		part.name, _ = unquote(name)
		if part.zone, err = LoadZone(part.name); err != nil {
			return part, err
		}
	}
	rest, name := cutLastZone(part.words)
	if name == "" {
		return part, nil
	}
	last, err := LoadZone(name)
	if err == nil && part.name != "" && last != part.zone {
		err = fmt.Errorf("it cannot be in both %s and %s: drop one", part.zone, last)
	}
	return zoned{rest, last, name, true}, err
}

// cutLastZone returns the words before a zone at their end and its name, or else no name.
func cutLastZone(words []string) (rest []string, name string) {
	if len(words) < 2 {
		return words, ""
	}
	rest, name = words[:len(words)-1], words[len(words)-1]
	if len(name) > 2 && name[0] == '(' && name[len(name)-1] == ')' {
		name = name[1 : len(name)-1]
	} else if strings.EqualFold(rest[len(rest)-1], "in") {
		rest = rest[:len(rest)-1]
	}
	if text := strings.Join(rest, " "); !isZone(name) || startsWithDate(text) && endsInOffset.MatchString(text) {
		return words, ""
	}
	return rest, name
}

// checkZoneCounts refuses "every 2 hours in Asia/Tokyo", whose author expects the zone to
// move its slots.
func (z zoned) checkZoneCounts(s series) error {
	i, ok := s.(interval)
	if !ok || !z.atEnd || fitsClock(z.zone, i.period) {
		return nil
	}
	const reason = "an interval counts from the Unix epoch, whatever the zone"
	text := i.describe(z.zone)
	if i.period == secondsPerDay*1000 {
		return advice{reason + ":", []choice{{"daily", "to follow its clocks"}}}
	}
	if _, err := parsePhrase("daily, "+text, z.zone); err == nil {
		return advice{reason + ":", []choice{{"daily, " + text, "to follow its clocks"}}}
	}
	return fmt.Errorf(`%s: drop the zone, or add a first time, as in "%s from 2027-06-05 20:00 %s"`, reason, text, z.name)
}

// explain keeps the zone in the schedules that an error suggests, or blames a last word that
// looks like a zone.
func (z zoned) explain(err error) error {
	if last := z.words[len(z.words)-1]; len(z.words) > 1 && zoneAbbreviation.MatchString(last) {
		return fmt.Errorf(`%q does not say which clock changes to follow: name the zone, as in "America/New_York" or "UTC"`, last)
	}
	if z.name == "" {
		return err
	}
	return surround(err, "TZ="+z.name+" ", "")
}
