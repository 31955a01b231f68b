package console_test

import (
	"context"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/console"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// A site is the console of a real scheduler, in fake time that starts at 2000-01-01 00:00 UTC.
type site struct {
	*testing.T
	service         api.Local
	problem, health error
}

// guests say what the runs of each job do. Those of any other job end ok at once.
type guests map[string]func(context.Context, *scheduler.Run) scheduler.Result

func (g guests) Execute(ctx context.Context, run *scheduler.Run) scheduler.Result {
	if guest := g[run.Job]; guest != nil {
		return guest(ctx, run)
	}
	return scheduler.Result{}
}

func say(run *scheduler.Run, stream, text string) {
	run.Log(journal.Line{Time: time.Now(), Stream: stream, Text: text})
}

func endless(ctx context.Context, run *scheduler.Run) scheduler.Result {
	say(run, "stdout", "working")
	<-ctx.Done()
	return scheduler.Result{Err: ctx.Err()}
}

func visit(t *testing.T, schedules string, g guests, test func(*site)) {
	synctest.Test(t, func(t *testing.T) {
		s := &site{T: t}
		file, err := config.Parse("schedules.toml", []byte("timezone = \"Asia/Kolkata\"\ntotal_memory = \"64GiB\"\n"+schedules), nil)
		s.must(err)
		s.service.File = func() *config.File { return file }
		s.service.Scheduler, err = scheduler.New(scheduler.Options{MovableClock: true})
		s.must(err)
		var jobs []scheduler.Job
		for _, job := range file.Jobs {
			jobs = append(jobs, job.Plan(g))
		}
		s.must(s.service.Scheduler.Sync(jobs, file.Limits()))
		s.service.Scheduler.Start()
		defer func() {
			scheduler.Operate(s.service.Scheduler).Drain()
			scheduler.Operate(s.service.Scheduler).Interrupt()
			s.must(s.service.Scheduler.Stop(context.Background()))
		}()
		test(s)
	})
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) serve(r *http.Request, status int) *httptest.ResponseRecorder {
	s.Helper()
	synctest.Wait()
	w := httptest.NewRecorder()
	console.New(console.Source{
		Service: s.service, File: s.service.File,
		Problem: func() error { return s.problem }, Health: func() error { return s.health },
	}).ServeHTTP(w, r)
	if w.Code != status {
		s.Fatalf("%s %s: status %d, want %d:\n%s", r.Method, r.URL, w.Code, status, page{html: w.Body.String()}.text())
	}
	return w
}

func (s *site) get(path string) page { s.Helper(); return s.getStatus(path, http.StatusOK) }

func (s *site) getStatus(path string, status int) page {
	s.Helper()
	return page{s.T, s.serve(httptest.NewRequest(http.MethodGet, path, nil), status).Body.String()}
}

func form(path string, values url.Values) *http.Request {
	r := httptest.NewRequest(http.MethodPost, path, strings.NewReader(values.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return r
}

// post returns where the browser is sent.
func (s *site) post(path string, values url.Values) string {
	s.Helper()
	return s.serve(form(path, values), http.StatusSeeOther).Header().Get("Location")
}

type page struct {
	*testing.T
	html string
}

var tag = regexp.MustCompile(`<[^>]*>`)

// text is what a reader sees, on one line.
func (p page) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(p.html, " "))), " ")
}

// reads checks that the page shows texts in this order.
func (p page) reads(texts ...string) page {
	p.Helper()
	rest := p.text()
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			p.Fatalf("no %q in its place among %q:\n%.4000s", text, texts, p.text())
		}
	}
	return p
}

// has checks how often the source has a piece.
func (p page) has(piece string, want int) page {
	p.Helper()
	if got := strings.Count(p.html, piece); got != want {
		p.Errorf("the page has %q %d times, want %d:\n%.4000s", piece, got, want, p.text())
	}
	return p
}

func (p page) lacks(pieces ...string) page {
	p.Helper()
	for _, piece := range pieces {
		p.has(piece, 0)
	}
	return p
}

func (p page) small() page {
	p.Helper()
	const size = 100 << 10
	if len(p.html) >= size {
		p.Errorf("the page has %d bytes, want under %d", len(p.html), size)
	}
	return p
}
