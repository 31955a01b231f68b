package notify

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler/journal"
)

// message is the body of a webhook.
type message struct {
	Text   string         `json:"text"`
	Event  string         `json:"event"`
	ID     string         `json:"id"` // the same if it is sent again
	Job    string         `json:"job"`
	Host   string         `json:"host"`
	Record journal.Record `json:"record"`
}

func newMessage(r journal.Record, zone *time.Location, host string) message {
	m := message{ID: strconv.FormatInt(r.Run, 10), Job: r.Job, Host: host, Record: r}
	due := r.Due.In(zone).Format("2006-01-02 15:04:05 MST")
	reason, _, _ := strings.Cut(r.Error, "\n")
	switch r.Status {
	case journal.OK:
		m.Event, m.Text = "recovered", fmt.Sprintf("is ok again: run %d, due %s", r.Run, due)
	case journal.Missed:
		m.Event, m.Text = "missed", fmt.Sprintf("missed %s from %s: %s", spell.Count(int(r.Count), "slot"), due, code(reason))
	default:
		m.Event, m.Text = "failing", fmt.Sprintf("is failing: run %d, due %s, ended %s after %s: %s",
			r.Run, due, code(string(r.Status)), spell.Count(r.Attempt, "attempt"), code(reason))
	}
	m.Text = fmt.Sprintf("wasched on %s: %s %s", host, code(r.Job), m.Text)
	return m
}

// inChat disarms what Slack and Mattermost would read as a link, a mention or the end of code.
var inChat = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'", "@", "@\u200b")

func code(text string) string { return "`" + inChat.Replace(spell.Printable(text)) + "`" }
