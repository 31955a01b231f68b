// Package notify posts a webhook when a job falls into trouble, or recovers.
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
	"strings"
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
	// A look holds up the scheduler for as long as it copies the outbox, so a full one gets fewer.
	restPerNotice = 100 * time.Microsecond
	// A receiver that hangs holds up no other: each has this many posts to itself.
	postsAtOnce = 4
)

// Outbox holds the news; a scheduler's operator is one.
type Outbox interface {
	Notices() []journal.Notice
	Delivered(journal.Notice)
}

// Notifier empties an outbox.
type Notifier struct {
	Outbox    Outbox
	File      func() *config.File // the one in force
	Log       *slog.Logger
	Transport http.RoundTripper // default: [http.DefaultTransport]

	mu       sync.Mutex
	attempts map[int64]*attempt // by the notice's run
	due      map[config.Webhook][]delivery
	senders  map[config.Webhook]int // goroutines that work through due
}

// delivery is a notice whose time has come.
type delivery struct {
	job    *config.Job
	notice journal.Notice
	*attempt
}

// attempt is the progress of one notice.
type attempt struct {
	first, next time.Time
	pause       time.Duration
	busy        bool
}

// Run delivers until ctx ends. What is left stays in the outbox.
func (n *Notifier) Run(ctx context.Context) {
	n.senders = map[config.Webhook]int{}
	var senders sync.WaitGroup
	defer senders.Wait()
	var checked *config.File
	for ctx.Err() == nil {
		file := n.File()
		if file != checked {
			n.check(file)
			checked = file
		}
		waiting := n.look(file, func(to config.Webhook) { senders.Go(func() { n.send(ctx, to) }) })
		select {
		case <-time.After(max(lookEvery, time.Duration(waiting)*restPerNotice)):
		case <-ctx.Done():
		}
	}
}

// check warns of secrets that hold no URL now, and not on the night that they are needed.
func (n *Notifier) check(file *config.File) {
	seen := map[config.Webhook]bool{}
	for _, job := range file.Jobs {
		if !job.Notify || seen[job.Webhook] {
			continue
		}
		seen[job.Webhook] = true
		if _, err := addressOf(job.Webhook); err != nil {
			n.Log.Warn(job.Name+": its notifications have nowhere to go", "job", job.Name, "error", err)
		}
	}
}

// look lines up the notices whose time has come, and returns how many wait in all.
func (n *Notifier) look(file *config.File, startSender func(config.Webhook)) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	now, current := time.Now(), map[int64]*attempt{}
	n.due = map[config.Webhook][]delivery{}
	for _, notice := range n.Outbox.Notices() {
		a := n.attempts[notice.Run]
		if a == nil {
			a = &attempt{first: now}
		}
		current[notice.Run] = a
		job := file.Find(notice.Job)
		if job == nil || !job.Notify || a.busy || now.Before(a.next) {
			continue
		}
		n.due[job.Webhook] = append(n.due[job.Webhook], delivery{job, notice, a})
		if n.senders[job.Webhook] < postsAtOnce {
			n.senders[job.Webhook]++
			startSender(job.Webhook)
		}
	}
	n.attempts = current
	return len(current)
}

// send posts to one webhook until nothing is due for it.
func (n *Notifier) send(ctx context.Context, to config.Webhook) {
	for ctx.Err() == nil {
		d, ok := n.take(to)
		if !ok {
			return
		}
		if err := n.post(ctx, d.job, d.notice); err == nil || ctx.Err() == nil {
			n.settle(d, err)
		}
	}
}

// take returns the next delivery to a webhook. With none, the sender that asked must end.
func (n *Notifier) take(to config.Webhook) (d delivery, ok bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.due[to]) == 0 {
		if n.senders[to]--; n.senders[to] == 0 {
			delete(n.senders, to)
		}
		return d, false
	}
	d, n.due[to] = n.due[to][0], n.due[to][1:]
	d.busy = true
	return d, true
}

// settle drops a notice that was delivered or is too old, and else times its next attempt.
func (n *Notifier) settle(d delivery, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	d.busy = false
	switch job := d.job.Name; {
	case err == nil:
		n.Outbox.Delivered(d.notice)
	case time.Since(d.first) > giveUpAfter:
		n.Log.Error(fmt.Sprintf("%s: gave up on the notification of run %d after a day", job, d.notice.Run), "job", job, "error", err)
		n.Outbox.Delivered(d.notice)
	case d.pause == 0:
		n.Log.Warn(job+": cannot notify, and will keep trying", "job", job, "error", err)
		fallthrough
	default:
		d.pause = min(max(2*d.pause, firstPause), longestPause)
		d.next = time.Now().Add(d.pause)
	}
}

func addressOf(w config.Webhook) (string, error) {
	if w.URL != "" {
		return w.URL, nil
	}
	address, err := secret.Read(w.Secret)
	if err != nil {
		return "", err
	}
	address = strings.TrimSpace(address)
	if config.CheckWebhook(address) != nil {
		return "", errors.New(`the secret of notify does not hold a URL that starts with "https://"`)
	}
	return address, nil
}

// post returns errors that do not have the URL, which is a password of sorts.
func (n *Notifier) post(ctx context.Context, job *config.Job, notice journal.Notice) error {
	address, err := addressOf(job.Webhook)
	if err != nil {
		return err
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
