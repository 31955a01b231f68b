package simulate

import (
	"fmt"
	"io"
	"strings"
	"time"
)

const (
	barDelay  = 500 * time.Millisecond // a quicker simulation shows no bar
	barRedraw = 100 * time.Millisecond
)

// Bar shows on one line of a terminal how far a slow simulation has come.
type Bar struct {
	out      io.Writer
	from, to time.Time
	width    int
	next     time.Time // when to draw again, by the real clock
	shown    bool
}

// NewBar returns a bar for a terminal of the given width. It is not yet shown.
func NewBar(out io.Writer, s *Scenario, width int) *Bar {
	return &Bar{out: out, from: s.From.In(s.File.Zone), to: s.To, width: width, next: time.Now().Add(barDelay)}
}

// Move tells the bar the virtual time.
func (b *Bar) Move(now time.Time) {
	if time.Until(b.next) > 0 {
		return
	}
	b.next, b.shown = time.Now().Add(barRedraw), true
	done := float64(now.Sub(b.from)) / float64(b.to.Sub(b.from))
	text := fmt.Sprintf(" %3d%%  %s", int(100*done), now.In(b.from.Location()).Format("2006-01-02 15:04"))
	length := min(max(b.width-len(text)-1, 0), 40)
	full := int(done * float64(length))
	fmt.Fprint(b.out, "\r"+strings.Repeat("█", full)+strings.Repeat("░", length-full)+text)
}

// Clear takes the bar off the screen until it next moves. A nil Bar does nothing.
func (b *Bar) Clear() {
	if b != nil && b.shown {
		b.shown = false
		fmt.Fprint(b.out, "\r\x1b[K")
	}
}
