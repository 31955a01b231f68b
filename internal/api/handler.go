package api

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// Prefix starts the path of every endpoint.
const Prefix = "/api/v1/"

const defaultLimit = 100

// Line is a line of a run's log, as `logs --json` and the API show it.
type Line struct {
	Time   time.Time `json:"time"`
	Stream string    `json:"stream"`
	Level  string    `json:"level"`
	Text   string    `json:"msg"`
}

// LineOf converts a line of the journal.
func LineOf(l journal.Line) Line {
	return Line{l.Time.UTC(), l.Stream, strings.ToLower(l.Level.String()), l.Text}
}

func (l Line) line() journal.Line {
	var level slog.Level
	_ = level.UnmarshalText([]byte(l.Level)) // it stays info
	return journal.Line{Time: l.Time, Stream: l.Stream, Level: level, Text: l.Text}
}

// The answers to commands.
type (
	triggered struct {
		Run int64 `json:"run,string"`
	}
	selected struct {
		Jobs []string `json:"jobs"`
	}
	canceled struct {
		Canceled int `json:"canceled"`
	}
)

// pauseRequest must say "all" to mean it: an empty selection may be a slip.
type pauseRequest struct {
	Selection
	All bool `json:"all,omitempty"`
}

// Handler serves s under [Prefix]. Whoever mounts it decides who may reach it.
// Health says why the node that is asked can start no slot, or returns nil.
func Handler(s Service, health func() error) *http.ServeMux {
	mux, h := http.NewServeMux(), handlers{s}
	route(mux, "GET health", func(*http.Request) (struct{}, error) { return struct{}{}, health() })
	route(mux, "GET file", h.file)
	route(mux, "GET board?search&tag&show&skip&limit&recent", h.board)
	route(mux, "GET jobs?job...&tag...", h.jobs)
	route(mux, "GET jobs/{job}", h.job)
	route(mux, "POST jobs/{job}/trigger?due {}", h.trigger)
	route(mux, "POST jobs/{job}/deliver {}", h.deliver)
	route(mux, "POST jobs/{job}/backfill {}", h.backfill)
	route(mux, "GET jobs/{job}/progress/{id}?chain", h.progress)
	route(mux, "POST jobs/{job}/cancel", h.cancel)
	for verb, paused := range map[string]bool{"pause": true, "resume": false} {
		route(mux, "POST "+verb+" {}", h.setPaused(paused))
		route(mux, "POST jobs/{job}/"+verb, h.setPaused(paused))
	}
	route(mux, "GET jobs/{job}/state", h.state)
	route(mux, "POST jobs/{job}/state {}", h.setState)
	route(mux, "POST jobs/{job}/state/clear", h.moveState)
	route(mux, "POST jobs/{job}/state/rename/{to}", h.moveState)
	route(mux, "GET runs?job&status&before&after&limit&since&until", h.runs)
	route(mux, "GET runs/{run}", h.run)
	route(mux, "GET runs/{run}/log?skip", h.log)
	route(mux, "GET runs/{run}/input", ofRun(s.Input))
	route(mux, "GET runs/{run}/output", ofRun(s.Output))
	route(mux, "POST runs/{run}/rerun {}", h.rerun)
	route(mux, "POST runs/{run}/cancel", h.cancelRun)
	route(mux, "POST publish", h.publish)
	route(mux, "GET clock", h.clock)
	route(mux, "POST clock/{how}?value", h.moveClock)
	return mux
}

type handlers struct{ Service }

type fileAnswer struct {
	Problem string `json:"problem"`
}

func (h handlers) file(r *http.Request) (answer fileAnswer, err error) {
	answer.Problem, err = h.FileProblem(r.Context())
	return answer, err
}

func (h handlers) jobs(r *http.Request) ([]Job, error) {
	return h.Jobs(r.Context(), Selection{Names: r.URL.Query()["job"], Tags: r.URL.Query()["tag"]})
}

func (h handlers) job(r *http.Request) (Job, error) {
	jobs, err := h.Jobs(r.Context(), Selection{Names: []string{r.PathValue("job")}})
	if err != nil {
		return Job{}, err
	}
	if len(jobs) == 0 {
		return Job{}, notFound(errors.New("the job is being reloaded"))
	}
	return jobs[0], nil
}

func (h handlers) cancel(r *http.Request) (canceled, error) {
	n, err := h.Cancel(r.Context(), r.PathValue("job"))
	return canceled{n}, err
}

func (h handlers) setPaused(paused bool) func(*http.Request) (selected, error) {
	return func(r *http.Request) (selected, error) {
		var request pauseRequest
		if job := r.PathValue("job"); job != "" {
			request.Names = []string{job}
		} else if err := readBody(r, &request); err != nil {
			return selected{}, err
		} else if request.All == (len(request.Names)+len(request.Tags) > 0) {
			return selected{}, badRequest(errors.New(`send {"jobs": [...], "tags": [...]} or {"all": true}`))
		}
		names, err := h.SetPaused(r.Context(), request.Selection, paused)
		return selected{names}, err
	}
}

func (h handlers) runs(r *http.Request) ([]journal.Record, error) {
	q := journal.Query{Job: r.FormValue("job"), Status: journal.Status(strings.ToLower(r.FormValue("status"))), Limit: defaultLimit}
	if q.Status != "" && !slices.Contains(journal.Statuses(), q.Status) {
		return nil, badRequest(fmt.Errorf("status is %q, not one of %q", q.Status, journal.Statuses()))
	}
	err := errors.Join(number(r, "before", &q.Before), number(r, "after", &q.After), number(r, "limit", &q.Limit))
	if err := errors.Join(err, moment(r, "since", &q.Since), moment(r, "until", &q.Until)); err != nil {
		return nil, err
	}
	records, err := h.History(r.Context(), q)
	return append([]journal.Record{}, records...), err
}

func (h handlers) run(r *http.Request) (*journal.Record, error) {
	var id int64
	if err := number(r, "run", &id); err != nil {
		return nil, err
	}
	record, err := Record(r.Context(), h, id)
	if err == nil && record == nil {
		err = noRecord(id)
	}
	return record, err
}

func (h handlers) log(r *http.Request) ([]Line, error) {
	var skip int
	if err := number(r, "skip", &skip); err != nil {
		return nil, err
	}
	record, err := h.run(r)
	if err != nil {
		return nil, err
	}
	log, err := h.Log(r.Context(), record.Run, skip)
	lines := make([]Line, len(log))
	for i, line := range log {
		lines[i] = LineOf(line)
	}
	return lines, err
}

func (h handlers) cancelRun(r *http.Request) (canceled, error) {
	var id int64
	if err := number(r, "run", &id); err != nil {
		return canceled{}, err
	}
	return canceled{1}, h.CancelRun(r.Context(), id)
}
