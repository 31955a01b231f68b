// Package notify posts a webhook when a job begins to fail, misses a slot, or recovers.
//
// The scheduler decides what is news, and keeps it durably. This package only
// delivers: at least once, and in order for each job.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/secret"
	"github.com/wasched/wasched/scheduler/journal"
)

const (
	lookEvery    = 250 * time.Millisecond
	postTimeout  = 10 * time.Second
	firstPause   = time.Second
	longestPause = 5 * time.Minute
	giveUpAfter  = 24 * time.Hour
	// A receiver that hangs holds up no other: each has this many posts to itself.
	postsAtOnce = 4
)

// Outbox holds the news; a scheduler is one.
type Outbox interface {
	Notices() []journal.Record
	Delivered(journal.Record)
}

// Notifier empties an outbox.
type Notifier struct {
	Outbox    Outbox
	File      func() *config.File // the one in force
	Log       *slog.Logger
	Transport http.RoundTripper // default: [http.DefaultTransport]

	mu       sync.Mutex
	attempts map[int64]*attempt // by the notice's run
	posting  map[config.Webhook]int
}

// attempt is the progress of one notice.
type attempt struct {
	first, next time.Time
	pause       time.Duration
	busy        bool
}

// Run delivers until ctx ends. What is left stays in the outbox.
func (n *Notifier) Run(ctx context.Context) {
	n.attempts, n.posting = map[int64]*attempt{}, map[config.Webhook]int{}
	var posts sync.WaitGroup
	defer posts.Wait()
	ticker, done := time.NewTicker(lookEvery), make(chan struct{}, 1)
	defer ticker.Stop()
	for ctx.Err() == nil {
		n.look(func(job *config.Job, notice journal.Record, a *attempt) {
			posts.Go(func() {
				err := n.post(ctx, job, notice)
				if err == nil || ctx.Err() == nil {
					n.settle(job, notice, a, err)
				}
				select {
				case done <- struct{}{}:
				default:
				}
			})
		})
		select {
		case <-ticker.C:
		case <-done:
		case <-ctx.Done():
		}
	}
}

// look starts the posts whose time has come.
func (n *Notifier) look(start func(*config.Job, journal.Record, *attempt)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	file, now, current := n.File(), time.Now(), map[int64]*attempt{}
	for _, notice := range n.Outbox.Notices() {
		a := n.attempts[notice.Run]
		if a == nil {
			a = &attempt{first: now}
		}
		current[notice.Run] = a
		job := file.Find(notice.Job)
		if job != nil && job.Notify && !a.busy && !now.Before(a.next) && n.posting[job.Webhook] < postsAtOnce {
			a.busy = true
			n.posting[job.Webhook]++
			start(job, notice, a)
		}
	}
	n.attempts = current
}

func (n *Notifier) settle(job *config.Job, notice journal.Record, a *attempt, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.posting[job.Webhook]--; n.posting[job.Webhook] == 0 {
		delete(n.posting, job.Webhook)
	}
	a.busy = false
	switch {
	case err == nil:
		n.Outbox.Delivered(notice)
	case time.Since(a.first) > giveUpAfter:
		n.Log.Error(fmt.Sprintf("%s: gave up on the notification of run %d after a day", job.Name, notice.Run), "job", job.Name, "error", err)
		n.Outbox.Delivered(notice)
	case a.pause == 0:
		n.Log.Warn(job.Name+": cannot notify, and will keep trying", "job", job.Name, "error", err)
		fallthrough
	default:
		a.pause = min(max(2*a.pause, firstPause), longestPause)
		a.next = time.Now().Add(a.pause)
	}
}

// post returns errors that do not have the URL, which is a password of sorts.
func (n *Notifier) post(ctx context.Context, job *config.Job, notice journal.Record) (err error) {
	address := job.Webhook.URL
	if address == "" {
		if address, err = secret.Read(job.Webhook.Secret); err != nil {
			return err
		}
		if err := config.CheckWebhook(address); err != nil {
			return err
		}
	}
	host, _ := os.Hostname() // the message makes sense without it
	body, err := json.Marshal(newMessage(notice, job.Zone, host))
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return errors.Unwrap(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "wasched")
	// Following a redirect would turn the post into a GET, and its success into a lie.
	client := http.Client{Transport: n.Transport, Timeout: postTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return errors.Unwrap(err)
	}
	response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}
