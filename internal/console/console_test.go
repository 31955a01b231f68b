package console_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/console"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

const shop = `
[jobs.backup]
schedule = "every 10m"
description = "Dumps the Database"
tags = ["db"]
[jobs."größe"]
schedule = "0 9 * * *"
[jobs.sync]
schedule = "every 25m"
tags = ["db", "a&b"]
timeout = "5s"
[jobs.off]
schedule = "every 1m"
enabled = false
`

var shopGuests = guests{"größe": endless, "sync": func(_ context.Context, run *scheduler.Run) scheduler.Result {
	say(run, "stdout", "connecting")
	time.Sleep(2 * time.Second)
	say(run, "stderr", "connection refused")
	return scheduler.Result{Err: errors.New("trap: unreachable\n  at main.sync"), ExitCode: 134, PeakMemory: 2 << 20}
}}

func TestOverviewSaysWhatFailsAndWhatIsNext(t *testing.T) {
	visit(t, shop, shopGuests, func(s *site) {
		s.get("/").reads("05:30:00 Asia/Kolkata", "All is well", "4 jobs", "new backup", "no runs yet", "disabled off")
		time.Sleep(21 * time.Minute)
		s.get("/").reads("(1 failing)", "1 job is failing", "Up next backup in 9m sync in 24m größe in 3h9m",
			"failing sync", "every 25 minutes", "trap: unreachable connection refused", "ok backup", "06:00:00").
			lacks("All is well", "main.sync").has(`aria-label="2 ok"`, 1).has(`aria-label="1 failed"`, 1)

		for query, want := range map[string]string{
			"show=failing": "sync", "tag=DB": "sync backup", "tag=a%26b": "sync", "q=database+BACK": "backup",
			"q=GRO%CC%88": "größe", "q=db&show=failing": "sync", "show=paused": "", "tag=none": "",
		} {
			for _, path := range []string{"/?", "/timeline?"} {
				var got []string
				for _, match := range regexp.MustCompile(`id="job-([^"]*)"`).FindAllStringSubmatch(s.get(path+query).html, -1) {
					got = append(got, match[1])
				}
				if strings.Join(got, " ") != want {
					t.Errorf("%s lists %q, want %q", path+query, got, want)
				}
			}
		}
	})
}

func TestJobAndRunPages(t *testing.T) {
	visit(t, shop, shopGuests, func(s *site) {
		run := s.post("/jobs/sync/trigger", nil)
		s.get(run).reads("run 1 running", "Cancel")
		time.Sleep(5 * time.Second)
		s.get(run).reads("run 1 failed", "trap: unreachable at main.sync", "Duration 2s budget 5s", "Peak memory 2MiB", "Exit code 134",
			"05:30:00.000 stdout connecting 05:30:02.000 stderr connection refused")
		s.get("/runs/1/log").has("2000-01-01T05:30:02.000+05:30 stderr connection refused\n", 1)
		s.get("/jobs/sync").reads("sync failing", "Read the log of run 1", "connection refused",
			"highest 2s , 40% of the 5s budget", "budget 5s", "2% of the 128MiB budget", "History", "1 failed", "manual").
			has(`y="60.00%" width="3.50%" height="40.00%"`, 1)

		time.Sleep(5 * time.Hour)
		first := s.get("/jobs/backup").has(`<tr id="run-`, 20)
		older := regexp.MustCompile(`/jobs/backup\?before=\d+`).FindString(first.html)
		s.get(older).has(`<tr id="run-`, 10).lacks(">Older<")
		s.get("/jobs/backup?status=Failed").reads("No records with the status “failed”")
	})
}

func TestARemovedJobKeepsItsPage(t *testing.T) {
	visit(t, shop, nil, func(s *site) {
		run := s.post("/jobs/backup/trigger", nil)
		empty, err := config.Parse("schedules.toml", []byte("# nothing\n"))
		s.must(err)
		s.service.File = func() *config.File { return empty }
		s.get("/jobs/backup").reads("no longer in the file", "1 ok").lacks("Trigger")
		s.get(run).reads("run 1 ok").lacks("Trigger")
		s.get("/").reads("No jobs yet")
	})
}

func TestFormsSteer(t *testing.T) {
	const job = "/jobs/gr%C3%B6%C3%9Fe"
	visit(t, strings.Replace(shop, `"0 9 * * *"`, `"manual"`+"\noverlap = \"queue\"", 1), shopGuests, func(s *site) {
		if to := s.post(job+"/pause", url.Values{"back": {"/?q=gr"}}); to != "/?q=gr" {
			t.Errorf("pause leads to %q", to)
		}
		s.get(job).reads("größe paused", "Resume")
		s.post(job+"/resume", nil)
		first, second := s.post(job+"/trigger", nil), s.post(job+"/trigger", nil)
		s.get(second).reads("run 2 waiting", "Cancel", "has not started")
		s.post("/runs/1/cancel", nil)
		s.get(first).reads("run 1 canceled")
		s.get(second).reads("run 2 running")
		s.post(job+"/cancel", nil)
		s.get(job).reads("größe canceled", "Pause").lacks("Cancel<")

		for _, back := range []string{"//example.com", `/\example.com`, "/\t/example.com", "https://example.com", "javascript:1"} {
			if to := s.post(job+"/resume", url.Values{"back": {back}}); to != "/" {
				t.Errorf("back=%q leads to %q", back, to)
			}
		}
	})
}

func TestRefusalsNameTheCause(t *testing.T) {
	visit(t, shop, nil, func(s *site) {
		s.getStatus("/jobs/bakup", 404).reads(`did you mean "backup"`)
		s.getStatus("/runs/7", 404).reads("run 7 has no record")
		s.getStatus("/runs/7/log", 404).reads("run 7 has no record")
		s.getStatus("/nowhere", 404).reads("no page at /nowhere")
		for _, path := range []string{"/runs/0", "/runs/x", "/?page=-1", "/?page=99999999999", "/?show=x", "/timeline?span=x", "/jobs/off?status=x"} {
			s.getStatus(path, 400).reads(`is "`, `", not`)
		}
		page{t, s.serve(form("/jobs/off/trigger", nil), 409).Body.String()}.reads(`job "off" is disabled`)
		s.serve(form("/runs/7/cancel", nil), 404)
		s.serve(form("/jobs/backup/trigger", url.Values{"args": {"--dry-run"}}), 400)
		s.serve(form("/jobs/backup/trigger?due=2027-06-01T09:00:00Z", nil), 400)
		s.serve(httptest.NewRequest(http.MethodPost, "/jobs/backup/trigger", strings.NewReader(`{"args":[]}`)), 400)
		s.getStatus("/jobs/backup/trigger", 404)
		s.get("/jobs/backup").reads("No records")
	})
}

func TestTimelinePlacesRunsAndSlots(t *testing.T) {
	visit(t, shop, shopGuests, func(s *site) {
		time.Sleep(30 * time.Minute) // the hour on the axis is from 05:20 to 06:20
		s.post("/jobs/sync/pause", nil)
		s.get("/timeline?span=1h").reads("05:30 05:40 05:50 06:00 06:10 now").
			has(`#m-ok" x="33.33%"`, 1).has(`#m-ok" x="66.67%"`, 1).has(`#m-bad" x="50.00%"`, 1).
			has(`d="M833.3 1h.01M1000.0 1h.01"`, 1).has(`<path class="slots"`, 2) // backup's and the legend's
	})
}

func TestRehearsalMovesItsClock(t *testing.T) {
	visit(t, shop, nil, func(s *site) {
		s.get("/").lacks("Rehearsal", "/clock/")
		s.service.Rehearsal = true
		s.post("/clock/advance", url.Values{"value": {"1h"}})
		s.get("/").reads("06:30:00", "The clock is 1h ahead").has(`aria-label="6 ok"`, 1)
		s.post("/clock/set", url.Values{"value": {"2027-06-01 08:59"}})
		s.get("/").reads("Tue 1 Jun 2027 08:59:00", "größe in 1m")
		page{t, s.serve(form("/clock/advance", url.Values{"value": {"soon"}}), 400).Body.String()}.reads(`"soon"`)
		s.post("/clock/reset", nil)
		s.get("/").reads("Sat 1 Jan 2000", "shows the real time")
	})
}

func TestBannersAreOnEveryPage(t *testing.T) {
	visit(t, shop, nil, func(s *site) {
		run := s.post("/jobs/backup/trigger", nil)
		_, s.problem = config.Parse("schedules.toml", []byte(shop+`timout = "1s"`))
		s.get("/").reads("needs attention").lacks("All is well")
		s.health = errors.New("the disk is full")
		for _, p := range []page{s.get("/"), s.get("/timeline"), s.get("/jobs/sync"), s.get(run), s.getStatus("/runs/9", 404)} {
			p.reads("may not be running", "the disk is full", "is not in force", `schedules.toml:15: job "off": unknown key "timout"`)
		}
	})
}

func TestPrivateValuesAreNeverShown(t *testing.T) {
	t.Setenv("CONSOLE_TEST_KEY", "hunter2")
	const private = `[jobs.a]
schedule = "manual"
args = ["--password=hunter2"]
env = { PASSWORD = "hunter2" }
stdin = "hunter2"
notify = "https://example.com/hunter2"
secrets = { KEY = { env = "CONSOLE_TEST_KEY" } }
`
	keep := func(context.Context, *scheduler.Run) scheduler.Result {
		return scheduler.Result{Changes: journal.Values{"kept": []byte("is hunter2")}}
	}
	visit(t, private, guests{"a": keep}, func(s *site) {
		for _, path := range []string{s.post("/jobs/a/trigger", nil), "/", "/timeline", "/jobs/a"} {
			s.get(path).lacks("hunter")
		}
		s.get("/jobs/a").reads("kept is ***", "secrets KEY", "args 1 argument env PASSWORD stdin 7B")
		file := s.service.File
		s.service.File = func() *config.File { return &config.File{Zone: time.UTC} }
		s.get("/jobs/a").reads("no longer in the file", "1 key, hidden").lacks("hunter")
		s.service.File = file
		for _, mistake := range []string{
			`env = "A=hunter2"`, `env = { A = hunter2 }`, `env = { A = "hunter2\u0000" }`, `args = "-p hunter2"`, `stdin = "hunter2`,
			`notify = https://example.com/hunter2`, `notify = "hunter2"`, `secrets = { A = "hunter2" }`, "[defaults]\nenv = \"hunter2\"",
			"[jobs]\nPASSWORD = \"hunter2\"", `env = { "A=hunter2" = "" }`, `tags = ["x"] env = { A = "hunter2" }`,
			"notify = 'https://example.com'\nnotify = 'https://example.com/hunter2'", `"https://example.com/hunter2" = true`, `[jobs."https://example.com/hunter2"]`,
			`[jobs.'a"b']` + "\nargs = \"hunter2\"",
		} {
			_, s.problem = config.Parse("schedules.toml", []byte("[jobs.a]\nschedule = \"manual\"\n"+mistake))
			s.get("/").reads("is not in force", "schedules.toml:", "wasched check").lacks("hunter")
		}
		for mistake, want := range map[string]string{
			`args = "hunter2"`:                         `args is wrong`,
			`timeout = 1 hunter2`:                      `this line is not valid TOML`,
			`timeout = "secrets"`:                      `timeout: "secrets"`,
			`timezone = "https://example.com/hunter2"`: `timezone is wrong`,
			`after = "https://example.com/hunter2"`:    `after is wrong`,
			`notfy = "https://example.com/hunter2"`:    `unknown key "notfy"`,
		} {
			_, s.problem = config.Parse("secrets/env.toml", []byte("[jobs.a]\nschedule = \"manual\"\n"+mistake))
			s.get("/").reads(`secrets/env.toml:3: job "a": `, want).lacks("hunter")
		}
	})
}

func TestAJobThatMissesItsSlotsSaysSo(t *testing.T) {
	const blocked = "[defaults]\nlock = 'db'\n[jobs.hog]\nschedule = 'manual'\ntimeout = '1h'\n[jobs.late]\nschedule = 'every 1m'\nmax_late = '1s'\n"
	visit(t, blocked, guests{"hog": endless}, func(s *site) {
		time.Sleep(90 * time.Second)
		s.post("/jobs/hog/trigger", nil)
		time.Sleep(3 * time.Minute)
		s.get("/").reads("1 job missed a slot", "missed late", `Missed , due 2m ago : could not start within max_late: it waited for the lock "db", held by hog`)
		s.get("/jobs/late").reads("late missed", "held by hog", "A slot did not run", "The last ok run ended 3m ago", "1 run, 05:31:00")
		s.post("/jobs/hog/cancel", nil)
		time.Sleep(30*time.Second + time.Millisecond)
		s.get("/").reads("All is well", "ok late").lacks("Missed")
		s.get("/jobs/late").reads("late ok", "2 runs, 05:31:00 to 05:35:00")
	})
}

func TestTextStaysText(t *testing.T) {
	const nasty, shown = "\"'><img src=x>\x1b[2J\u202e\xff", `"'><img src=x>\x1b[2J\u202e\xff`
	const inFile = `"\"'><img src=x>\u001b[2J\u202e"`
	guest := func(_ context.Context, run *scheduler.Run) scheduler.Result {
		say(run, "stdout", nasty)
		if run.ID == 1 {
			return scheduler.Result{Changes: journal.Values{nasty: []byte(strings.ToValidUTF8(nasty, ""))}}
		}
		return scheduler.Result{Err: errors.New(nasty + "\n" + nasty)}
	}
	visit(t, fmt.Sprintf("[jobs.a]\nschedule = \"manual\"\ndescription = %s\ntags = [%[1]s]\nlock = %[1]s", inFile), guests{"a": guest}, func(s *site) {
		s.get(s.post("/jobs/a/trigger", nil))
		s.problem, s.health = errors.New(nasty), errors.New(nasty)
		for _, path := range []string{s.post("/jobs/a/trigger", nil), "/", "/timeline", "/jobs/a", "/?q=%22%3E%3Cimg+src%3Dx%3E&tag=%3Cimg+src%3Dx%3E"} {
			// The policy of the server forbids inline style and script.
			s.get(path).reads(shown).lacks("<img src=x", "\x1b", "\u202e", "\xff", " style=", "<style", "<script>", "ZgotmplZ")
		}
		s.get("/runs/2/log").has(shown, 1)
	})
}

func TestPagesAreBounded(t *testing.T) {
	var file strings.Builder
	fmt.Fprintf(&file, "[jobs.fast]\nschedule = \"every 10ms\"\nkeep = 1000\n[jobs.big]\nschedule = \"manual\"\ndescription = %q\n", strings.Repeat("<", 1<<20))
	for i := range 998 {
		fmt.Fprintf(&file, "[jobs.j%d]\nschedule = \"@yearly\"\ntags = [\"t%[1]d\"]\n", i)
	}
	big := func(_ context.Context, run *scheduler.Run) scheduler.Result {
		values := journal.Values{}
		for i := range 1000 {
			values[fmt.Sprint("key", i)] = []byte(strings.Repeat("v", 1000))
		}
		for i := range 10_000 {
			say(run, "stdout", fmt.Sprintf("line %d.", i+1))
		}
		return scheduler.Result{Changes: values}
	}
	visit(t, file.String(), guests{"big": big}, func(s *site) {
		run := s.post("/jobs/big/trigger", nil)
		time.Sleep(3 * time.Second)
		s.get("/").small().reads("1–25 of 1,000 jobs").has(`id="mark-`, 21)
		s.get("/?page=41").reads("j973", "j997", "976–1,000 of 1,000 jobs")
		s.get("/timeline?span=1w").small().has(`<rect class="unread" width`, 1)
		s.get("/jobs/big").small().reads("And 950 more keys")
		s.get(run).small().reads("lines 9,501–10,000 of 10,000", "line 9501.", "line 10000.").has("until=9500", 1)
		s.get(run+"&until=500").reads("lines 1–500 of 10,000", "line 1.", "line 500.").lacks("line 501.", "Earlier")
		s.get("/runs/1/log").has("\n", 10_000)
	})
}

func TestSignInPage(t *testing.T) {
	for path, next := range map[string]string{"/runs/7?until=3": "/runs/7?until=3", "/sign-in": "/", "/sign-in?next=/timeline&token=hunter2": "/timeline", "/sign-in?next=//example.com": "/"} {
		w := httptest.NewRecorder()
		console.SignIn(w, httptest.NewRequest(http.MethodGet, path, nil), http.StatusUnauthorized, "<wrong>")
		page{t, w.Body.String()}.reads("<wrong>", "state folder").has(`name="next" value="`+next+`"`, 1).lacks("hunter2")
		if w.Code != http.StatusUnauthorized {
			t.Errorf("%s: status %d", path, w.Code)
		}
	}
}

func TestAssetsAreStaticFilesAlone(t *testing.T) {
	for name, want := range map[string]int{"live.js": 200, "frame.css": 200, "pages.css": 200, "icon.svg": 200, "": 404, "..%2Fpages%2Fjob.html": 404} {
		w := httptest.NewRecorder()
		console.Assets().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/assets/"+name, nil))
		if w.Code != want {
			t.Errorf("/assets/%s: status %d, want %d", name, w.Code, want)
		}
	}
}
