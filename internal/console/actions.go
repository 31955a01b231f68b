package console

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/api"
)

const maxForm = 64 << 10

// An act does what a form asks. It returns where to go then: "" is the form's own page.
type act func(*http.Request) (string, error)

func (c console) action(do act) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxForm)
		if err := readForm(r); err != nil {
			c.refuse(w, r, refusal(http.StatusBadRequest, "the form cannot be read: %v", err))
			return
		}
		to, err := do(r)
		// An advance of the clock may have outlasted the server's own deadline.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Minute))
		if err != nil {
			c.refuse(w, r, err)
			return
		}
		if to == "" {
			to = Local(r.PostFormValue("back"))
		}
		http.Redirect(w, r, to, http.StatusSeeOther)
	}
}

// readForm refuses all that no form of ours sends, which an action would ignore.
func readForm(r *http.Request) error {
	if err := r.ParseForm(); err != nil {
		return err
	}
	for name := range r.Form {
		if !r.PostForm.Has(name) || name != "back" && (name != "value" || r.PathValue("how") == "") {
			return fmt.Errorf("it takes no field %q", name)
		}
	}
	if n, _ := r.Body.Read(make([]byte, 1)); n > 0 {
		return errors.New("its body is not a form")
	}
	return nil
}

// Local returns an address if it is a page of this site to come back to, and else the overview's.
// Browsers read a backslash as a slash, and drop the control characters that Parse refuses.
func Local(address string) string {
	u, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(address, "/") || strings.HasPrefix(address, "//") || strings.Contains(address, `\`) ||
		u.Path == "/sign-in" || u.Path == "/sign-out" {
		return "/"
	}
	return u.String()
}

// pageOf names the job to the run's page, since a run that must wait has no record yet.
func pageOf(p api.Promise) string {
	return fmt.Sprintf("/runs/%d?job=%s", p.Run, url.QueryEscape(p.Job))
}

func (c console) trigger(r *http.Request) (string, error) {
	run, err := c.Service.Trigger(r.Context(), r.PathValue("job"), api.Ask{})
	return pageOf(api.Promise{Run: run, Job: r.PathValue("job")}), err
}

func (c console) rerun(r *http.Request) (string, error) {
	run, err := number(r, "run", runBits)
	if err != nil {
		return "", err
	}
	again, err := c.Service.Rerun(r.Context(), run, "")
	return pageOf(again), err
}

func (c console) setPaused(paused bool) act {
	return func(r *http.Request) (string, error) {
		_, err := c.Service.SetPaused(r.Context(), api.Selection{Names: []string{r.PathValue("job")}}, paused)
		return "", err
	}
}

func (c console) cancel(r *http.Request) (string, error) {
	_, err := c.Service.Cancel(r.Context(), r.PathValue("job"))
	return "", err
}

func (c console) cancelRun(r *http.Request) (string, error) {
	run, err := number(r, "run", runBits)
	if err != nil {
		return "", err
	}
	return "", c.Service.CancelRun(r.Context(), run)
}

func (c console) moveClock(r *http.Request) (string, error) {
	_, err := c.Service.MoveClock(r.Context(), r.PathValue("how"), r.PostFormValue("value"))
	return "", err
}
