package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// This file reads the keys by which others may start a job, and says what those may set.

// ArgsParam stands for the arguments among [Job.Params].
const ArgsParam = "args"

// CheckVariable refuses a NAME=value that whoever asks for a run may not set. It never repeats the value.
func (j *Job) CheckVariable(pair string) error {
	switch name := envName(pair); {
	case name == "" || strings.ContainsRune(pair, 0):
		return errors.New("a variable needs a name, and cannot have a NUL")
	case strings.HasPrefix(strings.ToUpper(name), "WASCHED_"):
		return fmt.Errorf("%s cannot be set: the names that start with WASCHED_ are wasched's", quote(name))
	case slices.ContainsFunc(j.Secrets, func(s Secret) bool { return s.Name == name }):
		return fmt.Errorf("%s cannot be set: it is one of the job's secrets", quote(name))
	}
	return nil
}

func setParams(j *Job, v value) error {
	if err := v.names(&j.Params); err != nil {
		return err
	}
	for _, name := range j.Params {
		if strings.Contains(name, "=") {
			return errors.New(`params takes names, and no values: write params = ["DAY"], and a default in env`)
		}
		if err := j.CheckVariable(name); err != nil {
			return fmt.Errorf("params: %w", err)
		}
	}
	return nil
}

func setHook(j *Job, v value) (err error) {
	j.Hook, err = v.secret()
	j.Hook.Name = "hook"
	j.needsNoSchedule()
	return err
}

// HasHook reports whether a request to /hooks can start the job.
func (j *Job) HasHook() bool { return j.Hook != Secret{} }

func setAfterFailure(j *Job, v value) error {
	j.needsNoSchedule()
	if err := v.names(&j.AfterFailure); err != nil || len(j.AfterFailure) > 0 {
		return err
	}
	return errors.New("after_failure is an empty list: name a job, or remove it")
}

func (j *Job) needsNoSchedule() {
	if j.Rule == nil {
		j.Rule = manual(j.Zone)
	}
}

// starters names what starts the job besides the clock and people.
func (j *Job) starters() (words []string) {
	if len(j.After) > 0 {
		words = append(words, "after "+strings.Join(j.After, ", "))
	}
	if len(j.AfterFailure) > 0 {
		words = append(words, "after a failure of "+strings.Join(j.AfterFailure, ", "))
	}
	if j.HasHook() {
		words = append(words, "by its hook")
	}
	return words
}
