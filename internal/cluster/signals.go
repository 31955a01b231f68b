package cluster

import (
	"context"
	"time"

	"github.com/wasched/wasched/internal/postgres"
)

// signal tells a loop that there may be work. It is only a hint: each loop also polls.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wait returns at a signal or after the pause, and reports whether ctx goes on.
// On a nil signal it only sleeps.
func (s signal) wait(ctx context.Context, pause time.Duration) bool {
	timer := time.NewTimer(pause)
	defer timer.Stop()
	select {
	case <-s:
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (s signal) await(ctx context.Context) {
	select {
	case <-s:
	case <-ctx.Done():
	}
}

func sleep(ctx context.Context, pause time.Duration) bool { return signal(nil).wait(ctx, pause) }

// The payloads of the channel "wasched".
const (
	newOutcomes = "outcomes"
	newCancels  = "cancels"
	newRelease  = "release"
	newRequests = "requests"
	newCapacity = "capacity"

	notifySQL = `SELECT pg_notify('wasched', $1)`
)

// signals are raised by the notifications of that payload.
type signals map[string]signal

func newSignals() signals {
	s := signals{}
	for _, payload := range []string{newOutcomes, newCancels, newRelease, newRequests, newCapacity} {
		s[payload] = newSignal()
	}
	return s
}

func (s signals) listen(ctx context.Context, db *postgres.DB) {
	for ok := true; ok; ok = sleep(ctx, retryEvery) {
		s.listenOnce(ctx, db)
	}
}

// listenOnce returns when the connection fails. The session reports such things.
func (s signals) listenOnce(ctx context.Context, db *postgres.DB) {
	conn, err := db.Connect(ctx, "wasched listener")
	if err != nil {
		return
	}
	defer conn.Close(ctx)
	for ctx.Err() == nil {
		// Said again and again, since that keeps the connection from counting as idle.
		round, cancel := context.WithTimeout(ctx, 3*beatEvery)
		_, err := conn.Exec(round, `LISTEN wasched`)
		for err == nil {
			notification, failure := conn.WaitForNotification(round)
			if err = failure; err == nil {
				s[notification.Payload].raise()
			}
		}
		expired := round.Err() != nil
		if cancel(); !expired || conn.IsClosed() {
			return
		}
	}
}
