package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/wasched/wasched/internal/spell"
)

const maxProblems = 20

// problem is what is wrong with one key.
type problem struct {
	mark
	at      toml.Key
	message string
}

// mistakes is the error of a file that is refused, with one line for each, in two forms.
type mistakes struct {
	full, discreet []string
	refusedDir     bool
}

func (m *mistakes) Is(target error) bool { return target == ErrDir && m.refusedDir }

func (m *mistakes) Error() string { return strings.Join(m.full, "\n") }

func (m *mistakes) add(place, full, discreet string) {
	m.full = append(m.full, place+": "+spell.Printable(full))
	m.discreet = append(m.discreet, place+": "+spell.Printable(discreet))
}

// Discreet returns an error's text without the words of those mistakes in a file that may
// quote a password. It is for wherever more people can read than can read the file.
func Discreet(err error) string {
	if m, ok := errors.AsType[*mistakes](err); ok {
		return strings.Replace(err.Error(), m.Error(), strings.Join(m.discreet, "\n"), 1)
	}
	return err.Error()
}

// report notes err, unless it is nil, as a problem with the key at.
func (d *decoder) report(at toml.Key, err error) {
	if err != nil {
		d.problems = append(d.problems, problem{d.doc.find(at), at, err.Error()})
	}
}

// err returns the first problems in the order of the file, or nil for none.
func (d *decoder) err() error {
	if len(d.problems) == 0 {
		return nil
	}
	slices.SortFunc(d.problems, func(a, b problem) int {
		return cmp.Or(cmp.Compare(a.offset, b.offset), strings.Compare(a.message, b.message))
	})
	m := &mistakes{refusedDir: d.refusedDir}
	for _, p := range d.problems[:min(len(d.problems), maxProblems)] {
		where, _ := splitKey(p.at)
		m.add(fmt.Sprint(d.doc.path, ":", p.line), where+p.message, d.discreet(p))
	}
	if more := fmt.Sprint("there are more errors after these ", maxProblems); len(d.problems) > maxProblems {
		m.add(d.doc.path, more, more)
	}
	return m
}

// discreet words a problem without its message if that may quote a key that is not public, a
// value that stands where a job should, or a URL, since a webhook's is a password.
func (d *decoder) discreet(p problem) string {
	const hidden = ` is wrong, and may hold a secret; "wasched check" says more`
	where, rest := splitKey(p.at)
	raw := d.doc.value(p.at)
	if _, isTable := raw.(table); isURL(p.at) || len(rest) == 0 && !isTable {
		return "this line" + hidden
	}
	if len(rest) > 0 && (secrecyOf(rest[0]) != public || (isJobKey(rest[0]) || isFileKey(rest[0])) && isURL(raw)) {
		return where + rest[0] + hidden
	}
	return where + p.message
}

func isURL[T any](value T) bool { return strings.Contains(fmt.Sprint(value), "://") }

func secrecyOf(name string) secrecy { return findKey(jobKeys, name).secrecy }

// splitKey returns a key's job or [defaults] as the start of a message, and the rest of it.
func splitKey(key toml.Key) (where string, rest toml.Key) {
	switch {
	case len(key) > 1 && key[0] == "jobs":
		return "job " + quote(key[1]) + ": ", key[2:]
	case len(key) > 1:
		return "[" + key[0] + "]: ", key[1:]
	}
	return "", key
}
