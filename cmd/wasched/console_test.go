//go:build unix

package main

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
)

const (
	consoleMarkup    = `<img src=x onerror="document.title='hit'"><b id="hit">bold</b>`
	consoleSchedules = `
[jobs.calm]
schedule = "manual"
plugin = "one"
[jobs.a_name_so_long_that_no_phone_has_room_for_it_on_one_line]
schedule = "manual"
plugin = "one"
[jobs.gate]
schedule = "manual"
timeout = "1h"
dirs = ["./gates:/gates"]
stdin = '''` + consoleMarkup + "\n'''\n"

	// A page that is loaded again loses this mark.
	markPage, samePage = `window.marked = true`, `window.marked`
)

// TestConsole is one visit, because a browser is slow to start. The test alone decides when
// anything happens: no job has a clock, and the plugin waits for files.
func TestConsole(t *testing.T) {
	b := newBrowser(t)
	r := newRig(t, consoleSchedules, "one", "gate")
	r.must(os.Mkdir(filepath.Join(r.dir, "gates"), 0o777))
	v := visitRig(r)

	t.Log("signing in leads to the page that was asked for")
	b.do(chromedp.Navigate(v.url + "/jobs/gate"))
	b.keys("#token", "wrong\r")
	b.sees("[role=alert]", "not the token")
	b.keys("#token", v.tokenIn(".wasched")+"\r")
	b.sees("h1", "gate")

	t.Log("a run's log arrives live, as text, and then its failure")
	b.keys("#trigger button", "\r")
	b.sees("h1", "running")
	b.sees("#output", "No output yet")
	b.until(markPage)
	saveInRig(r, "gates/1", "")
	b.sees("#log", consoleMarkup)
	b.until(`(getSelection().selectAllChildren(` + element("#log samp") + `), true)`)
	saveInRig(r, "gates/2", "")
	b.sees("h1", "failed")
	b.sees("#failure h2", "unreachable")
	b.sees("#failure pre", "_start")
	b.until(samePage + ` && getSelection().toString().includes("bold") && !document.querySelector("#hit, main img")`)

	t.Log("the overview says what fails, and pauses a job in place")
	b.keys(".brand", "\r")
	b.sees("h1", "1 job is failing")
	b.sees("#job-gate", consoleMarkup)
	b.until(markPage)
	b.keys(`[aria-label="Pause calm"]`, "\r")
	b.sees("#job-calm .status", "paused")
	b.until(samePage + ` && document.activeElement.ariaLabel === "Resume calm" && !document.querySelector("#hit, main img")`)
	if !r.job("calm").Paused {
		t.Error("the daemon has not paused the job")
	}

	t.Log("search follows typing, which outlasts a banner's coming and going")
	b.press("/")
	b.do(chromedp.KeyEvent("ca"))
	b.until(element("#job-calm") + " && !" + element("#job-gate"))
	saveInRig(r, "schedules.toml", consoleSchedules+"timout = \"1s\"\n")
	b.sees("#problem", `unknown key "timout"`)
	saveInRig(r, "schedules.toml", consoleSchedules)
	b.until("!" + element("#problem"))
	b.until(samePage + ` && document.activeElement.value === "ca" && location.search === "?q=ca"`)

	t.Log("a refresh that comes right after a key does not lose the search")
	b.until(`(document.activeElement.value = "gate", document.activeElement.dispatchEvent(new Event("input", {bubbles: true})), import("/assets/live.js").then((live) => live.refresh()), true)`)
	b.until(element("#job-gate") + " && !" + element("#job-calm"))

	t.Log("every page fits a phone")
	b.do(chromedp.EmulateViewport(360, 700))
	for _, path := range []string{"/", "/timeline", "/runs/1", "/jobs/gate"} {
		b.do(chromedp.Navigate(v.url + path))
		b.until(element("main .card") + ` && [...document.querySelectorAll("#page :is(a, button, input, td, h1, pre)")]` +
			`.every((e) => e.closest("svg") || e.getBoundingClientRect().right <= 360)`)
	}

	t.Log("a page says so when its daemon is gone")
	r.end(syscall.SIGTERM)
	b.sees("#offline", "Connection lost")

	if faults, err := chromedp.Run(b.tab, chromedp.Evaluate[string](`sessionStorage.faults ?? ""`)); err != nil || faults != "" {
		t.Errorf("the pages broke their policy, or their script failed: %v\n%s", err, faults)
	}
}
