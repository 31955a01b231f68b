package secret

import (
	"bytes"
	"crypto/sha256"
	"maps"
	"slices"
)

// MarksKey is where a job's state has its [Marks]. It is not UTF-8, so it is no guest's key.
const MarksKey = "\xffmarks"

const printSize = 8

type fingerprint [printSize]byte

func printOf(text string) fingerprint {
	sum := sha256.Sum256([]byte(text))
	return fingerprint(sum[:])
}

// Marks remembers which texts of a job's state held a secret when they were written, and how
// each looked masked. The secret may since have been changed, or the state have moved to another job.
type Marks map[fingerprint]fingerprint

// TakeMarks takes the marks out of a job's state.
func TakeMarks(state map[string][]byte) Marks {
	stored := state[MarksKey]
	if len(stored) == 0 {
		return nil
	}
	delete(state, MarksKey)
	marks := Marks{}
	for ; len(stored) >= 2*printSize; stored = stored[2*printSize:] {
		marks[fingerprint(stored)] = fingerprint(stored[printSize:])
	}
	return marks
}

// Show masks a key or a value. It hides all of one that the mask no longer masks as it once was.
func (marks Marks) Show(mask *Mask, text string) string {
	masked := mask.Text(text)
	if once, marked := marks[printOf(text)]; marked && once != printOf(masked) {
		return stars
	}
	return masked
}

// Update adds the new marks to a run's changes of a state, if they differ. The mask may be nil.
func (marks Marks) Update(mask *Mask, state, changes map[string][]byte) {
	if len(changes) == 0 || mask == nil && len(marks) == 0 {
		return
	}
	next := Marks{}
	note := func(text string, written bool) {
		if written && mask != nil {
			if masked := mask.Text(text); masked != text {
				next[printOf(text)] = printOf(masked)
			}
		}
		if len(marks) > 0 {
			if once, marked := marks[printOf(text)]; marked {
				next[printOf(text)] = once
			}
		}
	}
	for key, value := range changes {
		if value != nil {
			note(key, true)
			note(string(value), true)
		}
	}
	for key, value := range state {
		if _, changed := changes[key]; !changed && len(marks) > 0 {
			note(key, false)
			note(string(value), false)
		}
	}
	if !maps.Equal(next, marks) {
		changes[MarksKey] = next.stored()
	}
}

// stored returns nil, which deletes the key, if there are none.
func (marks Marks) stored() (blob []byte) {
	for _, text := range slices.SortedFunc(maps.Keys(marks), func(a, b fingerprint) int { return bytes.Compare(a[:], b[:]) }) {
		masked := marks[text]
		blob = append(append(blob, text[:]...), masked[:]...)
	}
	return blob
}
