package api

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/wasched/wasched/internal/config"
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

// shows are the words of [Filter.Show]. Each picks the jobs that the board's total of that name counts.
var shows = []string{"failing", "cannot_load", "missed", "running", "paused"}

// Filter picks one page of jobs. A zero field picks all, or as many as a board may have.
type Filter struct {
	Search      string // words that must each be in the name, the description or a tag
	Tag         string
	Show        string // one of shows
	Skip, Limit int
	Recent      int // records for each job; zero means none
}

// Board is how all jobs are doing, with one page of them in detail.
type Board struct {
	Total      int      `json:"total"`
	Failing    int      `json:"failing"` // see [Failing]
	CannotLoad int      `json:"cannot_load"`
	Missed     int      `json:"missed"`
	Running    int      `json:"running"`
	Paused     int      `json:"paused"`
	Tags       []string `json:"tags"` // the most used, by name
	Next       []Coming `json:"next"` // the soonest first

	Matched int   `json:"matched"` // by the filter
	Rows    []Row `json:"rows"`    // the failing first, then those that missed a slot, then in the order of the file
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
	Failure  *journal.Record  `json:"failure,omitempty"`   // its Trouble, if that is a run
	LastLine string           `json:"last_line,omitempty"` // of that run's log
}

func (v view) board(ctx context.Context, f Filter) (Board, error) {
	if f.Show != "" && !slices.Contains(shows, f.Show) {
		return Board{}, badRequest(fmt.Errorf("show is %q, not one of %q", f.Show, shows))
	}
	file, statusOf, err := v.statuses(ctx)
	if err != nil {
		return Board{}, err
	}
	var b Board
	var failing, missed []*config.Job
	others := make([]*config.Job, 0, len(file.Jobs))
	words, tags := strings.Fields(strings.ToLower(norm.NFC.String(f.Search))), map[string]int{}
	for _, job := range file.Jobs {
		status, err := statusOf(job.Name)
		if err != nil {
			continue
		}
		j := jobOf(job, status)
		for _, tag := range job.Tags {
			tags[tag]++
		}
		switch shown := b.count(j, f.Show); {
		case !shown, f.Tag != "" && !job.HasTag([]string{f.Tag}), !mentions(job, words):
		case Failing(j.Standing):
			failing = append(failing, job)
		case j.Standing.Troubled():
			missed = append(missed, job)
		default:
			others = append(others, job)
		}
	}
	b.Tags = slices.Sorted(maps.Keys(tags))
	slices.SortStableFunc(b.Tags, func(x, y string) int { return tags[y] - tags[x] })
	b.Tags = b.Tags[:min(len(b.Tags), boardTags)]
	slices.Sort(b.Tags)

	page := slices.Insert(others, 0, append(failing, missed...)...)
	b.Matched = len(page)
	if f.Limit <= 0 || f.Limit > boardJobs {
		f.Limit = boardJobs
	}
	page = page[min(max(f.Skip, 0), len(page)):]
	page = page[:min(f.Limit, len(page))]
	for i, job := range page {
		status, err := statusOf(job.Name)
		if err != nil {
			continue
		}
		row, err := v.row(ctx, v.described(jobOf(job, status), job), min(f.Recent, boardRecords/len(page)), i < boardLogs)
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
	add("failing", &b.Failing, Failing(j.Standing))
	add("cannot_load", &b.CannotLoad, j.Standing == journal.StandingCannotLoad)
	add("missed", &b.Missed, j.Standing == journal.StandingMissed)
	add("running", &b.Running, j.Running > 0)
	add("paused", &b.Paused, j.Standing == journal.StandingPaused)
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

func (v view) row(ctx context.Context, job Job, recent int, withLog bool) (Row, error) {
	row := Row{Job: job}
	if recent > 0 {
		records, err := v.past.History(ctx, journal.Query{Job: job.Name, Limit: recent + 1})
		if err != nil {
			return row, err
		}
		row.Recent, row.More = records[:min(len(records), recent)], len(records) > recent
	}
	if row.Trouble == nil || !row.Trouble.Status.Failure() {
		return row, nil
	}
	if row.Failure = row.Trouble; !withLog {
		return row, nil
	}
	log, err := v.past.Log(ctx, row.Failure.Run, 0)
	if len(log) > 0 {
		row.LastLine = log[len(log)-1].Text
	}
	return row, err
}

func (h handlers) board(r *http.Request) (Board, error) {
	f := Filter{Search: r.FormValue("search"), Tag: r.FormValue("tag"), Show: r.FormValue("show")}
	if err := errors.Join(number(r, "skip", &f.Skip), number(r, "limit", &f.Limit), number(r, "recent", &f.Recent)); err != nil {
		return Board{}, err
	}
	return h.Board(r.Context(), f)
}

// Board implements [Service].
func (c *Client) Board(ctx context.Context, f Filter) (Board, error) {
	return get(ctx, c, "board", url.Values{
		"search": {f.Search}, "tag": {f.Tag}, "show": {f.Show}, "skip": {itoa(f.Skip)}, "limit": {itoa(f.Limit)}, "recent": {itoa(f.Recent)},
	}, func(v view) (Board, error) { return v.board(ctx, f) })
}
