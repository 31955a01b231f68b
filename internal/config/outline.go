package config

import (
	"fmt"
	"iter"
	"strings"
)

// The TOML library keeps each key's whole path, so its cost grows with the square of the
// nesting, and with a table's name times its keys. These limits are checked before it runs.
const (
	maxNesting = 32
	maxKeyPath = 1024 // bytes

	punctuation = "[]{},=\n"
)

// mark is the place of a header's "[" or an assignment's "=".
type mark struct{ line, offset int }

// reach is how far from the root a place in the text is.
type reach struct{ depth, bytes int }

// outline returns a mark for each header and assignment, which are exactly what the
// library's MetaData.Keys lists, in the same order. The library has no positions to offer
// for them. An error is a limit exceeded, and starts with its line; any other mistake is
// left for the parser to find.
func outline(text string) ([]mark, error) {
	type bracket struct {
		inside  reach
		isTable bool
	}
	var (
		marks           []mark
		open            []bracket
		section, here   reach
		inKey, inHeader = true, false
		line            = 1
	)
	for offset, token := range tokens(text) {
		switch {
		case token == "\n" && len(open) == 0:
			here, inKey, inHeader = section, true, false
		case token == "[" && inKey && len(open) == 0:
			if !inHeader { // not the second of [[
				marks = append(marks, mark{line, offset})
			}
			here, inHeader = reach{depth: 1}, true
		case token == "]" && inHeader:
			section = here
		case token == "[" || token == "{":
			here.depth++
			inKey = token == "{"
			open = append(open, bracket{here, inKey})
		case (token == "]" || token == "}") && len(open) > 0:
			here, inKey = open[len(open)-1].inside, false
			here.depth--
			open = open[:len(open)-1]
		case token == "," && len(open) > 0:
			here, inKey = open[len(open)-1].inside, open[len(open)-1].isTable
		case token == "=":
			marks = append(marks, mark{line, offset})
			inKey = false
		case inKey && token != "\n":
			here.bytes += len(token)
			if token[0] != '"' && token[0] != '\'' {
				here.depth += strings.Count(token, ".")
			}
		}
		if here.depth > maxNesting {
			return nil, fmt.Errorf("%d: nesting of tables and lists is over the limit of %d levels", line, maxNesting)
		}
		if here.bytes > maxKeyPath {
			return nil, fmt.Errorf("%d: this key, with the names of its tables, is over the limit of %d bytes", line, maxKeyPath)
		}
		line += strings.Count(token, "\n")
	}
	return marks, nil
}

// tokens yields, with its offset, each punctuation mark, quoted string and bare word of
// TOML text. It drops blanks and comments.
func tokens(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for offset := 0; offset < len(text); {
			rest, size, keep := text[offset:], 1, true
			switch c := rest[0]; {
			case c == ' ' || c == '\t':
				keep = false
			case c == '#':
				size, keep = lengthUntil(rest, "\n"), false
			case c == '"' || c == '\'':
				size = stringLength(rest)
			case strings.IndexByte(punctuation, c) < 0:
				size = lengthUntil(rest, punctuation+" \t#\"'")
			}
			if keep && !yield(offset, rest[:size]) {
				return
			}
			offset += size
		}
	}
}

func lengthUntil(text, stops string) int {
	if i := strings.IndexAny(text, stops); i >= 0 {
		return i
	}
	return len(text)
}

// stringLength measures the quoted string, of any of TOML's four kinds, that text starts with.
func stringLength(text string) int {
	delimiter := text[:1]
	multiline := len(text) >= 3 && text[1] == text[0] && text[2] == text[0]
	if multiline {
		delimiter = text[:3]
	}
	for i := len(delimiter); i < len(text); i++ {
		switch {
		case text[i] == '\\' && text[0] == '"':
			i++
		case text[i] == '\n' && !multiline:
			return i
		case text[i] == text[0] && !multiline:
			return i + 1
		case strings.HasPrefix(text[i:], delimiter):
			// Quotes just before the closing three belong to the string.
			return len(text) - len(strings.TrimLeft(text[i:], text[:1]))
		}
	}
	return len(text)
}
