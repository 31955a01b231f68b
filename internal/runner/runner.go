// Package runner does one run of a job: it gives the guest what its entry grants and nothing
// else, keeps secrets out of what it says, and turns its end into an outcome. A single machine,
// a cluster's worker, exec and simulate all come here, so a job behaves the same under each.
package runner

import (
	"context"
	"errors"
	"io"
	"log/slog"
	goruntime "runtime"
	"slices"
	"strconv"
	"time"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/logging"
	"github.com/wasched/wasched/internal/release"
	"github.com/wasched/wasched/internal/secret"
	"github.com/wasched/wasched/runtime"
	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/work"
)

// Restraint takes away the grants through which a run that is not for real could
// change the world.
type Restraint struct {
	NoWrites  bool // folders are read-only
	NoNetwork bool
}

// Output takes all that a guest says.
type Output interface {
	hostapi.Logger
	Stdout() io.Writer
	Stderr() io.Writer
}

// Runner runs jobs, any number at once. Its fields are set before the first.
type Runner struct {
	Restraint
	// Now is the clock of guests, of their lines and of deadlines. Default: [time.Now].
	Now func() time.Time
	// PlanningTime is what wake counts from. Unlike Now, it stands still during a run that
	// takes no virtual time. Default: Now.
	PlanningTime func() time.Time
	// Status asks the scheduler about a job, for schedule queries. Default: the job's rule answers.
	Status func(ctx context.Context, job string) (work.Status, error)
	// Hear is told each line that a guest says, and decides what is kept: see [work.Run.Log].
	Hear func(run *work.Run, line journal.Line)
	// Terminal takes the streams as they are, in place of Hear. A guest that fails with an
	// exit code has then spoken for itself, and its outcome has no error.
	Terminal Output
	// Stdin is for jobs that have no stdin of their own. Default: their only parent's output, or else empty.
	Stdin io.Reader

	project  release.Project
	http     *hostapi.Client
	writable writableFolders
	exposed  exposures
}

// New returns a runner that no grant can turn against the project's own files. The caller closes it.
func New(p release.Project) *Runner {
	return &Runner{Now: time.Now, project: p, http: hostapi.NewClient(hostapi.ClientOptions{})}
}

// Close drops the connections that runs have left.
func (r *Runner) Close() { r.http.Close() }

// Run takes a ticket to its outcome, unless it is past its deadline. A panic fails that run alone.
func (r *Runner) Run(ctx context.Context, in *release.Release, run *work.Run) journal.Outcome {
	if run.Late(r.Now()) {
		return journal.TooLate()
	}
	return run.Perform(ctx, r.Executor(in))
}

// Executor is Run for a scheduler, which sees to the deadline and to panics in the same way.
// One serves all jobs of a release.
func (r *Runner) Executor(in *release.Release) work.Executor { return &executor{r, in} }

type executor struct {
	*Runner
	release *release.Release
}

func (e *executor) Execute(ctx context.Context, run *work.Run) (result journal.Outcome) {
	defer goruntime.KeepAlive(e.release) // and with it the compiled plugin
	job, err := e.release.Job(run.Job)
	if err != nil {
		return Refused(err)
	}
	plugin, err := e.release.Plugin(job)
	if err != nil {
		return Refused(err)
	}
	mounts, err := e.mounts(e.release.Config, job)
	if err != nil {
		return Refused(err)
	}
	output := e.Terminal
	if output == nil {
		capture := logging.NewCapture(func(stream string, level slog.Level, text string) {
			e.Hear(run, journal.Line{Time: e.Now(), Stream: stream, Level: level, Text: text})
		})
		defer capture.Close()
		output = capture
	}
	if job.Request != nil {
		return e.request(ctx, job, output)
	}
	secrets, mask, err := readSecrets(job, run.Input)
	if err != nil {
		return Refused(err)
	}
	if mask != nil {
		masked := newMaskedOutput(output, mask)
		defer masked.finish(&result)
		output = masked
	}

	job = given(job, run.Input)
	spec := runtime.Spec{
		Args: append([]string{job.Name}, job.Args...), Env: environment(job, run, secrets), Mounts: mounts,
		Stdin: e.stdin(job, run.Input), Stdout: output.Stdout(), Stderr: output.Stderr(), Inputs: inputFiles(job, run.Input), OutputLimit: journal.MaxOutput,
		Timeout: job.Timeout, Memory: job.Memory, Tmp: job.Tmp, Entry: job.Entry, Now: e.Now, Zone: job.Zone,
	}
	host, state := e.host(ctx, job), &storedState{run: run}
	host.State = hostapi.NewState(state.load)
	host.Log, host.Input, host.Output, host.Config = output, e.stdin(job, run.Input), spec.Stdout, spec.Env
	defer host.Close()
	ended := plugin.Run(hostapi.With(ctx, host), spec)
	finished := host.Finish(ended) // which may give a reason of the guest's own
	result = outcome(finished, e.Terminal != nil && errors.Is(ended.Err, finished.Err) && !errors.Is(ended.Err, runtime.ErrOutput))
	if result.SecretInput = secretIn(mask, run.Input); result.Status == journal.OK && ended.Output != "" {
		if result.Output = []byte(ended.Output); holdsSecret(mask, ended.Output) {
			result.Status, result.ExitCode, result.Err, result.Output = journal.Failed, 1, errSecretOutput, nil
		}
	}
	if result.Status == journal.OK {
		result.Wake, result.Changes = host.Wake, host.State.Changes()
		state.marks.Update(mask, state.values, result.Changes)
	}
	return result
}

// NetworkAdvice says what a job's plugin lacks to use its grant of hosts, or nothing. All that
// a language's own client says without it is that the connection was refused.
func NetworkAdvice(job *config.Job, p release.Plugin) string {
	const lacks = "its plugin imports none of wasched's network functions, so it cannot reach its hosts: "
	switch plugin, isModule := p.(*runtime.Plugin); {
	case !isModule || len(job.Hosts) == 0 || hostapi.UsesNetwork(plugin):
		return ""
	case plugin.BuiltByGo():
		return lacks + `import _ "github.com/wasched/wasched/sdk/go/std" for http.Get, or dial with DialContext of sdk/go/web`
	}
	return lacks + "use the requests or the sockets of its language's SDK, which `wasched new` writes"
}

// storedState is a job's state as its run found it, if it has asked.
type storedState struct {
	run    *work.Run
	values journal.Values
	marks  secret.Marks
}

func (s *storedState) load(ctx context.Context) (_ map[string][]byte, err error) {
	s.values, err = s.run.Values(ctx)
	s.marks = secret.TakeMarks(s.values)
	return s.values, err
}

func environment(job *config.Job, run *work.Run, secrets []string) []string {
	return slices.Concat(secrets, job.Env, []string{
		"WASCHED_JOB=" + job.Name,
		"WASCHED_RUN=" + strconv.FormatInt(run.ID, 10),
		"WASCHED_ATTEMPT=" + strconv.Itoa(run.Attempt),
		"WASCHED_TIMEZONE=" + job.Zone.String(),
		"WASCHED_DUE=" + run.Due.In(job.Zone).Format(time.RFC3339Nano),
		"WASCHED_OUTPUT=" + runtime.OutputPath,
		"WASCHED_INPUTS=" + runtime.InputsPath,
	})
}

func (e *executor) host(ctx context.Context, job *config.Job) *hostapi.Host {
	host := &hostapi.Host{
		Job: job.Name, Zone: job.Zone, Now: e.Now, MinWake: job.MinWake,
		Jobs: directory{e, job, ctx, time.Now().Add(job.Timeout)},
	}
	if e.PlanningTime != nil {
		host.Now = e.PlanningTime
	}
	if len(job.Hosts) > 0 && !e.NoNetwork {
		host.Network = &hostapi.Network{Client: e.http, Hosts: job.Hosts, Private: job.PrivateNetwork}
	}
	return host
}
