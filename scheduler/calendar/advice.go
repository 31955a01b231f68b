package calendar

import (
	"errors"
	"fmt"
	"strings"
)

// An advice is an error that names whole schedules to write instead. They are kept apart
// from its words, so that the zone and the rest of a union can be put back around them.
type advice struct {
	reason  string // ends in the punctuation that leads up to "write"
	choices []choice
}

// A choice is a schedule, and perhaps when to choose it: "for Quartz".
type choice struct{ line, when string }

// advise refuses a schedule for a reason, and names the one to write.
func advise(reason, line string) error { return advice{reason + ":", []choice{{line: line}}} }

func (a advice) Error() string {
	texts := make([]string, len(a.choices))
	for i, c := range a.choices {
		texts[i] = strings.TrimSpace(fmt.Sprintf("%q %s", c.line, c.when))
	}
	return a.reason + " write " + strings.Join(texts, ", or ")
}

// surround puts text around each schedule that an error suggests.
func surround(err error, before, after string) error {
	var a advice
	if !errors.As(err, &a) {
		return err
	}
	whole := advice{reason: a.reason}
	for _, c := range a.choices {
		whole.choices = append(whole.choices, choice{before + c.line + after, c.when})
	}
	return whole
}
