package console

import (
	"bufio"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/internal/words"
	"github.com/wasched/wasched/scheduler/journal"
)

const (
	linesPerPage = 500
	shownOfLine  = 2000      // characters
	shownOfLog   = 256 << 10 // bytes
)

type runPage struct {
	*frame
	journal.Record
	Entry    *config.Job // nil once the job has left the file
	Waiting  *api.Job    // the job of a run that is triggered, but has no record yet
	Measured bool
	Late     time.Duration

	Lines              []logLine
	First, Last, Total int
	Earlier, Later     string
}

type logLine struct {
	Number             int
	Time, Source, Text string
}

func (c console) run(r *http.Request, f *frame) (any, error) {
	id, err := number(r, "run", runBits)
	if err != nil {
		return nil, err
	}
	f.Title = fmt.Sprint("Run ", id)
	// This comes first, so that a run which starts meanwhile is seen one way or the other.
	waiting := c.waiting(r, f)
	record, err := api.Record(r.Context(), c.Service, id)
	switch {
	case err != nil:
		return nil, err
	case record == nil && waiting != nil:
		return &runPage{frame: f, Record: journal.Record{Run: id, Job: waiting.Name}, Waiting: waiting}, nil
	case record == nil:
		return nil, noRecord(id)
	}
	f.Title = fmt.Sprintf("%s · %s · %s", words.Label(record.Status), f.Title, record.Job)
	p := &runPage{frame: f, Record: *record, Entry: f.file.Find(record.Job), Measured: measured(*record)}
	if !record.Started.IsZero() {
		p.Late = record.Started.Sub(record.Due)
	}
	until, err := number(r, "until", pageBits)
	if err != nil {
		return nil, err
	}
	log, err := c.Service.Log(r.Context(), id, 0)
	p.show(log, int(until))
	return p, err
}

func noRecord(id int64) error {
	return refusal(http.StatusNotFound, "run %d has no record: it has not started, or its job's `keep` has deleted it", id)
}

// waiting returns the job that the request names, if a run of it may be about to start.
func (c console) waiting(r *http.Request, f *frame) *api.Job {
	if f.file.Find(r.FormValue("job")) == nil {
		return nil
	}
	jobs, err := c.Service.Jobs(r.Context(), api.Selection{Names: []string{r.FormValue("job")}})
	if err != nil || len(jobs) == 0 || jobs[0].Waiting == 0 && jobs[0].Running == 0 {
		return nil
	}
	return &jobs[0]
}

// show takes a page of the lines that end with line until, or with the last if that is 0.
func (p *runPage) show(log []journal.Line, until int) {
	p.Total, p.Last = len(log), len(log)
	if until > 0 && until < p.Total {
		p.Last, p.Later = until, p.Link("", "until", "")
	}
	for n, room := p.Last, shownOfLog; n > max(p.Last-linesPerPage, 0) && room > 0; n-- {
		line := log[n-1]
		text := words.Clip(spell.Printable(line.Text), shownOfLine)
		p.Lines = append(p.Lines, logLine{n, line.Time.In(p.Now.Location()).Format("15:04:05.000"), source(line), text})
		p.First, room = n, room-len(text)
	}
	slices.Reverse(p.Lines)
	if p.First > 1 {
		p.Earlier = p.Link("", "until", strconv.Itoa(p.First-1))
	}
}

// source is a line's stream, or its level if the plugin gave one.
func source(line journal.Line) string {
	if line.Stream == "log" {
		return api.LineOf(line).Level
	}
	return line.Stream
}

// plainLog serves all of a log, whose size was bounded when it was captured.
func (c console) plainLog(w http.ResponseWriter, r *http.Request) {
	log, err := c.wholeLog(r)
	if err != nil {
		c.refuse(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	out, zone := bufio.NewWriter(w), c.File().Zone
	for _, line := range log {
		fmt.Fprintf(out, "%s %-6s %s\n", line.Time.In(zone).Format("2006-01-02T15:04:05.000Z07:00"), source(line), spell.Printable(line.Text))
	}
	_ = out.Flush() // only a client that left can fail it
}

func (c console) wholeLog(r *http.Request) ([]journal.Line, error) {
	id, err := number(r, "run", runBits)
	if err != nil {
		return nil, err
	}
	if record, err := api.Record(r.Context(), c.Service, id); err != nil || record == nil {
		return nil, cmp.Or(err, noRecord(id))
	}
	return c.Service.Log(r.Context(), id, 0)
}
