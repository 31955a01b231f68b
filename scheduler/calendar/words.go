package calendar

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wasched/wasched/internal/spell"
)

const phraseExample = `write a phrase like "weekdays at 9:30", "2nd thursday at noon" or "june 1"`

var (
	token = regexp.MustCompile(`\d+(?::\d+)* ?[ap]\.?m\b\.?|\d+[/.]\d[\d/.]*|\d+(?:st|nd|rd|th)\b|:?\d+(?::\d+)*|\pL+|\.\.|\S`)
	// Spellings that differ only in the way they are typed.
	plainSpelling = strings.NewReplacer("o'clock", "", "o’clock", "", "everyday", "every day", "every 1 day", "every day", "on the hour", "at :00", "12 noon", "noon")
	synonyms      = map[string]string{
		",": "and", "&": "and", "-": "to", "..": "to", "–": "to", "through": "to", "thru": "to", "each": "every", "@": "at",
		"annually": "yearly", "weekdays": "weekday", "weekends": "weekend", "days": "day", "weds": "wed",
	}
	ordinalWords = []string{"first", "second", "third", "fourth", "fifth"}
	phraseWords  = strings.Fields("at on of in and to last other weekday weekend hourly daily weekly monthly yearly noon midnight")
)

// words is what is left to read of a phrase, in lower case.
type words []string

// splitWords leaves out "the", the point of "Jan." and the comma of ", and". Any other mark
// becomes a word, which the phrase must have a place for.
func splitWords(text string) (w words) {
	text = plainSpelling.Replace(strings.ToLower(text))
	previous, previousEnd := "", 0
	for _, at := range token.FindAllStringIndex(text, -1) {
		word := text[at[0]:at[1]]
		following, _ := utf8.DecodeRuneInString(text[at[1]:])
		point := word == "." && at[0] == previousEnd && (isMonth(previous) || isWeekday(previous)) && !unicode.IsLetter(following)
		if word != "the" && !point && (word != "and" || previous != ",") {
			w = append(w, cmp.Or(synonyms[word], word))
		}
		previous, previousEnd = word, at[1]
	}
	return w
}

// at returns the word at an index, or "".
func (w *words) at(i int) string {
	if i < 0 || i >= len(*w) {
		return ""
	}
	return (*w)[i]
}

func (w *words) take() string {
	word := w.at(0)
	*w = (*w)[min(1, len(*w)):]
	return word
}

// accept takes the given words if they come next.
func (w *words) accept(want ...string) bool {
	if len(*w) < len(want) || !slices.Equal((*w)[:len(want)], want) {
		return false
	}
	*w = (*w)[len(want):]
	return true
}

// more takes an "and" if the word after it continues a list.
func (w *words) more(continues func(string) bool) bool {
	return continues(w.at(1)) && w.accept("and")
}

// unexpected blames the next word.
func (w *words) unexpected() error {
	known := slices.Concat(phraseWords, ordinalWords, weekdayField.words, monthField.words,
		strings.Fields("every day week month year weekdays weekends"))
	switch word := w.at(0); {
	case word == "":
		return fmt.Errorf("the phrase ends too soon: %s", phraseExample)
	case word[0] >= '0' && word[0] <= '9' && strings.ContainsAny(word, "/.") && !isTimeOfDay(word):
		return fmt.Errorf(`%q can be read in more than one way: name the month, as in "march 4", or write a time as "9:30"`, word)
	case !strings.ContainsFunc(word, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }):
		return errMark(word)
	case word == "other":
		return fmt.Errorf(`"other" needs a first time to count from: %s`, anchorExample)
	case word == "to" || word == "from" || word == "between" || word == "until":
		return fmt.Errorf(`%q does not fit here: for a span of hours write one like "weekdays every 15 minutes from 09:00 to 17:00" or use cron, and for one of dates, a job's starts and ends`, word)
	case word == "except":
		return fmt.Errorf(`%q does not fit here: it is a key of the job, as in except = ["dec 25"]`, word)
	case isPhraseWord(word) || isNumber(word) || slices.Contains(known, word):
		return fmt.Errorf("%q does not fit here: %s", word, phraseExample)
	default:
		return fmt.Errorf("unknown word %q%s: %s", word, spell.Suggest(word, known), phraseExample)
	}
}

// doubledMark matches marks that would be blamed as the word that they stand for.
var doubledMark = regexp.MustCompile(`\.{3,}|, ?,|--`)

func errMark(mark string) error {
	return fmt.Errorf(`%q has no meaning here: write a list like "mon, fri", or a range like "mon..fri"`, mark)
}

// isPhraseWord reports whether a word has no place in a cron line or a length of time.
func isPhraseWord(word string) bool {
	return slices.Contains(phraseWords, word) || isTimeOfDay(word) || isOrdinal(word) || isWeekday(word) || isMonth(word)
}

func weekdayOf(word string) (int, bool) { return weekdayField.named(strings.TrimSuffix(word, "s")) }

func isWeekday(word string) bool { _, ok := weekdayOf(word); return ok }
func isMonth(word string) bool   { _, ok := monthField.named(word); return ok }
func isNumber(word string) bool  { _, ok := digits(word); return ok }
func isOrdinal(word string) bool { _, ok := ordinalOf(word); return ok }

// isPlace reports whether a word can say which day of a month: "15", "2nd" or "last".
func isPlace(word string) bool { return word == "last" || isNumber(word) || isOrdinal(word) }

func ordinalOf(word string) (int, bool) {
	if i := slices.Index(ordinalWords, word); i >= 0 {
		return i + 1, true
	}
	if n := len(word) - 2; n > 0 && slices.Contains([]string{"st", "nd", "rd", "th"}, word[n:]) {
		return digits(word[:n])
	}
	return 0, false
}
