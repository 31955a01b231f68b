package config

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/internal/spell"
)

// key is all that there is to say of one key of a T.
type key[T any] struct {
	name    string
	alias   string                // what other schedulers call it; suggested, never accepted
	set     func(*T, value) error // its error names the key and its value
	perJob  bool                  // refused in [defaults]: a schedule or a grant
	secrecy secrecy
	group   Group
	show    func(*T) []string // for [Job.Settings]; nil if it is not among them
}

// secrecy says who may see a key's value in an error.
type secrecy uint8

const (
	public  secrecy = iota
	private         // only those who can read the file or the daemon's log: see [Discreet]
	secret          // nobody; the key's set must not repeat it either
)

// fileKeys are the keys of the top level, beside the tables "defaults" and "jobs".
var fileKeys = []key[File]{
	{name: "timezone", alias: "tz zone", set: func(f *File, v value) error { return v.zone(&f.Zone) }},
	{name: "workers", alias: "concurrency", set: func(f *File, v value) error { return v.count(&f.Workers, 1, maxWorkers) }},
	{name: "total_memory", set: setTotalMemory},
}

// jobKeys are the keys of a job. They are set in this order, so a row may rely on those above.
var jobKeys = []key[Job]{
	{name: "timezone", alias: "tz zone", set: func(j *Job, v value) error { return v.zone(&j.Zone) },
		group: Schedule, show: func(j *Job) []string { return one(j.Zone.String()) }},
	{name: "schedule", alias: "cron every interval at when", perJob: true, set: func(j *Job, v value) error { return v.rule(&j.Rule, j.Zone) },
		group: Schedule, show: func(j *Job) []string { return oneIf(j.starters() == nil || j.Rule.String() != manualText, j.When()) }},
	{name: "plugin", alias: "wasm module file path", set: setPlugin,
		group: Plugin, show: func(j *Job) []string { return one(j.Runs()) }},
	{name: "python", alias: "py python3", perJob: true, secrecy: private, set: setInline("inline.py")},
	{name: "javascript", alias: "js node typescript", perJob: true, secrecy: private, set: setInline("inline.js")},
	{name: "request", alias: "url http curl get post", perJob: true, secrecy: secret, set: setRequest},
	{name: "args", alias: "arguments argv", secrecy: private, set: setArgs,
		group: Plugin, show: func(j *Job) []string { return oneIf(j.Args != nil, spell.Count(len(j.Args), "argument")) }},
	{name: "env", alias: "environment", secrecy: secret, set: setEnv,
		group: Plugin, show: func(j *Job) []string { return each(j.Env, envName) }},
	{name: "stdin", alias: "input", secrecy: private, set: func(j *Job, v value) error { return v.text(&j.Stdin) },
		group: Plugin, show: func(j *Job) []string { return oneIf(j.Stdin != "", spell.FormatSize(int64(len(j.Stdin)))) }},
	{name: "timeout", alias: "deadline", set: func(j *Job, v value) error { return v.duration(&j.Timeout) },
		group: Budgets, show: func(j *Job) []string { return length(j.Timeout) }},
	{name: "memory", alias: "mem memory_limit max_memory", set: setMemory,
		group: Budgets, show: func(j *Job) []string { return one(spell.FormatSize(j.Memory)) }},
	{name: "tmp", alias: "tmpfs temp tmp_size ephemeral_storage", set: setTmp,
		group: Budgets, show: func(j *Job) []string { return one(spell.FormatSize(j.Tmp)) }},
	{name: "enabled", alias: "disabled active", set: func(j *Job, v value) error { return v.boolean(&j.Enabled) }},
	{name: "sees", perJob: true, set: setSees,
		group: Grants, show: func(j *Job) []string { return j.Sees }},
	{name: "entry", alias: "function export", set: func(j *Job, v value) error { return v.text(&j.Entry) },
		group: Plugin, show: func(j *Job) []string { return one(j.Entry) }},
	{name: "dirs", alias: "volumes mounts folders paths", perJob: true, set: setDirs,
		group: Grants, show: func(j *Job) []string { return each(j.Dirs, describeDir) }},
	{name: "hosts", alias: "allowed_hosts network", perJob: true, set: setHosts,
		group: Grants, show: func(j *Job) []string { return each(j.Hosts, hostapi.Grant.String) }},
	{name: "private_network", perJob: true, set: func(j *Job, v value) error { return v.boolean(&j.PrivateNetwork) },
		group: Grants, show: func(j *Job) []string { return oneIf(j.PrivateNetwork, "true") }},
	{name: "secrets", perJob: true, secrecy: secret, set: setSecrets,
		group: Grants, show: func(j *Job) []string { return each(j.Secrets, func(s Secret) string { return s.Name }) }},
	{name: "notify", alias: "webhook mailto", secrecy: secret, set: setWebhook},
	{name: "tags", alias: "labels", set: func(j *Job, v value) error { return v.names(&j.Tags) }},
	{name: "description", alias: "comment desc", set: func(j *Job, v value) error { return v.text(&j.Description) }},
	{name: "after", alias: "depends depends_on needs requires", perJob: true, set: setAfter,
		group: Schedule, show: func(j *Job) []string { return j.After }},
	{name: "after_failure", alias: "on_failure on_error", perJob: true, set: setAfterFailure,
		group: Schedule, show: func(j *Job) []string { return j.AfterFailure }},
	{name: "hook", alias: "hooks hook_secret", perJob: true, secrecy: secret, set: setHook,
		group: Schedule, show: func(j *Job) []string { return oneIf(j.HasHook(), "POST /hooks/"+j.Name) }},
	{name: "params", alias: "parameters", perJob: true, secrecy: private, set: setParams,
		group: Grants, show: func(j *Job) []string { return j.Params }},
	{name: "overlap", alias: "concurrency_policy", set: func(j *Job, v value) error { return choice(v, &j.Overlap, overlapWords) },
		group: Schedule, show: func(j *Job) []string { return one(overlapWords[j.Overlap]) }},
	{name: "lock", alias: "mutex", set: func(j *Job, v value) error { return v.text(&j.Lock) },
		group: Schedule, show: func(j *Job) []string { return one(j.Lock) }},
	{name: "queue", set: setQueue,
		group: Schedule, show: func(j *Job) []string { return one(j.Queue) }},
	{name: "catch_up", alias: "persistent misfire", set: func(j *Job, v value) error { return choice(v, &j.CatchUp, catchUpWords) },
		group: Schedule, show: func(j *Job) []string { return one(catchUpWords[j.CatchUp]) }},
	{name: "max_late", set: setMaxLate,
		group: Schedule, show: func(j *Job) []string { return length(j.MaxLate) }},
	{name: "jitter", alias: "splay", set: func(j *Job, v value) error { return v.optionalDuration(&j.Jitter) },
		group: Schedule, show: func(j *Job) []string { return length(j.Jitter) }},
	{name: "retries", alias: "retry max_retries", set: func(j *Job, v value) error { return v.count(&j.Retries, 0, maxRetries) },
		group: Schedule, show: func(j *Job) []string { return one(strconv.Itoa(j.Retries)) }},
	{name: "retry_delay", alias: "backoff", set: func(j *Job, v value) error { return v.delay(&j.RetryDelay) },
		group: Schedule, show: func(j *Job) []string {
			return oneIf(j.Retries > 0, spell.FormatDuration(j.RetryDelay.Truncate(time.Microsecond)))
		}},
	{name: "starts", alias: "start from not_before start_date", set: func(j *Job, v value) error { return v.bound(&v.decoder.window.starts, j.Zone) }},
	{name: "ends", alias: "end until expires end_date", set: func(j *Job, v value) error { return v.bound(&v.decoder.window.ends, j.Zone) }},
	{name: "except", alias: "holidays exclude skip", set: func(_ *Job, v value) error { return v.holidays(&v.decoder.window.except) }},
	{name: "min_wake", set: func(j *Job, v value) error { return v.duration(&j.MinWake) }},
	{name: "keep", alias: "history retention", set: func(j *Job, v value) error { return v.count(&j.Keep, 1, maxKeep) },
		group: Schedule, show: func(j *Job) []string { return one(strconv.Itoa(j.Keep)) }},
}

const (
	maxWorkers = 100_000
	minMemory  = 64 << 10 // one page
	maxMemory  = 4 << 30  // all that 32-bit WebAssembly can address

	// maxMergedVars bounds the one cost that is a product of two things in the file.
	maxMergedVars = 10_000_000
)

// reservedEnv are the variables that each run is given.
var reservedEnv = []string{"WASCHED_JOB", "WASCHED_RUN", "WASCHED_ATTEMPT", "WASCHED_TIMEZONE", "WASCHED_DUE", "WASCHED_OUTPUT", "WASCHED_INPUTS"}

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
		_, replaced := vars[envName(pair)]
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

func envName(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	return name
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
	if err != nil { // whose message has the value
		return "", fmt.Errorf("%s is not a number, a boolean or text without NUL: write it in quotes", v.name())
	}
	return name + "=" + words[0], nil
}

func setMemory(j *Job, v value) (err error) {
	switch j.Memory, err = quantity(v, v.decoder.sizes, spell.Size, `"64MiB"`); {
	case err == nil && j.Memory < minMemory:
		return v.errorf("is too small: the least is %s, one page of WebAssembly memory", spell.FormatSize(minMemory))
	case err == nil && j.Memory > maxMemory:
		return v.errorf("is too large: the most is %s, all that a plugin can address", spell.FormatSize(maxMemory))
	}
	return err
}

func setTmp(j *Job, v value) (err error) {
	if j.Tmp, err = quantity(v, v.decoder.sizes, spell.Size, `"1GiB"`); err == nil && j.Tmp == 0 {
		return v.errorf(`must be more than zero: to allow no file at all, write "1B"`)
	}
	return err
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
