// Package web serves the console, the API and the metrics over TCP, to those who
// have the token, and hooks to those who have their secrets. It knows nothing of what stands behind them.
package web

import (
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/console"
)

const metricsPath = "/metrics"

var headers = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
		"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"X-Content-Type-Options": "nosniff",
	"Cache-Control":          "no-store",
	// With no-referrer, browsers post forms from the origin "null", which is refused.
	"Referrer-Policy": "same-origin",
}

// Site is what a server shows.
type Site struct {
	console.Source
	Metrics http.Handler
}

func (s Site) handler(g guard, log *slog.Logger) http.Handler {
	hooks := newHooks(s, log)
	s.Service = api.Remote{Service: s.Service, File: s.File}
	private := http.NewServeMux()
	private.Handle("/", console.New(s.Source))
	private.Handle(api.Prefix, api.Handler(s.Service, s.Health))
	private.Handle(metricsPath, s.Metrics) // for every method, or its token would reach the console

	public := http.NewServeMux()
	public.Handle("/", g.protect(private))
	public.Handle("GET /assets/", console.Assets())
	public.HandleFunc("GET /healthz", s.health)
	public.HandleFunc("GET "+signInPath, g.signIn)
	public.HandleFunc("POST "+signInPath, g.signIn)
	public.HandleFunc("POST "+signOutPath, signOut)

	origins := http.NewCrossOriginProtection()
	origins.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		api.Refuse(w, http.StatusForbidden, "a page of another origin may not change anything here")
	}))
	site := origins.Handler(public)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		if strings.HasPrefix(r.URL.Path, hooksPath) { // which no cookie opens
			hooks.ServeHTTP(w, r)
		} else {
			site.ServeHTTP(w, r)
		}
	})
}

// health answers anybody, so it keeps the reason to itself: that may name a path.
func (s Site) health(w http.ResponseWriter, _ *http.Request) {
	if s.Health() != nil {
		http.Error(w, "unhealthy: the console says why", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n") // only a client that left can fail it
}
