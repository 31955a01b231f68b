// Package console is the web console: pages that show what a daemon does, and forms that steer it.
package console

import (
	"net/http"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
)

// Source is all that the console knows of a daemon.
type Source struct {
	Service api.Service
	File    func() *config.File // the one in force
	Problem func() error        // why the file on disk is not in force, or nil
	Health  func() error        // why the scheduler or the store is stuck, or nil
}

// New returns the pages.
func New(Source) http.Handler { return http.NotFoundHandler() }

// Assets serves /assets/.
func Assets() http.Handler { return http.NotFoundHandler() }

// SignIn writes the sign-in page.
func SignIn(w http.ResponseWriter, _ *http.Request, status int, problem string) {
	http.Error(w, problem, status)
}
