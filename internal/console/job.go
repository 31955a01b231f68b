package console

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/runtime"
	"github.com/wasched/wasched/scheduler/journal"
)

const (
	recordsPerPage = 20
	lastLines      = 3
	shownValues    = 50
	shownOfValue   = 500 // characters
	shownItems     = 20  // of a list among the settings
)

type jobPage struct {
	*frame
	api.Job
	Gone      bool // from the file: only its records and state are left
	Condition string
	Failure   *journal.Record
	LastLines []journal.Line // of its log
	Plots     []plot
	Settings  []section

	Records  []journal.Record
	Status   journal.Status // that the records were picked by
	Statuses []journal.Status
	Paged    bool
	Older    string

	Values     []api.Value
	MoreValues int
}

func (c console) job(r *http.Request, f *frame) (any, error) {
	ctx, job := r.Context(), f.file.Find(r.PathValue("job"))
	p := &jobPage{frame: f, Job: api.Job{Name: r.PathValue("job")}, Gone: job == nil, Statuses: journal.Statuses()}
	if job != nil {
		jobs, err := c.Service.Jobs(ctx, api.Selection{Names: []string{job.Name}})
		if err != nil {
			return nil, err
		}
		if len(jobs) == 0 {
			return nil, refusal(http.StatusServiceUnavailable, "the job is being reloaded")
		}
		p.Job, p.Settings = jobs[0], settings(job)
		p.Tags = p.Tags[:min(len(p.Tags), shownItems)]
	}
	f.Title = p.Name
	recent, err := c.Service.History(ctx, journal.Query{Job: p.Name, Limit: plotLength})
	if err != nil {
		return nil, err
	}
	p.Condition = condition(p.Job, recent)
	if i := slices.IndexFunc(recent, func(r journal.Record) bool { return r.Status == p.LastStatus }); i >= 0 && p.Failing() {
		p.Failure = &recent[i]
		log, err := c.Service.Log(ctx, p.Failure.Run, 0)
		if err != nil {
			return nil, err
		}
		p.LastLines = log[max(len(log)-lastLines, 0):]
	}
	if job != nil {
		p.Plots = []plot{
			plotOf(f.clock, "Duration", recent, job.Timeout, func(r journal.Record) time.Duration { return r.Duration }, spell.Roughly),
			plotOf(f.clock, "Peak memory", recent, job.Memory, func(r journal.Record) int64 { return r.PeakMemory }, spell.FormatSize),
		}
	}
	if err := c.history(r, p, recent); err != nil {
		return nil, err
	}
	values, err := c.Service.State(ctx, p.Name)
	if err != nil && api.Status(err) != http.StatusNotFound {
		return nil, err
	}
	for _, v := range values[:min(len(values), shownValues)] {
		v.Value = block(v.Value, shownOfValue)
		p.Values = append(p.Values, v)
	}
	p.MoreValues = len(values) - len(p.Values)
	return p, nil
}

// history fills in the page of records that was asked for, from recent if that has it.
func (c console) history(r *http.Request, p *jobPage, recent []journal.Record) error {
	before, err := number(r, "before", runBits)
	if err != nil {
		return err
	}
	p.Status, p.Paged, p.Records = journal.Status(strings.ToLower(r.FormValue("status"))), before > 0, recent
	if p.Status != "" && !slices.Contains(p.Statuses, p.Status) {
		return refusal(http.StatusBadRequest, "status is %q, not one of %q", p.Status, p.Statuses)
	}
	if p.Status != "" || p.Paged {
		p.Records, err = c.Service.History(r.Context(), journal.Query{Job: p.Name, Status: p.Status, Before: before, Limit: recordsPerPage + 1})
	}
	if len(p.Records) > recordsPerPage {
		p.Records = p.Records[:recordsPerPage]
		p.Older = p.Link("", "before", strconv.FormatInt(p.Records[recordsPerPage-1].Run, 10))
	}
	return err
}

type section struct {
	Title string
	Facts []fact
}

// A fact is a key of the file with its values. One with no value is not shown.
type fact struct {
	Key    string
	Values []string
}

func one(key, value string, set bool) fact {
	if !set {
		return fact{}
	}
	return fact{key, []string{value}}
}

func many[T any](key string, items []T, text func(T) string) fact {
	f := fact{Key: key}
	for _, item := range items[:min(len(items), shownItems)] {
		f.Values = append(f.Values, text(item))
	}
	if more := len(items) - shownItems; more > 0 {
		f.Values = append(f.Values, fmt.Sprintf("and %s more", commas(more)))
	}
	return f
}

// settings is the only place where a page reads a job's entry. Of args, env, stdin and
// secrets it takes names and sizes alone, since any of them may hold a password.
func settings(j *config.Job) []section {
	same := func(s string) string { return s }
	sections := []section{
		{"Budgets", []fact{
			one("timeout", spell.FormatDuration(j.Timeout), true),
			one("memory", spell.FormatSize(j.Memory), true),
		}},
		{"Grants", []fact{
			many("dirs", j.Dirs, func(m runtime.Mount) string {
				if m.Writable {
					return m.Host + " as " + m.Guest + ", writable"
				}
				return m.Host + " as " + m.Guest + ", read-only"
			}),
			many("hosts", j.Hosts, hostapi.Grant.String),
			one("private_network", "true", j.PrivateNetwork),
			many("secrets", j.Secrets, func(s config.Secret) string { return s.Name }),
			many("sees", j.Sees, same),
		}},
		{"Schedule", []fact{
			one("schedule", j.When(), len(j.After) == 0),
			many("after", j.After, same),
			one("timezone", j.Zone.String(), true),
			one("jitter", spell.FormatDuration(j.Jitter), j.Jitter > 0),
			one("overlap", j.OverlapWord(), true),
			one("lock", j.Lock, j.Lock != ""),
			one("queue", j.Queue, j.Queue != ""),
			one("catch_up", j.CatchUpWord(), true),
			one("max_late", spell.FormatDuration(j.MaxLate), j.MaxLate > 0),
			one("retries", commas(j.Retries), true),
			one("retry_delay", spell.FormatDuration(j.RetryDelay.Truncate(time.Microsecond)), j.Retries > 0),
			one("keep", commas(j.Keep), true),
		}},
		{"Plugin", []fact{
			one("plugin", j.Plugin, true),
			one("entry", j.Entry, j.Entry != ""),
			one("args", count(len(j.Args), "argument"), len(j.Args) > 0),
			many("env", j.Env, func(pair string) string { name, _, _ := strings.Cut(pair, "="); return name }),
			one("stdin", spell.FormatSize(int64(len(j.Stdin))), j.Stdin != ""),
		}},
	}
	for i, s := range sections {
		sections[i].Facts = slices.DeleteFunc(s.Facts, func(f fact) bool { return len(f.Values) == 0 })
	}
	return sections
}
