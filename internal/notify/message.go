package notify

import (
	"strconv"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/internal/words"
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

func newMessage(n journal.Notice, zone *time.Location, host string) message {
	event := string(n.Event)
	if n.Event == journal.StandingOK {
		event = "recovered"
	}
	text := "wasched on " + host + ": " + words.News(n, zone, code)
	return message{Text: text, Event: event, ID: strconv.FormatInt(n.Run, 10), Job: n.Job, Host: host, Record: n.Record}
}

// inChat disarms what Slack and Mattermost would read as a link, a mention or the end of code.
var inChat = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'", "@", "@\u200b")

func code(text string) string { return "`" + inChat.Replace(spell.Printable(text)) + "`" }
