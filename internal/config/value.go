package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/internal/words"
	"github.com/wasched/wasched/scheduler/calendar"
)

// value is what the file has at one key. Its methods convert it. A zone or a window that is
// wrong leaves its destination alone, so that later keys are checked against something sane.
type value struct {
	decoder *decoder
	key     toml.Key
	raw     any // string, int64, float64, bool, time.Time, []any, table or []table
}

// name is the key without the table of its job: "timeout", "env.HOME".
func (v value) name() string {
	_, rest := splitKey(v.key)
	return rest.String()
}

// errorf returns a sentence whose subject is the key and its value.
func (v value) errorf(format string, args ...any) error {
	predicate := fmt.Sprintf(format, args...)
	switch v.raw.(type) {
	case []any, table, []table:
		return fmt.Errorf("%s has %s, which %s", v.name(), describe(v.raw), predicate)
	}
	return fmt.Errorf("%s = %s %s", v.name(), describe(v.raw), predicate)
}

// wrap puts the key before an error that already names the value, if there is one.
func (v value) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", v.name(), err)
}

// items returns the elements of a list, or else v itself as a list of one.
func (v value) items() []value {
	list, ok := v.raw.([]any)
	if !ok {
		return []value{v}
	}
	items := make([]value, len(list))
	for i, raw := range list {
		items[i] = value{v.decoder, v.key, raw}
	}
	return items
}

func (v value) text(dst *string) error {
	text, ok := v.raw.(string)
	if !ok {
		return v.errorf("is not text: write it in quotes")
	}
	*dst = text
	return nil
}

func (v value) boolean(dst *bool) error {
	word := v.plain()
	if word != "true" && word != "false" {
		return v.errorf("is not a boolean: write true or false")
	}
	*dst = word == "true"
	return nil
}

// plain returns a number or a boolean as text, whether or not it was put in quotes, as
// templates tend to.
func (v value) plain() string {
	if text, ok := v.raw.(string); ok {
		return strings.ToLower(strings.TrimSpace(text))
	}
	return describe(v.raw)
}

func (v value) count(dst *int, least, most int) error {
	n, err := strconv.Atoi(v.plain())
	switch {
	case err != nil:
		return v.errorf("is not a whole number: write one from %d to %d", least, most)
	case n < least || n > most:
		return v.errorf("is out of range: write a number from %d to %d", least, most)
	}
	*dst = n
	return nil
}

// duration reads a length of time above zero.
func (v value) duration(dst *time.Duration) (err error) {
	if *dst, err = quantity(v, v.decoder.durations, spell.Duration, `"30s"`); err == nil && *dst == 0 {
		return v.errorf(`must be more than zero: write a length such as "30s" or "1d"`)
	}
	return err
}

// memo remembers what has been read without an error.
type memo[K comparable, V any] map[K]V

func (m memo[K, V]) get(key K, read func() (V, error)) (value V, err error) {
	value, known := m[key]
	if !known {
		if value, err = read(); err == nil {
			m[key] = value
		}
	}
	return value, err
}

// quantity reads text with a unit. A bare number goes through parse as well, whose refusal
// has the spelling to use.
func quantity[T any](v value, known memo[string, T], parse func(string) (T, error), example string) (n T, err error) {
	switch raw := v.raw.(type) {
	case string:
		n, err = known.get(raw, func() (T, error) { return parse(raw) })
		return n, v.wrap(err)
	case int64, float64:
		if bare := v.plain(); strings.Trim(bare, "0123456789.") == "" && strings.Trim(bare, "0.") != "" {
			if _, err = parse(bare); err != nil {
				return n, fmt.Errorf("%s = %w", v.name(), err)
			}
		}
	}
	return n, v.errorf("is not an amount above zero with a unit: write one such as %s", example)
}

func (v value) zone(dst **time.Location) error {
	name, ok := v.raw.(string)
	if !ok || strings.TrimSpace(name) == "" {
		return v.errorf(`is not a time zone: write a name such as "Europe/Berlin" or "UTC"`)
	}
	zone, err := v.decoder.zones.get(name, func() (*time.Location, error) { return calendar.LoadZone(name) })
	if err == nil {
		*dst = zone
	}
	return cmp.Or(v.portable(name), v.wrap(err))
}

var localZone = regexp.MustCompile(`(?i)\blocal\b`)

// portable refuses a zone, a schedule or a time that would differ between a cluster's nodes.
func (v value) portable(text string) error {
	if v.decoder.clustered && localZone.MatchString(text) {
		return v.errorf(`means another zone on each node of a cluster: name one, such as "Europe/Berlin" or "UTC"`)
	}
	return nil
}

// rule reads a schedule, or a list of them as their union.
func (v value) rule(dst **calendar.Rule, zone *time.Location) error {
	var rules []*calendar.Rule
	for _, item := range v.items() {
		rule, err := item.oneRule(zone)
		if err != nil {
			return err
		}
		rules = append(rules, rule)
	}
	switch len(rules) {
	case 0:
		return fmt.Errorf(`%s is an empty list: add a schedule, or write "manual"`, v.name())
	case 1:
		*dst = rules[0]
	default:
		*dst = calendar.Union(rules...)
	}
	return nil
}

func (v value) oneRule(zone *time.Location) (*calendar.Rule, error) {
	var text string
	switch raw := v.raw.(type) {
	case string:
		text = raw
	case time.Time:
		if raw.Location().String() == "time-local" {
			return nil, v.errorf(`has no date: for every day, write "%d %d * * *"`, raw.Minute(), raw.Hour())
		}
		text = timeText(raw)
	default:
		return nil, v.errorf(`is not a schedule: write one such as "every 10m" or "0 2 * * *"`)
	}
	rule, err := v.decoder.rules.get(ruleText{text, zone}, func() (*calendar.Rule, error) { return calendar.Parse(text, zone) })
	return rule, cmp.Or(v.portable(text), v.wrap(err))
}

// timeText writes a TOML date or time back as it was meant. The library gives one that has
// no offset the process's own, marked only by the name of its zone; that offset is dropped,
// so that the calendar reads the fields in the job's zone.
func timeText(t time.Time) string {
	switch t.Location().String() {
	case "datetime-local":
		return t.Format("2006-01-02 15:04:05.999999999")
	case "date-local":
		return t.Format(time.DateOnly)
	case "time-local":
		return t.Format(time.TimeOnly)
	}
	return t.Format(time.RFC3339Nano)
}

// words converts the items at v to the text of arguments or variables. A float keeps its
// spelling, because 3.10 is more often a version than a number.
func (v value) words(items []any) ([]string, error) {
	var texts, spellings []string
	if slices.ContainsFunc(items, func(raw any) bool { _, ok := raw.(float64); return ok }) {
		spellings = v.decoder.doc.spellings(v.key, len(items))
	}
	for i, raw := range items {
		item := value{v.decoder, v.key, raw}
		switch raw := raw.(type) {
		case string:
			if strings.ContainsRune(raw, 0) {
				return nil, item.errorf("has a NUL character, which WASI cannot pass: use stdin")
			}
			texts = append(texts, raw)
		case int64, bool:
			texts = append(texts, describe(raw))
		case float64:
			texts = append(texts, spellings[i])
		default:
			return nil, item.errorf("is not text, a number or a boolean: write it in quotes")
		}
	}
	return texts, nil
}

// describe shows a plain value as TOML has it, and names the kind of any other.
func describe(raw any) string {
	switch raw := raw.(type) {
	case string:
		return quote(raw)
	case time.Time:
		return timeText(raw)
	case []any:
		return "a list"
	case table:
		return "a table"
	case []table:
		return "a list of tables"
	}
	return fmt.Sprint(raw)
}

func quote(text string) string { return strconv.Quote(shorten(text)) }

// shorten keeps an error about a huge value readable.
func shorten(text string) string { return words.Clip(text, 80) }
