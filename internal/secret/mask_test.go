package secret

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

// written masks text as a stream of writes, whose sizes next gives.
func written(t *testing.T, mask *Mask, text string, next func() int) string {
	t.Helper()
	var got strings.Builder
	w := mask.Writer(&got)
	for text != "" {
		size := min(next(), len(text))
		if n, err := io.WriteString(w, text[:size]); n != size || err != nil {
			t.Fatal(n, err)
		}
		text = text[size:]
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return got.String()
}

func TestASecretIsMaskedAsLibrariesEscapeIt(t *testing.T) {
	mask := NewMask("p/é 😀+~*'\"&%41", "raw\xff\xfebytes")
	for by, text := range map[string]string{
		"quote":                 `p/%C3%A9%20%F0%9F%98%80%2B~%2A%27%22%26%2541`,
		"quote_plus":            `p%2F%C3%A9+%F0%9F%98%80%2B~%2A%27%22%26%2541`,
		"encodeURIComponent":    `p%2F%C3%A9%20%F0%9F%98%80%2B~*'%22%26%2541`,
		"lower case":            `p%2f%c3%a9%20%f0%9f%98%80%2b%7e%2a%27%22%26%2541`,
		"json.dumps":            `p/\u00e9 \ud83d\ude00+~*'\"&%41`,
		"json_encode":           `p\/\u00e9 \ud83d\ude00+~*'\"&%41`,
		"upper case":            `p/\u00E9 \uD83D\uDE00\u002B~*\u0027\u0022\u0026%41`,
		"ascii":                 `p/\xe9 \U0001f600+~*\'"&%41`,
		"a URL in JSON":         `p\/%C3%A9%20%F0%9F%98%80%2B~%2A%27%22%26%2541`,
		"a URL in a URL":        `p%252F%25C3%25A9%2B%25F0%259F%2598%2580%252B~%252A%2527%2522%2526%252541`,
		"quote of quote":        `p/%25C3%25A9%2520%25F0%259F%2598%2580%252B~%252A%2527%2522%2526%252541`,
		"JSON in a URL":         `p/%5Cu00e9%20%5Cud83d%5Cude00%2B~%2A%27%5C%22%26%2541`,
		"JSON in JSON":          `p/\\u00e9 \\ud83d\\ude00+~*'\\\"&%41`,
		"json.dumps, not UTF-8": `raw\udcff\udcfebytes`,
		"Marshal, not UTF-8":    `raw\ufffd\ufffdbytes`,
	} {
		if got := mask.Text("<" + text + ">"); got != "<***>" {
			t.Errorf("%s: %s", by, got)
		}
	}
	const other = `p/\u00e8 100% C:\users\ %zz \ud83d + p%2`
	if got := mask.Text(other); got != other {
		t.Errorf("a text with no secret became %s", got)
	}
}

// escaped spells each character of a secret in a way of its own.
func escaped(random *rand.Rand, secret string) string {
	var text strings.Builder
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	short := map[rune]string{'"': `\"`, '\\': `\\`, '/': `\/`, '\n': `\n`, '\t': `\t`, ' ': "+"}
	for _, c := range secret {
		switch way := random.IntN(3); {
		case way == 0 && short[c] != "":
			text.WriteString(short[c])
		case way == 1:
			for _, unit := range utf16.AppendRune(nil, c) {
				fmt.Fprintf(&text, pick(`\u%04x`, `\u%04X`), unit)
			}
		default:
			for _, b := range []byte(string(c)) {
				text.WriteString(pick(fmt.Sprintf("%%%02x", b), fmt.Sprintf("%%%02X", b), string([]byte{b}), string([]byte{b})))
			}
		}
	}
	return text.String()
}

func TestAnyMixOfEscapesIsMaskedInAnyWrites(t *testing.T) {
	alphabet := []rune("%%\\\\u0025cn+ /\"\n\t.é€😀")
	for seed := range uint64(1500) {
		random := rand.New(rand.NewPCG(seed, 0))
		secret := []rune{'k'} // in no escape, so that the secret is found nowhere else
		for range random.IntN([]int{12, 12, 200}[seed%3]) {
			secret = append(secret, alphabet[random.IntN(len(alphabet))])
		}
		mask := NewMask(string(secret))
		before := []string{"", "%", "%4", `\`, `\u00`, `\ud83d`}[random.IntN(6)]
		text, want := "<"+before+escaped(random, string(secret))+">", "<"+before+"***>"
		whole := mask.Text(text)
		// What comes before may be read as the start of one of the secret's lines, and share its stars.
		if kept, _ := strings.CutSuffix(whole, "***>"); kept == "" || !strings.HasPrefix("<"+before, kept) {
			t.Fatalf("seed %d: %q in %q gave %q, want %q", seed, string(secret), text, whole, want)
		}
		if got := written(t, mask, text, func() int { return 1 + random.IntN(9) }); got != whole {
			t.Fatalf("seed %d: %q in %q gave %q in small writes, want %q", seed, string(secret), text, got, whole)
		}
	}
}

func TestASecretThatIsCutWithinAnEscapeIsMasked(t *testing.T) {
	mask := NewMask("0123456789/😀")
	for text, want := range map[string]string{
		"01234%3... at main":      "***... at main",
		`0123456789\/\ud83d\ude0`: "***",
	} {
		if got := written(t, mask, text, func() int { return 1 }); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestPiecesLeakNoPartOfSecretsThatOverlap(t *testing.T) {
	mask := NewMask("first-shared", "shared-second")
	masked, held := mask.Piece([]byte("<first-shared-sec"), true)
	rest, _ := mask.Piece(append(held, "tion>"...), false)
	if got := string(masked) + string(rest); got != "<***-section>" {
		t.Errorf("got %q", got)
	}
}

// The work for each byte is bounded if the attempts, and the bytes that are searched again, are.
func TestASecretThatRepeatsItselfTakesBoundedWork(t *testing.T) {
	for _, c := range []string{"a", `\`} {
		mask, text := NewMask(strings.Repeat(c, maxSize-1)+"z"), []byte(strings.Repeat(c, 1500))
		s := search{mask: mask, text: text}
		for at := range text {
			if s.step(at); len(s.attempts) > 3*len(mask.patterns)*longestPattern || len(mask.patterns) > 10 {
				t.Fatalf("%s: %d attempts at %d patterns after %d bytes", c, len(s.attempts), len(mask.patterns), at)
			}
		}
		w := mask.Writer(io.Discard)
		for piece := range slices.Chunk(text, 500) {
			if _, err := w.Write(piece); err != nil || len(w.held) > 5*longestPattern {
				t.Fatalf("%s: %d bytes are held (%v)", c, len(w.held), err)
			}
		}
	}
}

func TestALineIsNotHeldBack(t *testing.T) {
	var got strings.Builder
	const line = "100% of C:\\ is done...\n"
	if _, err := io.WriteString(NewMask("token").Writer(&got), line); err != nil || got.String() != line {
		t.Errorf("got %q, %v", got.String(), err)
	}
}
