package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// table is a TOML table as the library returns it. Decoding into structs instead would let
// it ignore unknown keys, fold letter case, and read `timeout = 30` as 30ns.
type table = map[string]any

// document is valid TOML that can say where each of its keys was written.
type document struct {
	path  string
	text  string
	root  table
	keys  []toml.Key     // each header and assignment, in the order of the text
	marks []mark         // where keys[i] is
	index map[string]int // a key, or the start of one, to its first place in keys; built on demand
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func parseDocument(path string, data []byte) (*document, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	// An editor that saves in place passes through this state, so it must not mean "no jobs".
	if len(data) == 0 {
		return nil, fmt.Errorf("%s: the file is empty (zero bytes): add a [jobs.NAME] table, or a comment if there should be no jobs", path)
	}
	// Otherwise the line ends that a file was saved with would reach a job's stdin.
	doc := &document{path: path, text: lineEnds.Replace(string(data))}

	if doc.marks, err = outline(doc.text); err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	meta, err := toml.Decode(doc.text, &doc.root)
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		return nil, doc.explain(syntax)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	doc.keys = meta.Keys()
	return doc, nil
}

// find returns where key is first written, or failing that the nearest table around it.
func (d *document) find(key toml.Key) mark {
	if d.index == nil {
		d.index = make(map[string]int, len(d.keys))
		for i, written := range d.keys[:min(len(d.keys), len(d.marks))] {
			for ; len(written) > 0; written = written[:len(written)-1] {
				name := written.String()
				if _, seen := d.index[name]; seen {
					break // and so were the tables around it
				}
				d.index[name] = i
			}
		}
	}
	for ; len(key) > 0; key = key[:len(key)-1] {
		if i, ok := d.index[key.String()]; ok {
			return d.marks[i]
		}
	}
	return mark{line: 1}
}

// value returns what the file has at key, or nil.
func (d *document) value(key toml.Key) (raw any) {
	raw = d.root
	for _, name := range key {
		entries, _ := raw.(table)
		raw = entries[name]
	}
	return raw
}

// spellings returns the first n plain values at key, as they were typed.
func (d *document) spellings(key toml.Key, n int) []string {
	var found []string
	for _, token := range tokens(d.text[d.find(key).offset:]) {
		if len(found) == n {
			break
		}
		if !strings.Contains(punctuation, token) {
			found = append(found, token)
		}
	}
	return found
}

var (
	jobOfKey      = regexp.MustCompile(`^jobs\.(?:"([^"/]*)"|([^."]+))`)
	unquotedValue = regexp.MustCompile(`^([\w.-]+)\s*=\s*([^"'\[{#\s][^"#]*?)\s*(?:#.*)?$`)
	unquotedName  = regexp.MustCompile(`^\[jobs\.([^"'.\]]*[^\w"'.\]-][^"'.\]]*)\]`)
	invisible     = regexp.MustCompile(`[^\P{Zs} ]|\p{Cf}`)
	keyInLine     = regexp.MustCompile(`([\w-]+)["']?\s*(?:$|[.=:])`)
	colonForm     = regexp.MustCompile(`^[\w-]+\s*:`)
)

// explain words a syntax error. The parser stops at the first, so there is only ever one.
func (d *document) explain(err toml.ParseError) error {
	// The library's own line is one too far when the mistake is at a line's end.
	start := min(max(err.Position.Start, 0), len(d.text))
	line := strings.Count(d.text[:start], "\n") + 1
	source, _, _ := strings.Cut(d.text[strings.LastIndexByte(d.text[:start], '\n')+1:], "\n")
	source = strings.Trim(source, " \t")

	where := ""
	if job := jobOfKey.FindStringSubmatch(err.LastKey); job != nil && !strings.HasPrefix(source, "[") {
		where = "job " + quote(job[1]+job[2]) + ": "
	}
	message := fmt.Sprintf("%.200s", strings.TrimSuffix(err.Message, "."))
	if namesSecret(source) || namesSecret(err.LastKey) {
		message = "cannot read this line, which is not shown as it may hold a secret: check its quotes and brackets, and that no key comes twice"
	} else if source != "" {
		message = fmt.Sprintf("cannot read `%s`: %s", shorten(source), syntaxAdvice(source, message))
	}
	m := &mistakes{}
	m.add(fmt.Sprint(d.path, ":", line), where+message, where+`this line is not valid TOML; "wasched check" says why`)
	return m
}

// maxAdvised is the length of the longest line that is looked at again, out of its context.
const maxAdvised = 200

// syntaxAdvice replaces the parser's message for the slips that people make most.
func syntaxAdvice(source, message string) string {
	switch {
	case !utf8.ValidString(source) || strings.ContainsRune(source, 0):
		return "the file is not UTF-8: save it as UTF-8"
	case strings.Contains(message, "already") || len(source) > maxAdvised:
		return message
	case toml.Unmarshal([]byte(source), new(table)) == nil: // the line is fine in itself
		return message + ": is a bracket or a quote left open above?"
	case strings.Contains(message, "escape") || strings.Contains(message, "hexadecimal digits"):
		return message + ": write a backslash twice, or use 'single quotes'"
	case strings.ContainsAny(source, "“”‘’"):
		return message + ": TOML needs straight quotes, not curly ones"
	case invisible.MatchString(source):
		return fmt.Sprintf("%s: the line has the invisible character %+q; use plain spaces", message, invisible.FindString(source))
	case strings.HasPrefix(source, "```"):
		return "this is a Markdown code fence: remove the line"
	case colonForm.MatchString(source):
		return `TOML has "=" after a key, not ":"`
	}
	if name := unquotedName.FindStringSubmatch(source); name != nil {
		if err := ValidName(name[1]); err != nil {
			return err.Error()
		}
		return fmt.Sprintf("a name that is not ASCII needs quotes: write [jobs.%q]", name[1])
	}
	if pair := unquotedValue.FindStringSubmatch(source); pair != nil {
		if lower := strings.ToLower(pair[2]); lower == "true" || lower == "false" {
			return fmt.Sprintf("write %s = %s", pair[1], lower)
		}
		return fmt.Sprintf("text needs quotes: write %s = %s", pair[1], quote(pair[2]))
	}
	return message
}

// namesSecret reports whether a line, which need not be valid, may set a secret key.
func namesSecret(line string) bool {
	return slices.ContainsFunc(keyInLine.FindAllStringSubmatch(line, -1), func(match []string) bool { return secrecyOf(match[1]) == secret })
}
