package api

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// The bounds of a [Board], which keep its cost small however much a daemon holds.
const (
	boardJobs    = 100
	boardRecords = 1200 // shared by its jobs
	boardLogs    = 10   // logs read for their last line
	boardTags    = 40
	boardNext    = 4
)

// Filter picks one page of jobs. A zero field picks all, or as many as a board may have.
type Filter struct {
	Search      string // words that must each be in the name, the description or a tag
	Tag         string
	Show        string // "failing", "running" or "paused"
	Skip, Limit int
	Recent      int // records for each job; zero means none
}

// Board is how all jobs are doing, with one page of them in detail.
type Board struct {
	Total   int      `json:"total"`
	Failing int      `json:"failing"`
	Running int      `json:"running"`
	Paused  int      `json:"paused"`
	Tags    []string `json:"tags"` // the most used, by name
	Next    []Coming `json:"next"` // the soonest first

	Matched int   `json:"matched"` // by the filter
	Rows    []Row `json:"rows"`    // the failing first, then in the order of the file
}

// Coming is the next start of a job: a slot, a retry or a wake.
type Coming struct {
	Job  string    `json:"job"`
	Time time.Time `json:"time"`
}

// Row is a job with its recent past.
type Row struct {
	Job
	Recent   []journal.Record `json:"recent"`              // the newest first
	More     bool             `json:"more"`                // whether there are older records
	Failure  *journal.Record  `json:"failure,omitempty"`   // the run that makes it failing
	LastLine string           `json:"last_line,omitempty"` // of that run's log
}

// Failing reports whether the job may run, and its latest run ended in a failure.
func (j Job) Failing() bool { return j.Enabled && j.LastStatus.Failure() }

// Soonest returns when the job starts next, or zero if no time is set.
func (j Job) Soonest() (soonest time.Time) {
	if j.Paused || !j.Enabled {
		return soonest
	}
	for _, t := range [...]time.Time{j.Next, j.Retry, j.Wake} {
		if !t.IsZero() && (soonest.IsZero() || t.Before(soonest)) {
			soonest = t
		}
	}
	return soonest
}

// Board implements [Service]. It asks for one job's status at a time, so that the
// scheduler is never held up for the whole list.
func (l Local) Board(ctx context.Context, f Filter) (Board, error) {
	if !slices.Contains([]string{"", "failing", "running", "paused"}, f.Show) {
		return Board{}, badRequest(fmt.Errorf(`show is %q, not "failing", "running" or "paused"`, f.Show))
	}
	var b Board
	var failing, others []*config.Job
	words, tags := strings.Fields(strings.ToLower(norm.NFC.String(f.Search))), map[string]int{}
	for _, job := range l.File().Jobs {
		status, err := l.Scheduler.Job(job.Name)
		if err != nil {
			continue // a reload is adding or removing it just now
		}
		j := stateOf(job, status)
		for _, tag := range job.Tags {
			tags[tag]++
		}
		switch shown := b.count(j, f.Show); {
		case !shown, f.Tag != "" && !job.HasTag([]string{f.Tag}), !mentions(job, words):
		case j.Failing():
			failing = append(failing, job)
		default:
			others = append(others, job)
		}
	}
	b.Tags = slices.Sorted(maps.Keys(tags))
	slices.SortStableFunc(b.Tags, func(x, y string) int { return tags[y] - tags[x] })
	b.Tags = b.Tags[:min(len(b.Tags), boardTags)]
	slices.Sort(b.Tags)

	page := slices.Concat(failing, others)
	b.Matched = len(page)
	if f.Limit <= 0 || f.Limit > boardJobs {
		f.Limit = boardJobs
	}
	page = page[min(max(f.Skip, 0), len(page)):]
	page = page[:min(f.Limit, len(page))]
	for i, job := range page {
		row, err := l.row(ctx, job, min(f.Recent, boardRecords/len(page)), i < boardLogs)
		if errors.Is(err, scheduler.ErrNotFound) {
			continue // likewise
		}
		if err != nil {
			return Board{}, err
		}
		b.Rows = append(b.Rows, row)
	}
	return b, nil
}

// count adds a job to the totals, and reports whether show picks it.
func (b *Board) count(j Job, show string) bool {
	shown := show == ""
	add := func(name string, total *int, is bool) {
		if is {
			*total++
			shown = shown || show == name
		}
	}
	b.Total++
	add("failing", &b.Failing, j.Failing())
	add("running", &b.Running, j.Running > 0)
	add("paused", &b.Paused, j.Paused)
	if t := j.Soonest(); !t.IsZero() {
		i := len(b.Next)
		for i > 0 && t.Before(b.Next[i-1].Time) {
			i--
		}
		if i < boardNext {
			b.Next = slices.Insert(b.Next[:min(len(b.Next), boardNext-1)], i, Coming{j.Name, t})
		}
	}
	return shown
}

func mentions(job *config.Job, words []string) bool {
	for _, word := range words {
		has := func(text string) bool { return strings.Contains(strings.ToLower(text), word) }
		if !has(job.Name) && !has(norm.NFC.String(job.Description)) && !slices.ContainsFunc(job.Tags, has) {
			return false
		}
	}
	return true
}

func (l Local) row(ctx context.Context, job *config.Job, recent int, withLog bool) (Row, error) {
	status, err := l.Scheduler.Job(job.Name)
	if err != nil {
		return Row{}, err
	}
	row := Row{Job: jobOf(job, status)}
	if recent > 0 {
		records, err := l.Scheduler.History(ctx, journal.Query{Job: job.Name, Limit: recent + 1})
		if err != nil {
			return row, err
		}
		row.Recent, row.More = records[:min(len(records), recent)], len(records) > recent
	}
	if !row.Failing() {
		return row, nil
	}
	failures, err := l.Scheduler.History(ctx, journal.Query{Job: job.Name, Status: row.LastStatus, Limit: 1})
	if err != nil || len(failures) == 0 {
		return row, err
	}
	if row.Failure = &failures[0]; !withLog {
		return row, nil
	}
	log, err := l.Scheduler.Log(ctx, row.Failure.Run, 0)
	if len(log) > 0 {
		row.LastLine = log[len(log)-1].Text
	}
	return row, err
}

func (h handlers) board(r *http.Request) (Board, error) {
	var skip, limit, recent int64
	if err := errors.Join(number(r, "skip", &skip), number(r, "limit", &limit), number(r, "recent", &recent)); err != nil {
		return Board{}, err
	}
	return h.Board(r.Context(), Filter{r.FormValue("search"), r.FormValue("tag"), r.FormValue("show"), int(skip), int(limit), int(recent)})
}

// Board implements [Service].
func (c *Client) Board(ctx context.Context, f Filter) (Board, error) {
	board, err := call[Board](ctx, c, http.MethodGet, "board", url.Values{
		"search": {f.Search}, "tag": {f.Tag}, "show": {f.Show},
		"skip": {strconv.Itoa(f.Skip)}, "limit": {strconv.Itoa(f.Limit)}, "recent": {strconv.Itoa(f.Recent)},
	}, nil)
	if shared, ok := c.offline.(Shared); ok && errors.Is(err, ErrNoDaemon) {
		return shared.board(ctx, f)
	}
	return board, err
}
