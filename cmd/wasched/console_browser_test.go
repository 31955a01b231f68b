//go:build unix

package main

import (
	"context"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// A browser is one tab of a headless Chromium. Its steps find their elements anew each
// time, since a live page may replace any of them.
type browser struct {
	*testing.T
	tab context.Context
}

// watchForFaults runs in each page before its own script. It keeps what it finds across pages.
const watchForFaults = `{
	const note = (text) => sessionStorage.faults = (sessionStorage.faults ?? "") + location.pathname + ": " + text + "\n";
	addEventListener("securitypolicyviolation", (e) => note(e.violatedDirective + " " + e.blockedURI));
	addEventListener("error", (e) => note(e.message));
	addEventListener("unhandledrejection", (e) => note(e.reason));
}`

func newBrowser(t *testing.T) browser {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector adds nothing to a browser but time")
	}
	program, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("WASCHED_TEST_ALL") == "1" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("chromium is not installed")
	}
	// Not t.TempDir: a helper process of the browser may still write there as the test ends.
	home, err := os.MkdirTemp("", "chromium")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(home) })
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1280, 800),
		chromedp.Env("XDG_CONFIG_HOME="+home, "XDG_CACHE_HOME="+home),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // as root it does not start otherwise
		chromedp.Flag("allow-pre-commit-input", true),  // or keys are dropped until a new page is painted
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	t.Cleanup(stop)
	limited, cancel := context.WithTimeout(allocator, 8*patience)
	t.Cleanup(cancel)
	tab, closeTab := chromedp.NewContext(limited)
	t.Cleanup(closeTab)
	if _, err := chromedp.Call(tab, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: watchForFaults}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = chromedp.Cancel(tab) }) // asked to quit, it removes its own temporary files
	return browser{t, tab}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.tab, steps...); err != nil {
		b.Fatal(err)
	}
}

// until waits for a script to be true. An error counts as false: the page may be changing.
func (b browser) until(script string) {
	b.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		late := time.Now().After(deadline)
		done, err := chromedp.Run(b.tab, chromedp.Evaluate[bool](`document.readyState === "complete" && Boolean(`+script+`)`))
		if done {
			return
		}
		if late {
			text, _ := chromedp.Run(b.tab, chromedp.Evaluate[string](`[location.href, sessionStorage.faults, document.body.innerText].join("\n")`))
			b.Fatalf("still not %s (%v):\n%s", script, err, text)
		}
	}
}

func element(selector string) string {
	return "document.querySelector(" + strconv.Quote(selector) + ")"
}

func (b browser) sees(selector, text string) {
	b.Helper()
	b.until(element(selector) + ".textContent.includes(" + strconv.Quote(text) + ")")
}

// keys types into an element. With "\r" it presses a button or follows a link, which a
// mouse might miss on a page whose rows move.
func (b browser) keys(selector, keys string) {
	b.Helper()
	b.until("(" + element(selector) + ".focus(), document.activeElement === " + element(selector) + ")")
	b.do(chromedp.KeyEvent(keys))
}

// press sends a key as one event, as a keyboard does, so that a page can keep it from being typed.
func (b browser) press(key string) {
	b.Helper()
	if _, err := chromedp.Call(b.tab, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: key, Text: key}); err != nil {
		b.Fatal(err)
	}
}
