package console

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/words"
	"github.com/wasched/wasched/scheduler/journal"
)

const (
	jobsPerPage = 25
	stripLength = 20
	rowTags     = 4
)

// A listing is a page of the jobs that a request's filters pick.
type listing struct {
	*frame
	api.Board
	Filter         api.Filter
	First, Last    int    // the places of its rows, from 1
	Earlier, Later string // the neighboring pages, if there are any
	Span           string // the timeline's, which a search keeps
}

func (c console) listing(r *http.Request, f *frame, recent int) (*listing, error) {
	n, err := number(r, "page", pageBits)
	if err != nil {
		return nil, err
	}
	page := max(int(n), 1)
	l := &listing{frame: f, Filter: api.Filter{
		Search: r.FormValue("q"), Tag: r.FormValue("tag"), Show: strings.ToLower(r.FormValue("show")),
		Skip: (page - 1) * jobsPerPage, Limit: jobsPerPage, Recent: recent,
	}}
	if l.Board, err = c.Service.Board(r.Context(), l.Filter); err == nil && l.Matched > 0 && l.Filter.Skip >= l.Matched {
		// The list has shrunk under someone who watches its end.
		page = (l.Matched-1)/jobsPerPage + 1
		l.Filter.Skip = (page - 1) * jobsPerPage
		l.Board, err = c.Service.Board(r.Context(), l.Filter)
	}
	l.First, l.Last = l.Filter.Skip+1, l.Filter.Skip+len(l.Rows)
	if page > 1 {
		l.Earlier = f.Link("", "page", strconv.Itoa(page-1))
	}
	if l.Last < l.Matched {
		l.Later = f.Link("", "page", strconv.Itoa(page+1))
	}
	if l.Failing > 0 {
		f.Title = fmt.Sprintf("(%s failing) ", commas(l.Failing))
	} else if l.Missed > 0 {
		f.Title = fmt.Sprintf("(%s missed) ", commas(l.Missed))
	}
	return l, err
}

// A jobRow is a line of the overview.
type jobRow struct {
	api.Row
	FewTags []string
	Strip   []mark
	Tally   string // the strip in words
	Spark   string // the points of a line
	Latest  *journal.Record
}

func (c console) overview(r *http.Request, f *frame) (any, error) {
	l, err := c.listing(r, f, stripLength)
	if err != nil {
		return nil, err
	}
	f.Title += "Overview"
	rows := make([]jobRow, len(l.Rows))
	for i, row := range l.Rows {
		rows[i] = jobRow{
			Row: row, FewTags: row.Tags[:min(len(row.Tags), rowTags)],
			Strip: f.strip(row.Recent), Tally: tally(row.Recent), Spark: sparkline(row.Recent),
		}
		if j := slices.IndexFunc(row.Recent, measured); j >= 0 {
			rows[i].Latest = &row.Recent[j]
		}
	}
	return struct {
		*listing
		Jobs     []jobRow
		Headline string
	}{l, rows, headline(l.Board)}, nil
}

// headline counts the jobs of each standing that is trouble. It is empty if there are none.
func headline(b api.Board) string {
	var parts []string
	add := func(n int, one, many string) {
		if n == 1 {
			parts = append(parts, "1 job "+one)
		} else if n > 1 {
			parts = append(parts, commas(n)+" jobs "+many)
		}
	}
	add(b.Failing-b.CannotLoad, "is failing", "are failing")
	add(b.CannotLoad, "cannot load", "cannot load")
	add(b.Missed, "missed a slot", "missed a slot")
	return strings.Join(parts, ", ")
}

func tally(records []journal.Record) string {
	counts := map[journal.Status]int{}
	for _, r := range records {
		counts[r.Status]++
	}
	var parts []string
	for _, status := range journal.Statuses() {
		if n := counts[status]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, words.Label(status)))
		}
	}
	return strings.Join(parts, ", ")
}
