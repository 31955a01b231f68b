package calendar

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// A Window limits the slots of a rule. The zero Window leaves them all.
type Window struct {
	Starts time.Time // no slot before it
	Ends   time.Time // no slot from it on
	Except *Holidays // no slot on these days, in the rule's zone
}

// Within returns a rule with the slots of r that lie in a window. It has the same text,
// and a key that depends on the window. [Rule.AtStart] is not limited.
func (r *Rule) Within(w Window) *Rule {
	if w.Starts.IsZero() && w.Ends.IsZero() && w.Except == nil {
		return r
	}
	within, shared := Rule{text: r.text, zone: r.zone, atStart: r.atStart}, &window{w, r.zone}
	within.series = make([]series, len(r.series))
	for i, s := range r.series {
		c, ok := s.(*cron)
		empty := ok && w.Except != nil && c.zone == r.zone && w.Except.covers(c)
		within.series[i] = limited{s, shared, empty}
	}
	made := recipe{Within: json.RawMessage(r.Stored()), Starts: stampOf(w.Starts), Ends: stampOf(w.Ends)}
	if w.Except != nil {
		made.Except = w.Except.written
	}
	within.setStored(made)
	return &within
}

// ParseEnd reads the end of a [Window] as [ParseTime] does, except that a bare date
// includes that day.
func ParseEnd(text string, zone *time.Location) (time.Time, error) {
	t, err := ParseTime(text, zone)
	if err != nil {
		return t, err
	}
	if read, _ := readTime(strings.Join(strings.Fields(trim(text)), " "), t.Location()); read.bare {
		t = time.Unix(resolve(read.zone, read.wall+secondsPerDay), 0).In(t.Location())
	}
	return t, nil
}

type window struct {
	Window
	zone *time.Location
}

// span reports whether the window is open at t, and gives a later time before which that holds.
func (w *window) span(t time.Time) (open bool, end time.Time) {
	end = dusk.Add(time.Nanosecond)
	switch {
	case t.Before(w.Starts):
		return false, w.Starts
	case !w.Ends.IsZero() && !t.Before(w.Ends):
		return false, end
	case !w.Ends.IsZero():
		end = w.Ends
	}
	if w.Except == nil {
		return true, end
	}
	// A span stops at a change of offset, which may put the clocks back into the day before.
	s := stretchAt(w.zone, t.Unix())
	holiday, day := w.Except.span(floorDiv(t.Unix()+s.offset, secondsPerDay))
	if change := time.Unix(min(day*secondsPerDay-s.offset, s.end), 0); change.Before(end) {
		end = change
	}
	return !holiday, end
}

// A limited has the slots of another series that lie in a window.
type limited struct {
	series
	window *window
	empty  bool // holidays take every slot, which spares a search to the end of time
}

func (l limited) next(after time.Time) time.Time {
	for !l.empty && after.Before(dusk) {
		t := l.series.next(after)
		if !within(t, dusk) {
			break
		}
		open, end := l.window.span(t)
		if open {
			return t
		}
		after = end.Add(-time.Nanosecond)
	}
	return time.Time{}
}

func (l limited) key() string {
	w := l.window
	key := fmt.Sprintf("%s within %s %s", l.series.key(), w.Starts.UTC().Format(time.RFC3339Nano), w.Ends.UTC().Format(time.RFC3339Nano))
	if w.Except != nil {
		key += " except " + w.Except.key + " " + zoneKey(w.zone)
	}
	return key
}

func (l limited) describe(zone *time.Location) string {
	_, text := l.describeWith(nil, zone)
	return text
}

// describeWith describes l along with those that follow it in the same window, and returns
// how many series that makes.
func (l limited) describeWith(following []series, zone *time.Location) (n int, text string) {
	inner, w := []series{l.series}, l.window
	for _, s := range following {
		next, ok := s.(limited)
		if !ok || next.window != w {
			break
		}
		inner = append(inner, next.series)
	}
	text = strings.Join(describeAll(inner, zone), ", and ")
	if !w.Starts.IsZero() {
		text += ", not before " + strings.TrimSuffix(timeText(w.Starts, zone), " 00:00")
	}
	if !w.Ends.IsZero() {
		if end := timeText(w.Ends, zone); strings.HasSuffix(end, " 00:00") {
			text += ", through " + w.Ends.Add(-time.Nanosecond).In(zone).Format(time.DateOnly)
		} else {
			text += ", before " + end
		}
	}
	if w.Except != nil {
		text += ", except " + w.Except.text
	}
	return len(inner), text
}

// unwrap returns the series inside any windows, or nil if one of them is shut at t.
// It lowers end to a time before which that holds.
func unwrap(s series, t time.Time, end *time.Time) series {
	for {
		open, change := true, *end
		switch outer := s.(type) {
		case limited:
			s = outer.series
			open, change = outer.window.span(t)
			open = open && !outer.empty
		case anchored:
			if s = outer.interval; t.Before(outer.first) {
				open, change = false, outer.first
			}
		default:
			return s
		}
		if change.Before(*end) {
			*end = change
		}
		if !open {
			return nil
		}
	}
}
