package config

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/wasched/wasched/internal/spell"
)

var (
	// mayQuote matches a mistake that may repeat a private value, with its place: one in
	// such a key, in syntax, or in a value that stands where a job should.
	mayQuote = regexp.MustCompile(`^(.*?:\d+: (?:job "(?:[^"\\]|\\.)*": |\[\w+\]: )?)(?:(env|args|stdin|secrets|notify)\b|(cannot read )|this is )`)
	// strayURL matches a URL wherever else it has strayed, since a webhook's is a password.
	strayURL = regexp.MustCompile(`(?i)("https?://[^/"]*/)[^"]+`)
)

// Discreet returns a file's mistakes as printable lines, without the words of those that may
// quote a password. It is for wherever more people can read than can read the file.
func Discreet(mistakes error) string {
	lines := strings.Split(mistakes.Error(), "\n")
	for i, line := range lines {
		switch match := mayQuote.FindStringSubmatch(line); {
		case match == nil:
			line = strayURL.ReplaceAllString(line, "$1…")
		case match[3] != "":
			line = match[1] + `this line is not valid TOML; "wasched check" says why`
		default:
			line = match[1] + cmp.Or(match[2], "this line") + ` is wrong, and may hold a secret; "wasched check" says more`
		}
		lines[i] = spell.Printable(line)
	}
	return strings.Join(lines, "\n")
}
