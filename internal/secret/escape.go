package secret

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// longestEscape is the length of a surrogate pair, such as \ud83d\ude00.
const longestEscape = 12

// commonEscapes returns a value as the libraries of Go, Python, JavaScript and PHP write it in a URL or in JSON.
func commonEscapes(value string) []string {
	query := url.QueryEscape(value)
	component := strings.ReplaceAll(query, "+", "%20")
	quoted, _ := json.Marshal(value) // a string always encodes
	forHTML := string(quoted[1 : len(quoted)-1])
	plain := strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(forHTML)
	var ascii strings.Builder
	for _, unit := range utf16.Encode([]rune(plain)) {
		if unit < utf8.RuneSelf {
			ascii.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&ascii, `\u%04x`, unit)
		}
	}
	return []string{
		query, component, strings.ReplaceAll(component, "%2F", "/"),
		strings.NewReplacer("%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*").Replace(component),
		forHTML, plain, ascii.String(), strings.ReplaceAll(ascii.String(), "/", `\/`),
	}
}

// A reading is one thing that the start of a text may stand for.
type reading struct {
	means string
	width int // in the text
}

func startsEscape(c byte) bool { return c == '%' || c == '\\' }

// inEscape reports whether c can be part of an escape that has not ended.
func inEscape(c byte) bool { return strings.IndexByte(`%\uUx0123456789abcdefABCDEF`, c) >= 0 }

// appendReadings adds all that the start of text may stand for. Nothing says which is
// meant: "%41" may be an "A", or three bytes of a secret.
func appendReadings(list []reading, text []byte) []reading {
	list = append(list, reading{string(text[:1]), 1})
	if text[0] == '+' {
		return append(list, reading{" ", 1})
	}
	code, width := unescape(text)
	if width == 0 {
		return list
	}
	if utf8.ValidRune(code) {
		list = append(list, reading{string(code), width})
	}
	// One byte of a longer character, or of text that is not UTF-8, which Python writes as \udcXX.
	if 0x80 <= code && code <= 0xff || 0xdc80 <= code && code <= 0xdcff {
		list = append(list, reading{string([]byte{byte(code)}), width})
	}
	return list
}

// unescape reads the escape that text starts with, as URLs, JSON and quoted strings have
// them. The width is 0 if there is none.
func unescape(text []byte) (code rune, width int) {
	switch {
	case text[0] == '%':
		return hexEscape(text, "%", 2)
	case text[0] != '\\' || len(text) == 1:
		return 0, 0
	case text[1] == 'x':
		return hexEscape(text, `\x`, 2)
	case text[1] == 'U':
		return hexEscape(text, `\U`, 8)
	case text[1] == 'u':
		code, width = hexEscape(text, `\u`, 4)
		low, _ := hexEscape(text[width:], `\u`, 4)
		if pair := utf16.DecodeRune(code, low); pair != utf8.RuneError {
			return pair, longestEscape
		}
		return code, width
	}
	if i := strings.IndexByte(`"'\/abfnrtv`, text[1]); i >= 0 {
		return rune("\"'\\/\a\b\f\n\r\t\v"[i]), 2
	}
	return 0, 0
}

// hexEscape reads a prefix and a number of hexadecimal digits, in either case.
func hexEscape(text []byte, prefix string, digits int) (code rune, width int) {
	width = len(prefix) + digits
	if len(text) < width || string(text[:len(prefix)]) != prefix {
		return 0, 0
	}
	var number [4]byte
	n, err := hex.Decode(number[:], text[len(prefix):width])
	if err != nil {
		return 0, 0
	}
	for _, b := range number[:n] {
		code = code<<8 | rune(b)
	}
	return code, width
}
