package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/wasched/wasched/internal/spell"
)

// This file guesses what was meant by a key that has no place where it stands.

// nativeKeys are how other schedulers name the program to run.
var nativeKeys = []string{"command", "cmd", "script", "shell", "exec", "run"}

func isFileKey(name string) bool { return findKey(fileKeys, name).set != nil }
func isJobKey(name string) bool  { return findKey(jobKeys, name).set != nil }

// findKey returns the zero key if there is none of that name.
func findKey[T any](keys []key[T], name string) (found key[T]) {
	if i := slices.IndexFunc(keys, func(k key[T]) bool { return k.name == name }); i >= 0 {
		found = keys[i]
	}
	return found
}

func keyNames[T any](keys []key[T]) []string {
	return each(keys, func(k key[T]) string { return k.name })
}

// likelyKey returns the key, or other name, that name is an alias or a typo of, or "".
func likelyKey[T any](keys []key[T], name string, others ...string) string {
	for _, k := range keys {
		if slices.Contains(strings.Fields(k.alias), strings.ToLower(name)) {
			return k.name
		}
	}
	near, _ := spell.Nearest(name, append(keyNames(keys), others...))
	return near
}

func unknownKey(name, likely string, known []string) error {
	if likely != "" {
		return fmt.Errorf("unknown key %s (did you mean %q?)", quote(name), likely)
	}
	return fmt.Errorf("unknown key %s: the keys are %s", quote(name), strings.Join(known, ", "))
}

func strayTopLevelKey(name string, raw any) error {
	entries, _ := raw.(table)
	_, isArray := raw.([]table)
	likely := likelyKey(fileKeys, name, "defaults", "jobs")
	switch {
	case isArray:
		return fmt.Errorf("[[%s]] is not how jobs are written: write [jobs.NAME] for each, with single brackets and its name in the header", toml.Key{name})
	case entries["schedule"] != nil && likely == "":
		return fmt.Errorf("unknown table [%s]: for a job, write [%s]", toml.Key{name}, toml.Key{"jobs", name})
	case isJobKey(name):
		return fmt.Errorf("%s is a job's key: put it under a [jobs.NAME] header", name)
	case isNative(name):
		return nativeProgram(name)
	}
	return unknownKey(name, likely, append(keyNames(fileKeys), "[defaults]", "[jobs.NAME]"))
}

func strayJobKey(name string, raw any) error {
	entries, _ := raw.(table)
	switch {
	case entries["schedule"] != nil:
		return fmt.Errorf(`%s looks like a job inside a table: a header is [jobs.NAME], and a name has "-" or "_" but no "."`, quote(name))
	case isNative(name):
		return nativeProgram(name)
	case isFileKey(name):
		return fmt.Errorf("%s is a top-level key: move it above the first [table] of the file", name)
	case name == "name":
		return fmt.Errorf("unknown key %q: a job's name goes in its header, as in [jobs.NAME]", name)
	}
	return unknownKey(name, likelyKey(jobKeys, name), keyNames(jobKeys))
}

func isNative(name string) bool {
	return slices.Contains(nativeKeys, strings.ToLower(name))
}

func nativeProgram(name string) error {
	return fmt.Errorf(`%s: native programs cannot run in wasched: put a .py, .js, .ts or .wasm file in the plugins folder and name it in plugin, or write python = "…", javascript = "…" or request = "https://…"`, name)
}

func notAJob(name string, raw any) error {
	if isJobKey(name) {
		return fmt.Errorf("%s stands directly under [jobs]: give its job a name, as in [jobs.NAME]", name)
	}
	return fmt.Errorf("this is %s, not a table: write [%s] with single brackets, and schedule = \"...\" below it", describe(raw), toml.Key{"jobs", name})
}

// triesToSchedule reports whether a job has a schedule, or a stray key that was meant as
// one. That key gets its own error, and one mistake should not get two.
func triesToSchedule(entries table) bool {
	starters := []string{"schedule", "after", "after_failure", "hook"}
	if slices.ContainsFunc(starters, func(key string) bool { return entries[key] != nil }) {
		return true
	}
	for name, raw := range entries {
		if inner, _ := raw.(table); inner["schedule"] != nil || slices.Contains(starters, likelyKey(jobKeys, name)) {
			return true
		}
	}
	return false
}
