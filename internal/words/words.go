// Package words says what a record means, alike for the log, the console, the notifications
// and the commands. Its texts may hold a plugin's, so whoever shows them makes them safe.
package words

import (
	"fmt"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler/journal"
)

// Label spells a status, a cause or a standing for people.
func Label[T ~string](word T) string { return strings.ReplaceAll(string(word), "_", " ") }

// Reason says on one line why a record is not ok.
func Reason(r journal.Record) string {
	reason, _, _ := strings.Cut(r.Error, "\n")
	if reason == "" && r.ExitCode != 0 {
		return fmt.Sprint("exit code ", r.ExitCode)
	}
	return reason
}

// Stack is what follows the [Reason] in a record's error: where the guest was.
func Stack(r journal.Record) string {
	_, stack, _ := strings.Cut(r.Error, "\n")
	return stack
}

// Notes lists what is unusual about a record, its reason aside. The function when writes a time.
func Notes(r journal.Record, when func(time.Time) string) (notes []string) {
	if r.Count > 1 {
		notes = append(notes, fmt.Sprintf("%d slots to %s", r.Count, when(r.LastDue)))
	}
	if r.By != "" {
		notes = append(notes, string(r.Cause)+" by "+r.By)
	} else if r.Cause != journal.Schedule {
		notes = append(notes, string(r.Cause))
	}
	if r.Node != "" {
		notes = append(notes, "on "+r.Node)
	}
	if r.Attempt > 1 {
		notes = append(notes, fmt.Sprint("attempt ", r.Attempt))
	}
	return notes
}

// News is a notice as a sentence. The function quote sets off the words that are not ours.
func News(n journal.Notice, zone *time.Location, quote func(string) string) string {
	job, due, reason := quote(n.Job), n.Due.In(zone).Format("2006-01-02 15:04:05 MST"), quote(Reason(n.Record))
	switch {
	case n.Event == journal.StandingCannotLoad:
		return fmt.Sprintf("%s cannot load: %s", job, reason)
	case n.Event == journal.StandingMissed:
		return fmt.Sprintf("%s missed %s from %s: %s", job, spell.Count(int(n.Count), "slot"), due, reason)
	case n.Event == journal.StandingFailing:
		return fmt.Sprintf("%s is failing: run %d, due %s, ended %s after %s: %s",
			job, n.Run, due, quote(string(n.Status)), spell.Count(n.Attempt, "attempt"), reason)
	case n.Status == "":
		return job + " is ok again: it loads"
	}
	return fmt.Sprintf("%s is ok again: run %d, due %s", job, n.Run, due)
}

// Clip keeps so many characters of a text, and marks the cut.
func Clip(text string, most int) string {
	for i := range text {
		if most--; most < 0 {
			return text[:i] + "…"
		}
	}
	return text
}
