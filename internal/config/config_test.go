package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding/unicode"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/runtime"
	"github.com/wasched/wasched/scheduler"
)

func mustParse(t testing.TB, text string) *File {
	t.Helper()
	f, err := Parse("schedules.toml", []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// oneJob parses the keys of a job named "a".
func oneJob(t *testing.T, keys string) *Job {
	t.Helper()
	return mustParse(t, "[jobs.a]\n"+keys).Jobs[0]
}

func names(f *File) []string {
	var all []string
	for _, job := range f.Jobs {
		all = append(all, job.Name)
	}
	return all
}

var usualPolicy = scheduler.Policy{RetryDelay: 5 * time.Second, MinWake: 10 * time.Second, Keep: 200}

func TestSmallestFile(t *testing.T) {
	f := mustParse(t, "[jobs.hello]\nschedule = \"manual\"\n")
	if f.Workers != 64 || f.TotalMemory != halfOfMemory() || f.Zone != machineZone() {
		t.Errorf("workers %d, zone %v", f.Workers, f.Zone)
	}
	job := f.Jobs[0]
	want := &Job{Name: "hello", Rule: job.Rule, Zone: machineZone(), Plugin: "hello.wasm", Timeout: time.Minute, Memory: 128 << 20, Tmp: 256 << 20, Enabled: true, Policy: usualPolicy}
	if !reflect.DeepEqual(job, want) || !job.Equal(NewJob("hello")) {
		t.Errorf("got %+v\nwant %+v\nand %+v", job, want, NewJob("hello"))
	}
}

const everyKey = `timezone = "Asia/Tokyo"
workers = 3
total_memory = "1g"

[jobs.report]
schedule = ["0 2 * * *", "30 14 * * *"]
timezone = "Europe/Berlin"
plugin = "tool"
args = ["-v", 3, true, 3.10, "é"]
env = { B = 2, A = "one", V = 1.50 }
stdin = """
first
second"""
timeout = "1d"
memory = "64 mb"
tmp = "2GiB"
enabled = true
sees = ["back*"]
entry = "report"
dirs = ["/srv/in:/in", "/srv/a:b:/out/:RW"]
hosts = ["API.example.com"]
private_network = true
secrets = { TOKEN = { env = "API_TOKEN" }, KEY = { file = "/run/key" } }
tags = ["db", "Billing", "db"]
description = "For the board"
overlap = "Queue"
lock = "db"
queue = "GPU-1"
catch_up = "all"
max_late = "10m"
jitter = "30s"
retries = 3
retry_delay = "1m"
keep = 1000
notify = "https://chat.example.com/hook"
after_failure = "backup"
hook = { env = "HOOK" }
params = ["args", "DAY"]

[jobs.backup]
schedule = "@daily"

[defaults]
timeout = "5 minutes"
enabled = false
args = ["-q"]
env = { A = "default", AB = "kept" }
`

func TestEveryKeyAndDefaults(t *testing.T) {
	f := mustParse(t, everyKey)
	if f.Limits() != (scheduler.Limits{Workers: 3, Memory: 1 << 30}) || f.Zone.String() != "Asia/Tokyo" {
		t.Errorf("workers %d, zone %v", f.Workers, f.Zone)
	}
	host, err := hostapi.ParseGrant("api.example.com")
	if err != nil {
		t.Fatal(err)
	}
	from := time.Date(2027, 6, 1, 1, 0, 0, 0, time.UTC)
	for i, want := range []struct {
		job        Job
		zone, next string
	}{
		{Job{
			Name: "report", Plugin: "tool.wasm", Args: []string{"-v", "3", "true", "3.10", "é"},
			Env: []string{"A=one", "AB=kept", "B=2", "V=1.50"}, Stdin: "first\nsecond",
			Timeout: 24 * time.Hour, Memory: 64 << 20, Tmp: 2 << 30, Enabled: true, Sees: []string{"back*"},
			Entry: "report", Dirs: []runtime.Mount{{Host: "/srv/in", Guest: "/in"}, {Host: "/srv/a:b", Guest: "/out", Writable: true}},
			Hosts: []hostapi.Grant{host}, PrivateNetwork: true, Secrets: []Secret{{Name: "KEY", File: "/run/key"}, {Name: "TOKEN", Env: "API_TOKEN"}},
			Tags: []string{"Billing", "db"}, AfterFailure: []string{"backup"}, Hook: Secret{Name: "hook", Env: "HOOK"}, Params: []string{"DAY", "args"},
			Description: "For the board", Webhook: Webhook{URL: "https://chat.example.com/hook"},
			Policy: scheduler.Policy{
				Overlap: scheduler.OverlapQueue, Lock: "db", Queue: "gpu-1", CatchUp: scheduler.CatchUpAll, MaxLate: 10 * time.Minute,
				Jitter: 30 * time.Second, Retries: 3, RetryDelay: time.Minute, MinWake: 10 * time.Second, Keep: 1000, Notify: true,
			},
		}, "Europe/Berlin", "2027-06-01T14:30:00+02:00"},
		{Job{
			Name: "backup", Plugin: "backup.wasm", Args: []string{"-q"},
			Env: []string{"A=default", "AB=kept"}, Timeout: 5 * time.Minute, Memory: 128 << 20, Tmp: 256 << 20, Policy: usualPolicy,
		}, "Asia/Tokyo", "2027-06-02T00:00:00+09:00"},
	} {
		got := *f.Jobs[i]
		if next := got.Rule.Next(from).Format(time.RFC3339); next != want.next || got.Zone.String() != want.zone {
			t.Errorf("%s: next %s in %v, want %s in %s", got.Name, next, got.Zone, want.next, want.zone)
		}
		if got.Rule, got.Zone = nil, nil; !reflect.DeepEqual(got, want.job) {
			t.Errorf("got  %+v\nwant %+v", got, want.job)
		}
	}
}

func TestAJobUndoesADefault(t *testing.T) {
	f := mustParse(t, `defaults = { jitter = "1m", max_late = "1m", lock = "db", retries = 2, notify.env = "HOOK" }
jobs.a = { schedule = "manual", jitter = "0s", max_late = "None", lock = "", retries = 0, notify = false }`)
	if got := f.Jobs[0].Policy; got != usualPolicy {
		t.Errorf("policy %+v, want %+v", got, usualPolicy)
	}
}

func TestAFollowerHasNoRule(t *testing.T) {
	job := mustParse(t, "jobs.c.after = ['b', 'a']\njobs.b.after = 'a'\njobs.a.schedule = 'manual'").Jobs[0]
	if plan := job.Plan(nil); plan.Rule != nil || !slices.Equal(plan.After, []string{"a", "b"}) || job.When() != "after a, b" {
		t.Errorf("%q is planned as %+v", job.When(), plan)
	}
}

func TestHowTheFileWasSavedDoesNotMatter(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(everyKey)
	if err != nil {
		t.Fatal(err)
	}
	want := mustParse(t, everyKey).Jobs
	for name, text := range map[string]string{
		"BOM":           "\ufeff" + everyKey,
		"CRLF":          strings.ReplaceAll(everyKey, "\n", "\r\n"),
		"CR":            strings.ReplaceAll(everyKey, "\n", "\r"),
		"UTF-16":        utf16,
		"no last break": strings.TrimSpace(everyKey),
	} {
		if got := mustParse(t, text).Jobs; !slices.EqualFunc(got, want, (*Job).Equal) {
			t.Errorf("%s: got %+v", name, got[0])
		}
	}
}

func TestJobsKeepTheOrderOfTheFile(t *testing.T) {
	f := mustParse(t, `[jobs]
z = { schedule = "manual" }
y.schedule = "manual"
[jobs.b.env]
A = 1
[jobs.a]
schedule = "manual"
[jobs.b]
schedule = "manual"
`)
	if got := names(f); !slices.Equal(got, []string{"z", "y", "b", "a"}) {
		t.Errorf("got %v", got)
	}
}

func TestNumbersAndBooleansMayBeQuoted(t *testing.T) {
	f := mustParse(t, "workers = '8'\n[jobs.a]\nschedule = 'manual'\nenabled = 'False'")
	if f.Workers != 8 || f.Jobs[0].Enabled {
		t.Errorf("workers %d, enabled %v", f.Workers, f.Jobs[0].Enabled)
	}
}

func TestCommentsAloneMeanNoJobs(t *testing.T) {
	if f := mustParse(t, "# nothing yet\n"); len(f.Jobs) != 0 {
		t.Errorf("got %v", names(f))
	}
}

// The zone's offset of +5:45 is one that the process is unlikely to have.
func TestTOMLDateTimesAreInTheJobsZone(t *testing.T) {
	for literal, want := range map[string]string{
		"2027-06-01T09:00:00":       "2027-06-01T03:15:00Z",
		"2027-06-01 09:00":          "2027-06-01T03:15:00Z",
		"2027-06-01T09:00:00.25":    "2027-06-01T03:15:00.25Z",
		"2027-06-01":                "2027-05-31T18:15:00Z",
		"2027-06-01T09:00:00Z":      "2027-06-01T09:00:00Z",
		"2027-06-01T09:00:00-07:00": "2027-06-01T16:00:00Z",
	} {
		job := oneJob(t, "schedule = "+literal+"\ntimezone = 'Asia/Kathmandu'")
		if got := job.Rule.Next(time.Unix(0, 0)).UTC().Format(time.RFC3339Nano); got != want {
			t.Errorf("%s: got %s, want %s", literal, got, want)
		}
	}
}

func TestFloatsKeepTheirSpelling(t *testing.T) {
	job := oneJob(t, `schedule = "manual"
args = [ # 9.9
  "1.0, ]", 1.0, '''
''', 1e3, 0x10,
]
[jobs.a.env]
"GO.VERSION" = 1.20 # not 1.2`)
	if want := []string{"1.0, ]", "1.0", "", "1e3", "16"}; !slices.Equal(job.Args, want) {
		t.Errorf("args %q, want %q", job.Args, want)
	}
	if want := []string{"GO.VERSION=1.20"}; !slices.Equal(job.Env, want) {
		t.Errorf("env %q, want %q", job.Env, want)
	}
}

func TestPluginSuffix(t *testing.T) {
	for written, want := range map[string]string{"x": "x.wasm", "x.wasm": "x.wasm", "X.WASM": "X.WASM", "x-1.2": "x-1.2.wasm"} {
		if got := oneJob(t, fmt.Sprintf("schedule = 'manual'\nplugin = %q", written)).Plugin; got != want {
			t.Errorf("%s: got %s, want %s", written, got, want)
		}
	}
}

func TestRulesAreSharedWithinAZone(t *testing.T) {
	jobs := mustParse(t, `[jobs]
a = { schedule = "@daily", timezone = "UTC" }
b = { schedule = "@daily", timezone = "UTC" }
c = { schedule = "@daily", timezone = "Asia/Tokyo" }`).Jobs
	if jobs[0].Rule != jobs[1].Rule || jobs[0].Rule == jobs[2].Rule {
		t.Errorf("rules are %p, %p and %p", jobs[0].Rule, jobs[1].Rule, jobs[2].Rule)
	}
}

func TestFindingAJob(t *testing.T) {
	f := mustParse(t, `[jobs]
backup.schedule = "manual"
Backup.schedule = "@daily"
"cafe\u0301".schedule = "manual"`)
	for asked, want := range map[string]string{"backup": "backup", "Backup": "Backup", "caf\u00e9": "caf\u00e9", "cafe\u0301": "caf\u00e9"} {
		if job, err := f.Job(asked); err != nil || job.Name != want {
			t.Errorf("%+q: got %+v, %v", asked, job, err)
		}
	}
	const want = `schedules.toml has no job "cafe" (did you mean "café"?)`
	if _, err := f.Job("cafe"); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestValidName(t *testing.T) {
	for _, name := range []string{"a", "7", "db_dump-2", "備份", "हिन्दी", "отчёт", strings.Repeat("x", 200)} {
		if err := ValidName(name); err != nil {
			t.Errorf("%q: %v", name, err)
		}
	}
	for _, name := range []string{"", "a b", "a.b", "../a", "a*", "a\n", "\u0301a", "a\u202e", "\xff", strings.Repeat("x", 201)} {
		if ValidName(name) == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}

func TestMaySee(t *testing.T) {
	job := oneJob(t, "schedule = 'manual'\nsees = ['report-*', 'db?', 'backup']")
	for name, want := range map[string]bool{
		"a": true, "report-": true, "report-daily": true, "db1": true, "backup": true,
		"report": false, "my-report-1": false, "db12": false, "backups": false, "Backup": false, "": false,
	} {
		if got := job.MaySee(name); got != want {
			t.Errorf("%q: got %v", name, got)
		}
	}
	if alone := NewJob("a"); alone.MaySee("b") || !alone.MaySee("a") {
		t.Error("with no grant, a job sees itself and no other")
	}
}

func TestEqualComparesEveryField(t *testing.T) {
	base, other := NewJob("a"), mustParse(t, everyKey).Jobs[0]
	other.Enabled, other.After, other.Exact, other.Inline, other.Request = false, []string{"backup"}, true, &Inline{}, &Request{}
	for field := range reflect.TypeFor[Job]().Fields() {
		changed := *base
		reflect.ValueOf(&changed).Elem().FieldByIndex(field.Index).Set(reflect.ValueOf(*other).FieldByIndex(field.Index))
		if base.Equal(&changed) {
			t.Errorf("a change of %s went unnoticed: set it in everyKey", field.Name)
		}
	}
}

func TestLoad(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if _, err := Load("s.toml"); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "wasched init") {
		t.Errorf("missing file: %v", err)
	}
	if _, err := Load(dir); err == nil {
		t.Error("a folder was loaded")
	}

	if err := os.WriteFile("s.toml", []byte(everyKey), 0o600); err != nil {
		t.Fatal(err)
	}
	f, err := Load("s.toml")
	if err != nil {
		t.Fatal(err)
	}
	if f.Path != "s.toml" || f.Dir != filepath.Clean(dir) {
		t.Errorf("path %q in %q", f.Path, f.Dir)
	}

	if err := os.Truncate("s.toml", maxFileSize+1); err != nil {
		t.Fatal(err)
	}
	if _, err := Read("s.toml"); err == nil || !strings.Contains(err.Error(), "limit of 32MiB") {
		t.Errorf("large file: %v", err)
	}
}

func TestTheManualListsEveryKey(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range append(keyNames(fileKeys), keyNames(jobKeys)...) {
		if !strings.Contains(string(manual), "\n| `"+name+"` |") {
			t.Errorf("docs/configuration.md has no row for %s", name)
		}
	}
}

func BenchmarkParse100kJobs(b *testing.B) {
	var text strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&text, "[jobs.job-%d]\nschedule = \"%d * * * *\"\nplugin = \"hello\"\ntimeout = \"30s\"\n", i, i%60)
	}
	data := []byte(text.String())
	b.Run("toml", func(b *testing.B) {
		for b.Loop() {
			if err := toml.Unmarshal(data, new(table)); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("config", func(b *testing.B) {
		for b.Loop() {
			if _, err := Parse("schedules.toml", data, nil); err != nil {
				b.Fatal(err)
			}
		}
	})
}
