package console

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/spell"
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
	Gone      bool           // from the file: only its records and state are left
	LastLines []journal.Line // of the log of its Trouble
	Plots     []plot
	Settings  []section

	Records  []journal.Record
	Status   journal.Status // that the records were picked by
	Statuses []journal.Status
	Paged    bool
	Older    string

	Values           []api.Value
	Keys, MoreValues int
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
		p.Job, p.Settings = jobs[0], settings(job, jobs[0].Plugin)
		p.Tags = p.Tags[:min(len(p.Tags), shownItems)]
	}
	f.Title = p.Name
	recent, err := c.Service.History(ctx, journal.Query{Job: p.Name, Limit: plotLength})
	if err != nil {
		return nil, err
	}
	if p.Trouble != nil {
		log, err := c.Service.Log(ctx, p.Trouble.Run, 0)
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
	p.Keys, p.MoreValues = len(values), len(values)-len(p.Values)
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
	Title config.Group
	Facts []config.Setting
}

// settings takes the name of what the job runs, which the file alone may not tell.
func settings(job *config.Job, runs string) (sections []section) {
	for _, group := range []config.Group{config.Budgets, config.Grants, config.Schedule, config.Plugin} {
		facts := job.Settings(group)
		for i, fact := range facts {
			if fact.Key == "plugin" {
				facts[i].Values = []string{runs}
			} else if more := len(fact.Values) - shownItems; more > 0 {
				facts[i].Values = append(slices.Clone(fact.Values[:shownItems]), "and "+commas(more)+" more")
			}
		}
		sections = append(sections, section{group, facts})
	}
	return sections
}
