package web

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/console"
)

const (
	signInPath  = "/sign-in"
	signOutPath = "/sign-out"
	cookieLife  = 30 * 24 * time.Hour
	maxForm     = 16 << 10
)

// guard decides who may pass.
type guard struct {
	token        string
	metricsToken string // empty if there is none
}

// matches takes a time that depends on neither the content nor the length of want.
func matches(given, want string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(want))
	return hmac.Equal(a[:], b[:]) && want != ""
}

func (g guard) protect(private http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := bearer(r)
		scraper := matches(token, g.metricsToken)
		switch {
		case matches(token, g.token), scraper && r.URL.Path == metricsPath, g.signedIn(r):
			private.ServeHTTP(w, r)
		case scraper:
			api.Refuse(w, http.StatusForbidden, "this token opens "+metricsPath+" alone")
		case token != "":
			challenge(w)
			api.Refuse(w, http.StatusUnauthorized, "the token is wrong")
		case wantsPage(r):
			challenge(w)
			console.SignIn(w, r, http.StatusUnauthorized, "")
		default:
			challenge(w)
			api.Refuse(w, http.StatusUnauthorized, `send the token in the header "Authorization: Bearer TOKEN"`)
		}
	})
}

// wantsPage goes by the path too, since the console's script fetches pages as */*.
func wantsPage(r *http.Request) bool {
	forPrograms := strings.HasPrefix(r.URL.Path, api.Prefix) || r.URL.Path == metricsPath
	return !forPrograms || strings.Contains(r.Header.Get("Accept"), "text/html")
}

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

func challenge(w http.ResponseWriter) { w.Header().Set("WWW-Authenticate", `Bearer realm="wasched"`) }

// signIn trades the token for a cookie. Its redirect takes a link's token out of
// the address bar.
func (g guard) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	token := strings.TrimSpace(r.FormValue("token"))
	switch {
	case matches(token, g.token):
		http.SetCookie(w, cookie(r, g.pass(time.Now().Add(cookieLife).Unix()), int(cookieLife.Seconds())))
	case matches(token, g.metricsToken):
		console.SignIn(w, r, http.StatusForbidden, "That token opens the metrics alone.")
		return
	case token != "" || r.Method == http.MethodPost:
		challenge(w)
		console.SignIn(w, r, http.StatusUnauthorized, "That is not the token.")
		return
	case !g.signedIn(r):
		console.SignIn(w, r, http.StatusOK, "")
		return
	}
	http.Redirect(w, r, console.Local(r.FormValue("next")), http.StatusSeeOther)
}

func signOut(w http.ResponseWriter, r *http.Request) {
	http.SetCookie(w, cookie(r, "", -1))
	http.Redirect(w, r, signInPath, http.StatusSeeOther)
}

// pass is a cookie's value: its end, signed with the token. Browsers send cookies to
// every port of a host, so it must not give the token away. Nothing is stored: a pass
// survives a restart, and a new token voids them all.
func (g guard) pass(end int64) string {
	text := strconv.FormatInt(end, 10)
	mac := hmac.New(sha256.New, []byte(g.token))
	mac.Write([]byte("wasched pass until " + text))
	return text + "." + hex.EncodeToString(mac.Sum(nil))
}

func (g guard) signedIn(r *http.Request) bool {
	return slices.ContainsFunc(r.CookiesNamed(cookieName(r)), func(c *http.Cookie) bool {
		text, _, _ := strings.Cut(c.Value, ".")
		end, err := strconv.ParseInt(text, 10, 64)
		return err == nil && time.Now().Unix() < end && matches(c.Value, g.pass(end))
	})
}

// cookieName has the port as the browser sees it, to keep a host's daemons apart.
func cookieName(r *http.Request) string {
	return strings.TrimSuffix("wasched-"+(&url.URL{Host: r.Host}).Port(), "-")
}

// cookie is Lax, so that a link in an alert opens its page.
func cookie(r *http.Request, value string, maxAge int) *http.Cookie {
	return &http.Cookie{
		Name: cookieName(r), Value: value, Path: "/", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	}
}
