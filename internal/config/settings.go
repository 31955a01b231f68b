package config

import (
	"time"

	"github.com/wasched/wasched/internal/spell"
)

// Group is a heading under which settings are shown.
type Group string

// The groups.
const (
	Budgets  Group = "Budgets"
	Grants   Group = "Grants"
	Schedule Group = "Schedule"
	Plugin   Group = "Plugin"
)

// Setting is a key with its values in words.
type Setting struct {
	Key    string
	Values []string
}

// Settings returns a group's keys that have a value, in words that are fit for those who
// cannot read the file: of a key that is not public they give only names and sizes.
func (j *Job) Settings(group Group) (settings []Setting) {
	for _, key := range jobKeys {
		if key.group == group && key.show(j) != nil {
			settings = append(settings, Setting{key.name, key.show(j)})
		}
	}
	return settings
}

func one(text string) []string { return oneIf(text != "", text) }

func length(d time.Duration) []string { return oneIf(d > 0, spell.FormatDuration(d)) }

func oneIf(set bool, text string) []string {
	if !set {
		return nil
	}
	return []string{text}
}

func each[T any](items []T, text func(T) string) (texts []string) {
	for _, item := range items {
		texts = append(texts, text(item))
	}
	return texts
}
