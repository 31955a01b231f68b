package calendar

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// A recipe names the call that made a rule, and its arguments. Its JSON is the stored form
// of a rule, so fields may be added but never renamed. The rules that it refers to are
// recipes in turn.
type recipe struct {
	// Parse.
	Text   string `json:"text,omitempty"`
	Zone   string `json:"zone,omitempty"`
	Offset *int   `json:"offset,omitempty"` // of a zone that time.FixedZone made

	// Union.
	Union []json.RawMessage `json:"union,omitempty"`

	// Rule.Within.
	Within json.RawMessage `json:"within,omitempty"`
	Starts *stamp          `json:"starts,omitempty"`
	Ends   *stamp          `json:"ends,omitempty"`
	Except []string        `json:"except,omitempty"`

	// Shared and Unshared.
	All   []json.RawMessage `json:"all,omitempty"`
	Lacks []json.RawMessage `json:"lacks,omitempty"`
	After *stamp            `json:"after,omitempty"`
	Until *stamp            `json:"until,omitempty"`
}

// A stamp is Unix seconds and nanoseconds, which can hold any time. nil is the zero Time.
type stamp [2]int64

func stampOf(t time.Time) *stamp {
	if t.IsZero() {
		return nil
	}
	return &stamp{t.Unix(), int64(t.Nanosecond())}
}

func (s *stamp) time() time.Time {
	if s == nil {
		return time.Time{}
	}
	return time.Unix(s[0], s[1])
}

// Stored returns compact text from which [Restore] makes the rule again, with its unions,
// zones and windows. Zones are stored by name, and the machine's as "Local".
func (r *Rule) Stored() string {
	if stored := r.stored.Load(); stored != nil {
		return *stored
	}
	// Only Parse leaves this for later. A rule that is made of others has it from the start,
	// so that it need not keep them.
	made := recipe{Text: r.text, Zone: r.zone.String()}
	epoch := time.Unix(0, 0).In(r.zone)
	if start, end := epoch.ZoneBounds(); r.zone == time.Local {
		made.Zone = "Local"
	} else if r.zone != time.UTC && start.IsZero() && end.IsZero() {
		_, offset := epoch.Zone()
		made.Offset = &offset
	}
	return r.setStored(made)
}

func (r *Rule) setStored(made recipe) string {
	data, _ := json.Marshal(made) // strings, numbers and the JSON of other recipes cannot fail
	stored := string(data)
	r.stored.Store(&stored)
	return stored
}

func storedAll(rules []*Rule) (all []json.RawMessage) {
	for _, r := range rules {
		all = append(all, json.RawMessage(r.Stored()))
	}
	return all
}

// Restore makes a rule from the text of [Rule.Stored]. It has the same slots and key, unless
// the machine's zone has changed under a rule in "Local". It fails for a zone that
// [LoadZone] does not know, other than a fixed offset.
func Restore(stored string) (*Rule, error) {
	r, err := restore(json.RawMessage(stored))
	if err != nil {
		return nil, fmt.Errorf("stored schedule %.80q: %w", stored, err)
	}
	return r, nil
}

func restore(data json.RawMessage) (*Rule, error) {
	var made recipe
	if err := json.Unmarshal(data, &made); err != nil {
		return nil, err
	}
	switch {
	case len(made.Union) > 0:
		rules, err := restoreAll(made.Union)
		if err != nil {
			return nil, err
		}
		return Union(rules...), nil
	case len(made.All) > 0:
		all, allErr := restoreAll(made.All)
		lacks, lacksErr := restoreAll(made.Lacks)
		if err := errors.Join(allErr, lacksErr); err != nil {
			return nil, err
		}
		return overlap{all, lacks, made.After.time(), made.Until.time()}.rule(), nil
	case made.Within != nil:
		r, ruleErr := restore(made.Within)
		except, exceptErr := ParseHolidays(made.Except...)
		if err := errors.Join(ruleErr, exceptErr); err != nil {
			return nil, err
		}
		return r.Within(Window{made.Starts.time(), made.Ends.time(), except}), nil
	case made.Offset != nil:
		return Parse(made.Text, time.FixedZone(made.Zone, *made.Offset))
	}
	zone, err := LoadZone(made.Zone)
	if err != nil {
		return nil, err
	}
	return Parse(made.Text, zone)
}

func restoreAll(stored []json.RawMessage) (rules []*Rule, err error) {
	for _, data := range stored {
		r, err := restore(data)
		if err != nil {
			return nil, err
		}
		rules = append(rules, r)
	}
	return rules, nil
}
