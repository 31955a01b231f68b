// Package console is the web console: pages that show what a daemon does, and forms that steer it.
//
// Every page is whole HTML from the server, and works without script. The script fetches the
// same page again and again, and patches in what differs. No page has inline script or style,
// and none grows with the data behind it.
package console

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
)

// patience is how long a page waits for the service before it says that there is no answer.
const patience = 30 * time.Second

//go:embed assets pages
var files embed.FS

var templates = template.Must(template.New("").Funcs(functions).ParseFS(files, "pages/*.html"))

// Source is all that the console knows of a daemon.
type Source struct {
	Service api.Service
	File    func() *config.File // the one in force
	Problem func() error        // why the file on disk is not in force, or nil
	Health  func() error        // why no slot can start, or nil
}

type console struct{ Source }

// New returns the pages and their forms. The caller authenticates each request, and
// refuses writes from other origins.
func New(s Source) http.Handler {
	mux, c := http.NewServeMux(), console{s}
	mux.Handle("GET /{$}", c.page("overview", c.overview))
	mux.Handle("GET /timeline", c.page("timeline", c.timeline))
	mux.Handle("GET /jobs/{job}", c.page("job", c.job))
	mux.Handle("GET /runs/{run}", c.page("run", c.run))
	mux.HandleFunc("GET /runs/{run}/log", c.plainLog)
	mux.Handle("POST /jobs/{job}/trigger", c.action(c.trigger))
	mux.Handle("POST /jobs/{job}/pause", c.action(c.setPaused(true)))
	mux.Handle("POST /jobs/{job}/resume", c.action(c.setPaused(false)))
	mux.Handle("POST /jobs/{job}/cancel", c.action(c.cancel))
	mux.Handle("POST /runs/{run}/cancel", c.action(c.cancelRun))
	mux.Handle("POST /runs/{run}/rerun", c.action(c.rerun))
	mux.Handle("POST /clock/{how}", c.action(c.moveClock))
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		c.refuse(w, r, refusal(http.StatusNotFound, "there is no page at %s", r.URL.Path))
	})
	return mux
}

// Assets serves the style sheet, the script and the icon under /assets/. They need no token.
func Assets() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /assets/{name}", func(w http.ResponseWriter, r *http.Request) {
		content, err := files.ReadFile("assets/" + r.PathValue("name"))
		if err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
		http.ServeContent(w, r, r.PathValue("name"), time.Time{}, bytes.NewReader(content))
	})
	return mux
}

// SignIn writes the sign-in page, whose form posts `token` and `next` to /sign-in. Next is
// the request's own `next`, or else the page that was asked for.
func SignIn(w http.ResponseWriter, r *http.Request, status int, problem string) {
	next := r.FormValue("next")
	if next == "" && r.Method == http.MethodGet {
		next = r.URL.RequestURI()
	}
	render(w, status, "sign-in", struct{ Problem, Next string }{problem, Local(next)})
}

// A frame is what all pages have around their content.
type frame struct {
	clock
	Title, Section  string
	Problem, Health string
	Rehearsal       bool
	Shift           time.Duration
	Here            *url.URL
	file            *config.File
}

// frame is usable even with an error, so that the page of that error has its banners.
func (c console) frame(r *http.Request) (*frame, error) {
	now, err := c.Service.Clock(r.Context())
	f := &frame{Rehearsal: now.Rehearsal, Shift: time.Duration(now.ShiftMS) * time.Millisecond, Here: r.URL, file: c.File()}
	f.Now = now.Time.In(f.file.Zone)
	if r.Method != http.MethodGet {
		f.Here = &url.URL{Path: "/"}
	}
	if problem := c.Problem(); problem != nil {
		f.Problem = config.Discreet(problem)
	}
	if stuck := c.Health(); stuck != nil {
		f.Health = stuck.Error()
	}
	return f, err
}

// Link returns the address of a page with this one's query, changed by pairs of key and
// value. An empty path is this page. Whatever changes starts at its first page again.
func (f *frame) Link(path string, pairs ...string) string {
	query := f.Here.Query()
	query.Del("page")
	for i := 0; i < len(pairs); i += 2 {
		if query.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	return (&url.URL{Path: cmp.Or(path, f.Here.Path), RawQuery: query.Encode()}).String()
}

// page serves a template with the data that build returns for it.
func (c console) page(name string, build func(*http.Request, *frame) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), patience)
		defer cancel()
		var data any
		f, err := c.frame(r.WithContext(ctx))
		if f.Section = name; err == nil {
			data, err = build(r.WithContext(ctx), f)
		}
		if err != nil {
			c.refuse(w, r, err)
			return
		}
		render(w, http.StatusOK, name, data)
	}
}

func (c console) refuse(w http.ResponseWriter, r *http.Request, err error) {
	f, _ := c.frame(r) // the first error says more
	status := api.Status(err)
	f.Title = http.StatusText(status)
	render(w, status, "error", struct {
		*frame
		Message, Back string
		Live          bool
	}{f, err.Error(), Local(r.PostFormValue("back")), r.Method == http.MethodGet})
}

func render(w http.ResponseWriter, status int, name string, data any) {
	var page bytes.Buffer
	if err := templates.ExecuteTemplate(&page, name+".html", data); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // only a client that left can fail it
}

func refusal(status int, format string, args ...any) error {
	return &api.Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// number reads a part of the path or the query that counts from 1. It is 0 if it is absent.
func number(r *http.Request, name string, bits int) (int64, error) {
	text := cmp.Or(r.PathValue(name), r.URL.Query().Get(name))
	if text == "" {
		return 0, nil
	}
	n, err := strconv.ParseUint(text, 10, bits)
	if err != nil || n == 0 {
		return 0, refusal(http.StatusBadRequest, "%s is %q, not a number from 1 to %d", name, text, int64(1)<<bits-1)
	}
	return int64(n), nil
}

// The sizes of numbers, which leave room for arithmetic on them.
const (
	runBits  = 62
	pageBits = 24
)
