package config

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/wasched/wasched/internal/spell"
)

// key describes one key of a T. An error from set names the key and its value.
type key[T any] struct {
	name   string
	set    func(*T, value) error
	perJob bool     // refused in [defaults]: a schedule or a grant
	alias  []string // what other schedulers call it; suggested, never accepted
}

// fileKeys are the keys of the top level, beside the tables "defaults" and "jobs".
var fileKeys = []key[File]{
	{name: "timezone", alias: []string{"tz", "zone"}, set: func(f *File, v value) error { return v.zone(&f.Zone) }},
	{name: "workers", alias: []string{"concurrency"}, set: func(f *File, v value) error { return v.count(&f.Workers, 1, maxWorkers) }},
	{name: "total_memory", set: setTotalMemory},
}

// jobKeys are the keys of a job. They are set in this order, so a row may rely on those above.
var jobKeys = []key[Job]{
	{name: "timezone", alias: []string{"tz", "zone"}, set: func(j *Job, v value) error { return v.zone(&j.Zone) }},
	{name: "schedule", alias: []string{"cron", "every", "interval", "at", "when"}, perJob: true, set: setSchedule},
	{name: "plugin", alias: []string{"wasm", "module", "file", "path"}, set: setPlugin},
	{name: "args", alias: []string{"arguments", "argv"}, set: setArgs},
	{name: "env", alias: []string{"environment"}, set: setEnv},
	{name: "stdin", alias: []string{"input"}, set: func(j *Job, v value) error { return v.text(&j.Stdin) }},
	{name: "timeout", alias: []string{"deadline"}, set: func(j *Job, v value) error { return v.duration(&j.Timeout) }},
	{name: "memory", alias: []string{"mem", "memory_limit", "max_memory"}, set: setMemory},
	{name: "enabled", alias: []string{"disabled", "active"}, set: func(j *Job, v value) error { return v.boolean(&j.Enabled) }},
	{name: "sees", perJob: true, set: setSees},
	{name: "entry", alias: []string{"function", "export"}, set: func(j *Job, v value) error { return v.text(&j.Entry) }},
	{name: "dirs", alias: []string{"volumes", "mounts", "folders", "paths"}, perJob: true, set: setDirs},
	{name: "hosts", alias: []string{"allowed_hosts", "network"}, perJob: true, set: setHosts},
	{name: "private_network", perJob: true, set: func(j *Job, v value) error { return v.boolean(&j.PrivateNetwork) }},
	{name: "secrets", perJob: true, set: setSecrets},
	{name: "notify", alias: []string{"webhook", "mailto", "on_failure"}, set: setWebhook},
	{name: "tags", alias: []string{"labels"}, set: func(j *Job, v value) error { return v.names(&j.Tags) }},
	{name: "description", alias: []string{"comment", "desc"}, set: func(j *Job, v value) error { return v.text(&j.Description) }},
	{name: "after", alias: []string{"depends", "depends_on", "needs", "requires"}, perJob: true, set: setAfter},
	{name: "overlap", alias: []string{"concurrency_policy"}, set: func(j *Job, v value) error { return choice(v, &j.Overlap, overlapWords) }},
	{name: "lock", alias: []string{"mutex"}, set: func(j *Job, v value) error { return v.text(&j.Lock) }},
	{name: "queue", set: setQueue},
	{name: "catch_up", alias: []string{"persistent", "misfire"}, set: func(j *Job, v value) error { return choice(v, &j.CatchUp, catchUpWords) }},
	{name: "max_late", set: setMaxLate},
	{name: "jitter", alias: []string{"splay"}, set: func(j *Job, v value) error { return v.optionalDuration(&j.Jitter) }},
	{name: "retries", alias: []string{"retry", "max_retries"}, set: func(j *Job, v value) error { return v.count(&j.Retries, 0, maxRetries) }},
	{name: "retry_delay", alias: []string{"backoff"}, set: func(j *Job, v value) error { return v.delay(&j.RetryDelay) }},
	{name: "starts", alias: []string{"start", "from", "not_before", "start_date"}, set: func(j *Job, v value) error { return v.bound(&v.decoder.window.starts, j.Zone) }},
	{name: "ends", alias: []string{"end", "until", "expires", "end_date"}, set: func(j *Job, v value) error { return v.bound(&v.decoder.window.ends, j.Zone) }},
	{name: "except", alias: []string{"holidays", "exclude", "skip"}, set: func(_ *Job, v value) error { return v.holidays(&v.decoder.window.except) }},
	{name: "min_wake", set: func(j *Job, v value) error { return v.duration(&j.MinWake) }},
	{name: "keep", alias: []string{"history", "retention"}, set: func(j *Job, v value) error { return v.count(&j.Keep, 1, maxKeep) }},
}

const (
	maxWorkers = 100_000
	minMemory  = 64 << 10 // one page
	maxMemory  = 4 << 30  // all that 32-bit WebAssembly can address

	// maxMergedVars bounds the one cost that is a product of two things in the file.
	maxMergedVars = 10_000_000
)

// reservedEnv are the variables that each run is given.
var reservedEnv = []string{"WASCHED_JOB", "WASCHED_RUN", "WASCHED_ATTEMPT", "WASCHED_TIMEZONE", "WASCHED_DUE"}

func setSchedule(j *Job, v value) error {
	return v.rule(&j.Rule, j.Zone)
}

func setPlugin(j *Job, v value) error {
	var name string
	if err := v.text(&name); err != nil {
		return err
	}
	// Both separators count everywhere, so that a file means the same on every system.
	base := name[strings.LastIndexAny(name, `/\`)+1:]
	switch {
	case strings.Trim(base, ". ") == "" || !filepath.IsLocal(base) || spell.Printable(base) != base:
		return v.errorf(`is not a file name: name a file in the plugins folder, such as "report.wasm"`)
	case base != name:
		return v.errorf("is a path: put the file in the plugins folder and write %s", quote(base))
	case !strings.EqualFold(path.Ext(name), pluginSuffix):
		name += pluginSuffix
	}
	j.Plugin = name
	return nil
}

func setArgs(j *Job, v value) (err error) {
	items, ok := v.raw.([]any)
	if !ok {
		return v.errorf(`is not a list: write each argument by itself, as in ["--level", "3"]`)
	}
	j.Args, err = v.words(items)
	return err
}

// setEnv merges by name with what j has from [defaults], and reports each variable's
// mistake at its own line.
func setEnv(j *Job, v value) error {
	vars, ok := v.raw.(table)
	if !ok {
		return errors.New(`env is not a table: write env = { NAME = "value" }`) // its value may be a secret
	}
	if v.decoder.mergedVars += len(j.Env); v.decoder.mergedVars > maxMergedVars {
		return fmt.Errorf("env: the variables of [defaults], times the jobs that add their own, are over the limit of %d: use fewer defaults", maxMergedVars)
	}
	env := slices.DeleteFunc(slices.Clone(j.Env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		_, replaced := vars[name]
		return replaced
	})
	for name, raw := range vars {
		at := child(v.key, name)
		pair, err := envPair(name, value{v.decoder, at, raw})
		v.decoder.report(at, err)
		env = append(env, pair)
	}
	slices.Sort(env)
	j.Env = env
	return nil
}

func envPair(name string, v value) (string, error) {
	if name == "" || strings.ContainsAny(name, "=\x00") {
		if before, _, found := strings.Cut(name, "="); found {
			name = before + "=…"
		}
		return "", fmt.Errorf(`env: %s cannot be a variable's name, which is not empty and has no "=" or NUL`, quote(name))
	}
	if slices.Contains(reservedEnv, name) {
		return "", fmt.Errorf("env: wasched sets %s for each run: use another name", name)
	}
	words, err := v.words([]any{v.raw})
	if err != nil {
		return "", err
	}
	return name + "=" + words[0], nil
}

func setMemory(j *Job, v value) error {
	size, err := quantity(v, v.decoder.sizes.parse, `"64MiB"`)
	switch {
	case err != nil:
		return err
	case size < minMemory:
		return v.errorf("is too small: the least is %s, one page of WebAssembly memory", spell.FormatSize(minMemory))
	case size > maxMemory:
		return v.errorf("is too large: the most is %s, all that a plugin can address", spell.FormatSize(maxMemory))
	}
	j.Memory = size
	return nil
}

func setSees(j *Job, v value) error {
	for _, item := range v.items() {
		var pattern string
		if err := item.text(&pattern); err != nil {
			return err
		}
		_, err := path.Match(pattern, "")
		stray := strings.ContainsFunc(pattern, func(r rune) bool { return !inName(r) && !strings.ContainsRune("*?[^]", r) })
		if err != nil || stray || pattern == "" {
			return item.errorf(`is not a job's name or a pattern: write a list such as ["backup", "report-*"]`)
		}
		j.Sees = append(j.Sees, norm.NFC.String(pattern))
	}
	return nil
}
