package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/calendar"
)

// Clock is what a daemon takes the time to be.
type Clock struct {
	Time      time.Time `json:"time"` // in the file's zone
	Timezone  string    `json:"timezone"`
	ShiftMS   int64     `json:"shift_ms"` // from the real time
	Rehearsal bool      `json:"rehearsal"`
}

// Clock implements [Service].
func (l Local) Clock(context.Context) (Clock, error) {
	zone := l.File().Zone
	return Clock{l.Scheduler.Now().In(zone), zone.String(), scheduler.Operate(l.Scheduler).Shift().Milliseconds(), l.Rehearsal}, nil
}

// MoveClock implements [Service].
func (l Local) MoveClock(ctx context.Context, how, text string) (Clock, error) {
	var err error
	switch how {
	case "set":
		var t time.Time
		if t, err = calendar.ParseMoment(text, l.Scheduler.Now(), l.File().Zone); err != nil {
			return Clock{}, badRequest(err)
		}
		err = l.Scheduler.SetClock(ctx, t)
	case "advance":
		var d time.Duration
		if d, err = spell.Duration(text); err != nil {
			return Clock{}, badRequest(err)
		}
		err = l.Scheduler.AdvanceClock(ctx, d)
	case "reset":
		if text != "" {
			return Clock{}, badRequest(errors.New("reset takes no value"))
		}
		err = l.Scheduler.SetClock(ctx, time.Time{})
	default:
		return Clock{}, notFound(fmt.Errorf("a clock can be set, advanced or reset, but has no %q", how))
	}
	if errors.Is(err, scheduler.ErrFixedClock) {
		err = &Error{http.StatusConflict, `this daemon keeps real time; only "wasched run --rehearse" has a clock that moves`}
	}
	if err != nil {
		return Clock{}, err
	}
	return l.Clock(ctx)
}

func (h handlers) clock(r *http.Request) (Clock, error) { return h.Clock(r.Context()) }

func (h handlers) moveClock(r *http.Request) (Clock, error) {
	return h.MoveClock(r.Context(), r.PathValue("how"), r.FormValue("value"))
}

// Clock implements [Service].
func (c *Client) Clock(ctx context.Context) (Clock, error) {
	return get(ctx, c, "clock", nil, func(view) (Clock, error) { return Clock{Time: time.Now(), Timezone: "Local"}, nil })
}

// MoveClock implements [Service]. It takes as long as the runs on the way do.
func (c *Client) MoveClock(ctx context.Context, how, text string) (Clock, error) {
	return send[Clock](ctx, c, http.MethodPost, "clock/"+url.PathEscape(how), url.Values{"value": {text}}, nil)
}
