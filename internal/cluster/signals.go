package cluster

import (
	"context"
	"time"

	"github.com/wasched/wasched/internal/bell"
	"github.com/wasched/wasched/internal/postgres"
)

func sleep(ctx context.Context, pause time.Duration) bool { return bell.Bell(nil).Wait(ctx, pause) }

// The payloads of the channel "wasched".
const (
	newOutcomes = "outcomes"
	newCancels  = "cancels"
	newRelease  = "release"
	newRequests = "requests"
	newCapacity = "capacity"

	notifySQL = `SELECT pg_notify('wasched', $1)`
)

// signals are rung by the notifications of that payload.
type signals map[string]bell.Bell

func newSignals() signals {
	s := signals{}
	for _, payload := range []string{newOutcomes, newCancels, newRelease, newRequests, newCapacity} {
		s[payload] = bell.New()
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
				s[notification.Payload].Ring()
			}
		}
		expired := round.Err() != nil
		if cancel(); !expired || conn.IsClosed() {
			return
		}
	}
}
