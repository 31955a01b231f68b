package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/text/unicode/norm"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler/work"
)

// This file reads the keys that become a scheduler's policies.

const (
	maxRetries = 1_000_000
	maxKeep    = 100_000_000
)

// The words of each policy, in the order of its constants.
var (
	overlapWords = []string{"skip", "queue", "replace", "allow"}
	catchUpWords = []string{"once", "all", "none"}
)

// halfOfMemory is the default of total_memory. It is 0, no limit, on a system that does
// not tell its size.
var halfOfMemory = sync.OnceValue(func() int64 {
	size, _ := memlimit.FromSystem()
	if limit, err := memlimit.FromCgroup(); err == nil {
		size = min(size, limit)
	}
	return int64(size / 2)
})

func setTotalMemory(f *File, v value) (err error) {
	if f.TotalMemory, err = quantity(v, v.decoder.sizes, spell.Size, `"2GiB"`); err == nil && f.TotalMemory == 0 {
		return v.errorf(`must be more than zero: write a size such as "2GiB"`)
	}
	return err
}

// choice reads one of words as its index.
func choice[T ~uint8](v value, dst *T, words []string) error {
	i := slices.Index(words, v.plain())
	if i < 0 {
		return v.errorf(`is not one of "%s"%s`, strings.Join(words, `", "`), spell.Suggest(v.plain(), words))
	}
	*dst = T(i)
	return nil
}

// optionalDuration also reads "0s" and "none", with which a job undoes a default.
func (v value) optionalDuration(dst *time.Duration) (err error) {
	if *dst = 0; v.plain() != "none" {
		*dst, err = quantity(v, v.decoder.durations, spell.Duration, `"30s"`)
	}
	return err
}

// delay reads a wait that may be nothing at all, which to a scheduler would mean its default.
func (v value) delay(dst *time.Duration) error {
	err := v.optionalDuration(dst)
	*dst = cmp.Or(*dst, time.Nanosecond)
	return err
}

var queueName = regexp.MustCompile(`^[a-z0-9]+([_-][a-z0-9]+)*$`)

// ParseQueue reads the name of a cluster's queue, in any letter case.
func ParseQueue(text string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if len(name) > 64 || !queueName.MatchString(name) {
		return "", errors.New(`is not a queue's name: write up to 64 ASCII letters and digits, with single "-" or "_" between them`)
	}
	return name, nil
}

func setQueue(j *Job, v value) (err error) {
	if err := v.text(&j.Queue); err != nil {
		return err
	}
	if j.Queue, err = ParseQueue(j.Queue); err != nil {
		return v.errorf("%v", err)
	}
	return nil
}

func setMaxLate(j *Job, v value) error {
	if v.plain() == "none" {
		j.MaxLate = 0
		return nil
	}
	return v.duration(&j.MaxLate)
}

// names reads a list of words, or one, without repeats.
func (v value) names(dst *[]string) error {
	var names []string
	for _, item := range v.items() {
		var name string
		if err := item.text(&name); err != nil {
			return err
		}
		if name = strings.TrimSpace(name); name == "" {
			return item.errorf("is empty: write a name")
		}
		names = append(names, norm.NFC.String(name))
	}
	slices.Sort(names)
	*dst = slices.Compact(names)
	return nil
}

func setAfter(j *Job, v value) error {
	if j.Rule != nil {
		return errors.New("after cannot go with schedule: a job follows either the clock or other jobs, so remove one")
	}
	if err := v.names(&j.After); err != nil {
		return err
	}
	if len(j.After) == 0 {
		return errors.New(`after is an empty list: name a job, or write schedule = "manual"`)
	}
	j.Rule = manual(j.Zone)
	return nil
}

// checkChains reports the jobs that follow no job, or themselves.
func (d *decoder) checkChains(f *File) {
	if len(d.problems) > maxProblems {
		return // not all jobs have been read
	}
	after := func(name string) ([]string, bool) {
		if job := f.byName[name]; job != nil {
			return slices.Concat(job.After, job.AfterFailure), true
		}
		return nil, false
	}
	names := f.Names()
	for _, fault := range work.CheckChains(names, after, maxProblems+1) {
		key, named := "after", fault.Unknown
		if fault.Cycle != nil {
			named = fault.Cycle[1]
		}
		if !slices.Contains(f.byName[fault.Job].After, named) {
			key = "after_failure"
		}
		err := fmt.Errorf("%s: there is no job %s%s", key, quote(fault.Unknown), spell.Suggest(fault.Unknown, names))
		if fault.Cycle != nil {
			err = fmt.Errorf("%s: it would wait for itself: %s", key, shorten(strings.Join(fault.Cycle, " after ")))
		}
		d.report(toml.Key{"jobs", fault.Job, key}, err)
	}
}
