package web

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/console"
	"github.com/wasched/wasched/scheduler"
)

const (
	token        = "the+token/that&opens=all"
	metricsToken = "the-token-for-metrics"
	origin       = "http://localhost:7070"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testSite(t *testing.T) Site {
	file, err := config.Parse("schedules.toml", []byte("[jobs.backup]\nschedule = \"manual\"\n"), nil)
	must(t, err)
	s, err := scheduler.New(scheduler.Options{})
	must(t, err)
	must(t, s.Add(file.Jobs[0].Plan(scheduler.Func(func(context.Context) error { return nil }))))
	s.Start()
	t.Cleanup(func() { must(t, s.Stop(context.Background())) })
	inForce := func() *config.File { return file }
	return Site{
		Source: console.Source{
			Service: api.Local{File: inForce, Scheduler: s}, File: inForce, Problem: func() error { return nil }, Health: scheduler.Operate(s).Health,
		},
		Metrics: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "backup 1\n") }),
	}
}

func testHandler(t *testing.T) http.Handler {
	return testSite(t).handler(guard{token, metricsToken}, slog.New(slog.DiscardHandler))
}

// ask sends "METHOD TARGET [FORM]" with headers of the form "Name: value".
func ask(h http.Handler, request string, headers ...string) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(request, " ")
	target, form, _ := strings.Cut(target, " ")
	if strings.HasPrefix(target, "/") {
		target = origin + target
	}
	r, w := httptest.NewRequest(method, target, strings.NewReader(form)), httptest.NewRecorder()
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Add(name, value)
	}
	h.ServeHTTP(w, r)
	return w
}

func expect(t *testing.T, h http.Handler, status int, request string, headers ...string) *httptest.ResponseRecorder {
	t.Helper()
	w := ask(h, request, headers...)
	if w.Code != status {
		t.Errorf("%s with %q: status %d, want %d: %.200s", request, headers, w.Code, status, w.Body)
	}
	return w
}

func signInAt(t *testing.T, h http.Handler, site string, headers ...string) (c *http.Cookie, header string) {
	t.Helper()
	w := expect(t, h, http.StatusSeeOther, "GET "+site+"/sign-in?token="+url.QueryEscape(token), headers...)
	if to := w.Header().Get("Location"); to != "/" {
		t.Errorf("the link leads to %q", to)
	}
	c, err := http.ParseSetCookie(w.Header().Get("Set-Cookie"))
	must(t, err)
	return c, "Cookie: " + c.Name + "=" + c.Value
}

func TestEverythingNeedsTheToken(t *testing.T) {
	h := testHandler(t)
	for _, request := range []string{
		"GET /", "GET /jobs/backup", "GET /nowhere", "GET /metrics", "GET /api/v1/jobs", "POST /api/v1/jobs/backup/trigger",
		"POST /healthz", "GET /healthz/more", "GET /api/v1/jobs?token=" + url.QueryEscape(token),
	} {
		for _, header := range []string{
			"Accept: */*", "Authorization: Bearer ", "Authorization: Bearer " + token[:len(token)-1], "Authorization: Bearer " + token + "x",
			"Authorization: Basic " + token, "Cookie: wasched-7070=" + token, "Cookie: wasched-7070=",
		} {
			w := expect(t, h, http.StatusUnauthorized, request, header)
			if !strings.Contains(w.Body.String(), "token") || w.Header().Get("WWW-Authenticate") == "" {
				t.Errorf("%s with %s: %v %s", request, header, w.Header(), w.Body)
			}
		}
	}
	for _, scheme := range []string{"Bearer ", "bearer  "} {
		for _, path := range []string{"/", "/metrics", "/api/v1/jobs"} {
			if w := expect(t, h, http.StatusOK, "GET "+path, "Authorization: "+scheme+token); !strings.Contains(w.Body.String(), "backup") {
				t.Errorf("%s does not show the job", path)
			}
		}
	}
}

func TestProgramsAreRefusedInJSON(t *testing.T) {
	h := testHandler(t)
	for _, request := range []string{"GET /metrics", "GET /api/v1/jobs", "POST /api/v1/pause"} {
		var refusal api.Error
		must(t, json.Unmarshal(expect(t, h, http.StatusUnauthorized, request).Body.Bytes(), &refusal))
		if !strings.Contains(refusal.Message, "Authorization: Bearer") {
			t.Errorf("%s: %s", request, refusal.Message)
		}
	}
}

func TestBrowsersGetTheSignInPage(t *testing.T) {
	h := testHandler(t)
	for request, status := range map[string]int{
		"GET /": 401, "GET /sign-in": 200, "GET /sign-in?token=wrong": 401, "POST /sign-in token=wrong": 401, "POST /sign-in token=": 401,
		"POST /sign-in token=" + metricsToken:                                                     403,
		"POST /sign-in token=" + url.QueryEscape(token) + "&more=" + strings.Repeat("x", maxForm): 401,
	} {
		w := expect(t, h, status, request, "Accept: */*")
		if page := w.Body.String(); !strings.Contains(page, `name="token"`) || strings.Contains(page, "backup") || w.Header().Get("Set-Cookie") != "" {
			t.Errorf("%.40s: %v\n%s", request, w.Header(), page)
		}
	}
}

func TestTheMetricsTokenOpensMetricsAlone(t *testing.T) {
	h, header := testHandler(t), "Authorization: Bearer "+metricsToken
	expect(t, h, http.StatusOK, "GET /metrics", header)
	for _, request := range []string{"GET /", "GET /api/v1/jobs", "POST /api/v1/jobs/backup/pause", "GET /metrics/more"} {
		expect(t, h, http.StatusForbidden, request, header)
	}
	expect(t, testSite(t).handler(guard{token: token}, slog.New(slog.DiscardHandler)), http.StatusUnauthorized, "GET /metrics", "Authorization: Bearer ")
}

func TestTheCookie(t *testing.T) {
	h := testHandler(t)
	c, header := signInAt(t, h, origin)
	if !c.HttpOnly || c.SameSite != http.SameSiteLaxMode || c.Secure || c.Path != "/" || strings.Contains(c.Value, token) {
		t.Errorf("the cookie is %s", c)
	}
	expect(t, h, http.StatusOK, "GET /api/v1/jobs", header)
	expect(t, h, http.StatusSeeOther, "GET /sign-in", header)
	expect(t, h, http.StatusUnauthorized, "GET /api/v1/jobs", "Authorization: Bearer "+c.Value)
	expect(t, h, http.StatusUnauthorized, "GET /api/v1/jobs", "Cookie: "+c.Name+"=9"+c.Value) // a later end
	expect(t, testHandler(t), http.StatusOK, "GET /api/v1/jobs", header)                      // a restart
	expect(t, testSite(t).handler(guard{token: "another token"}, slog.New(slog.DiscardHandler)), http.StatusUnauthorized, "GET /api/v1/jobs", header)

	if other, _ := signInAt(t, h, "http://localhost:7071"); other.Name == c.Name {
		t.Errorf("two ports share the name %s", c.Name)
	}
	direct, _ := signInAt(t, h, "https://localhost")
	proxied, _ := signInAt(t, h, origin, "X-Forwarded-Proto: https")
	if !direct.Secure || !proxied.Secure {
		t.Errorf("under TLS the cookies are %s and %s", direct, proxied)
	}

	gone, err := http.ParseSetCookie(expect(t, h, http.StatusSeeOther, "POST /sign-out", header).Header().Get("Set-Cookie"))
	if err != nil || gone.Name != c.Name || gone.Path != c.Path || gone.MaxAge >= 0 {
		t.Errorf("signing out sets %s: %v", gone, err)
	}
}

func TestTheCookieEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := Site{Metrics: http.NotFoundHandler()}.handler(guard{token: token}, slog.New(slog.DiscardHandler))
		_, header := signInAt(t, h, origin)
		time.Sleep(cookieLife - time.Second)
		expect(t, h, http.StatusSeeOther, "GET /sign-in", header)
		time.Sleep(time.Second)
		expect(t, h, http.StatusUnauthorized, "GET /api/v1/jobs", header)
	})
}

func TestSignInLeadsOnlyToLocalPages(t *testing.T) {
	h := testHandler(t)
	for next, want := range map[string]string{
		"/jobs/backup?before=7": "/jobs/backup?before=7", "/jobs/größe": "/jobs/gr%C3%B6%C3%9Fe", "/.//example.com": "/example.com",
		"": "/", "jobs": "/", "https://example.com/": "/", "//example.com": "/", "///example.com": "/", `/\example.com`: "/",
		"/\t/example.com": "/", "/a\r\nX: y": "/", "/sign-out": "/", "/sign-in?token=wrong": "/",
	} {
		w := expect(t, h, http.StatusSeeOther, "POST /sign-in "+url.Values{"token": {" " + token + "\n"}, "next": {next}}.Encode())
		if got := w.Header().Get("Location"); got != want {
			t.Errorf("next=%q leads to %q, want %q", next, got, want)
		}
	}
}

func TestCrossOriginWritesAreRefused(t *testing.T) {
	h := testHandler(t)
	_, signedIn := signInAt(t, h, origin)
	for _, from := range []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site", "Origin: http://localhost:8080", "Origin: null"} {
		for _, request := range []string{"POST /api/v1/jobs/backup/pause", "POST /jobs/backup/pause", "POST /sign-out", "POST /sign-in token=" + url.QueryEscape(token)} {
			expect(t, h, http.StatusForbidden, request, signedIn, from)
		}
	}
	if w := ask(h, "GET /api/v1/jobs/backup", signedIn); !strings.Contains(w.Body.String(), `"paused":false`) {
		t.Errorf("the job is %s", w.Body)
	}
	expect(t, h, http.StatusOK, "POST /api/v1/jobs/backup/pause", signedIn, "Origin: "+origin)
}

func TestEveryAnswerHasTheHeaders(t *testing.T) {
	h := testHandler(t)
	for _, request := range []string{"GET /", "GET /healthz", "GET /sign-in", "GET /api/v1/jobs", "GET /nowhere", "POST /sign-out"} {
		for _, header := range []string{"Accept: text/html", "Authorization: Bearer " + token, "Origin: null"} {
			got := ask(h, request, header).Header()
			if !strings.HasPrefix(got.Get("Content-Security-Policy"), "default-src 'none'; script-src 'self';") ||
				got.Get("X-Content-Type-Options") != "nosniff" || got.Get("Cache-Control") != "no-store" || got.Get("Referrer-Policy") != "same-origin" {
				t.Errorf("%s with %s: %v", request, header, got)
			}
		}
	}
}

func TestHealthIsOpenAndTellsNothing(t *testing.T) {
	site := testSite(t)
	expect(t, site.handler(guard{token: token}, slog.New(slog.DiscardHandler)), http.StatusOK, "GET /healthz")
	site.Health = func() error { return errors.New("/srv/payroll: the disk is full") }
	if w := expect(t, site.handler(guard{token: token}, slog.New(slog.DiscardHandler)), http.StatusServiceUnavailable, "GET /healthz"); strings.Contains(w.Body.String(), "payroll") {
		t.Errorf("the answer is %s", w.Body)
	}
}
