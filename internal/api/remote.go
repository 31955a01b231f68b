package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/scheduler"
)

// Remote is a service for those who come over the network. Arguments and variables can be code,
// so they set only what a job's params allow. Nor do they say who they are.
type Remote struct {
	Service
	File func() *config.File // the one in force
}

// tokenHolder is who they are on record.
const tokenHolder = "token"

// Trigger implements [Service].
func (r Remote) Trigger(ctx context.Context, name string, a Ask) (int64, error) {
	var wanted []string
	if a.Args != nil {
		wanted = append(wanted, config.ArgsParam)
	}
	for variable := range a.Env {
		if wanted = append(wanted, variable); variable == config.ArgsParam {
			return 0, &Error{http.StatusForbidden, `no variable named "args" can be set over the network`}
		}
	}
	slices.Sort(wanted)
	for _, param := range wanted {
		job, err := r.File().Job(name)
		if err != nil {
			return 0, notFound(err)
		}
		if !slices.Contains(job.Params, param) {
			return 0, &Error{http.StatusForbidden, fmt.Sprintf("%.100q cannot be set over the network: add it to the params of %s", param, job.Name)}
		}
	}
	a.By = tokenHolder
	return r.Service.Trigger(ctx, name, a)
}

// Backfill implements [Service].
func (r Remote) Backfill(ctx context.Context, name string, b scheduler.Backfill) (scheduler.Progress, error) {
	b.By = tokenHolder
	return r.Service.Backfill(ctx, name, b)
}

// Rerun implements [Service].
func (r Remote) Rerun(ctx context.Context, run int64, _ string) (Promise, error) {
	return r.Service.Rerun(ctx, run, tokenHolder)
}

// Deliver implements [Service].
func (Remote) Deliver(context.Context, string, Delivery) (int64, error) {
	return 0, &Error{http.StatusForbidden, "a hook takes its own proof, at /hooks/JOB"}
}
