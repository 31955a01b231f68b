package runner

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/secret"
	"github.com/wasched/wasched/scheduler/journal"
)

// This file gives a run its input, and takes its output.

var errSecretOutput = errors.New("the output holds one of the job's secrets, so it was not kept: give the secret to the jobs that need it")

// given returns a job with the arguments and variables of one run.
func given(job *config.Job, in *journal.Input) *config.Job {
	if in == nil || !in.HasArgs && len(in.Env) == 0 {
		return job
	}
	changed := *job
	if in.HasArgs {
		changed.Args = in.Args
	}
	// A name may have become a secret's since the run was asked for.
	changed.Env = append(slices.Clip(job.Env), slices.DeleteFunc(slices.Clone(in.Env), func(pair string) bool { return job.CheckVariable(pair) != nil })...)
	return &changed
}

// stdin returns a run's standard input from its start: a guest may read it as Extism's input as well.
func (r *Runner) stdin(job *config.Job, in *journal.Input) io.Reader {
	switch {
	case in != nil && in.Stdin != nil:
		return bytes.NewReader(in.Stdin)
	case job.Stdin != "":
		return strings.NewReader(job.Stdin)
	case in != nil && len(in.Parents) == 1 && r.Stdin == nil:
		return bytes.NewReader(in.Parents[0].Output)
	}
	return r.Stdin
}

// inputFiles returns each parent's output, by its name.
func inputFiles(job *config.Job, in *journal.Input) map[string]string {
	if len(job.After) == 0 && (in == nil || len(in.Parents) == 0) {
		return nil
	}
	files := map[string]string{}
	for _, name := range job.After {
		files[name] = ""
	}
	for i := 0; in != nil && i < len(in.Parents); i++ {
		files[in.Parents[i].Job] = string(in.Parents[i].Output)
	}
	return files
}

// readSecrets returns a run's secrets as variables, and their mask or nil. That also has the
// secret of the job's hook, if the input holds it. A hook says so, since this node may not know it.
func readSecrets(job *config.Job, in *journal.Input) (variables []string, mask *secret.Mask, err error) {
	secrets := job.Secrets
	if job.HasHook() && in != nil {
		if value, err := secret.Read(job.Hook); in.HasProof || err == nil && bytes.Contains(in.Stdin, []byte(value)) {
			secrets = append(slices.Clip(secrets), job.Hook)
		}
	}
	if len(secrets) == 0 {
		return nil, nil, nil
	}
	if variables, mask, err = secret.ReadAll(secrets); err != nil {
		return nil, nil, err
	}
	return variables[:len(job.Secrets)], mask, nil
}

func holdsSecret(mask *secret.Mask, text string) bool { return mask != nil && mask.Text(text) != text }

// secretIn reports whether any part of an input holds a secret.
func secretIn(mask *secret.Mask, in *journal.Input) bool {
	if mask == nil || in == nil {
		return false
	}
	holds := func(text string) bool { return holdsSecret(mask, text) }
	return slices.ContainsFunc(in.Args, holds) || slices.ContainsFunc(in.Env, holds) || holds(string(in.Stdin)) ||
		slices.ContainsFunc(in.Parents, func(p journal.Parent) bool { return holds(string(p.Output)) })
}
