package logcap

import (
	"maps"
	"testing"

	"github.com/wasched/wasched/scheduler/journal"
)

func TestExcess(t *testing.T) {
	quiet, loud, louder := Account{Job: "quiet"}, Account{Job: "loud"}, Account{Job: "loud", Kind: journal.KindOther}
	for name, c := range map[string]struct {
		sizes map[Account]int64
		room  int64
		want  map[Account]int64
	}{
		"all fit":          {map[Account]int64{quiet: 10, loud: 90}, 100, nil},
		"over its own cap": {map[Account]int64{loud: PerAccount, louder: PerAccount + 1}, Total, map[Account]int64{louder: PerAccount/8 + 1}},
		"the largest lose": {map[Account]int64{quiet: 40, loud: 100, louder: 200}, 200, map[Account]int64{loud: 30, louder: 130}},
		"no room":          {map[Account]int64{quiet: 1, loud: 2}, 0, map[Account]int64{quiet: 1, loud: 2}},
		"runs in progress": {map[Account]int64{{Job: "loud", Kind: journal.KindRunning}: Total}, 0, nil},
	} {
		var l Ledger
		for account, size := range c.sizes {
			l.Add(account, size)
		}
		got := l.Excess(c.room)
		if !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
		for account, excess := range got {
			l.Add(account, -excess)
		}
		if again := l.Excess(c.room); len(again) > 0 {
			t.Errorf("%s: and then %v", name, again)
		}
	}
}

func TestWhatWasStoredBeforeStaysUntilMoreComes(t *testing.T) {
	quiet, loud := Account{Job: "quiet"}, Account{Job: "loud"}
	l := Ledger{Copying: true}
	l.Add(quiet, 2*PerAccount)
	l.Copying = false
	l.Count(loud, 2*Total)
	if got := l.Excess(10 * Total); len(got) > 0 {
		t.Errorf("with nothing new: %v", got)
	}
	l.Add(loud, 1)
	if got := l.Excess(10 * Total); len(got) != 1 || got[loud] < 2*Total-PerAccount {
		t.Errorf("once one has grown: %v", got)
	}
}
