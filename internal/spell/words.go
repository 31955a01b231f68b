package spell

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxWord is the length in bytes past which text is not compared for typos.
const maxWord = 128

// Nearest returns the candidate that word is most likely a typo of. It ignores letter case,
// and allows one slip (a letter added, dropped, changed, or swapped with its neighbor) for
// every three letters, up to three. Of equally near candidates it returns the first in
// sort order, so they may come from a map.
func Nearest(word string, candidates []string) (string, bool) {
	if len(word) > maxWord {
		return "", false
	}
	typed := []rune(strings.ToLower(word))
	best, fewest, found := "", min(len(typed)/3, 3), false
	for _, candidate := range candidates {
		if extra := utf8.RuneCountInString(candidate) - len(typed); max(extra, -extra) > fewest {
			continue
		}
		n := slips(typed, []rune(strings.ToLower(candidate)))
		if n < fewest || n == fewest && (!found || candidate < best) {
			best, fewest, found = candidate, n, true
		}
	}
	return best, found
}

// slips is the optimal string alignment distance between a and b.
func slips(a, b []rune) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range b {
			n := old[j]
			if a[i] != b[j] {
				n = 1 + min(n, old[j+1], row[j])
			}
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				n = min(n, older[j-1]+1)
			}
			row[j+1] = n
		}
	}
	return row[len(b)]
}

// Suggest returns ` (did you mean "timeout"?)` for the [Nearest] candidate, to be put at
// the end of a message, or "" if none is near.
func Suggest(word string, candidates []string) string {
	if near, ok := Nearest(word, candidates); ok {
		return fmt.Sprintf(" (did you mean %q?)", near)
	}
	return ""
}

// Printable returns text as one line that cannot move a terminal's cursor or reorder what
// it shows. Control characters other than tab, line separators, bidirectional overrides
// and invalid UTF-8 become Go escapes. Clean text is returned without allocating.
func Printable(text string) string {
	var out strings.Builder
	copied := 0
	for i := 0; i < len(text); {
		if c := text[i]; ' ' <= c && c <= '~' || c == '\t' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if r == utf8.RuneError && size == 1 || disruptive(r) {
			quoted := strconv.QuoteToASCII(text[i : i+size])
			out.WriteString(text[copied:i])
			out.WriteString(quoted[1 : len(quoted)-1])
			copied = i + size
		}
		i += size
	}
	if copied == 0 {
		return text
	}
	out.WriteString(text[copied:])
	return out.String()
}

func disruptive(r rune) bool {
	return unicode.IsControl(r) ||
		0x2028 <= r && r <= 0x202e || // line and paragraph separators, embeddings, overrides
		0x2066 <= r && r <= 0x2069 // isolates
}

// Count writes n with an English noun in the right number: "1 job", "3 jobs", "2 retries".
func Count(n int, noun string) string {
	switch stem, endsInY := strings.CutSuffix(noun, "y"); {
	case n == 1:
	case endsInY && strings.TrimRight(stem, "aeiou") == stem:
		noun = stem + "ies"
	case strings.HasSuffix(noun, "s") || strings.HasSuffix(noun, "x") || strings.HasSuffix(noun, "ch"):
		noun += "es"
	default:
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
