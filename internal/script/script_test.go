package script_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/internal/script/source"
	"github.com/wasched/wasched/runtime"
)

func zone(t *testing.T, name string) *time.Location {
	found, err := time.LoadLocation(name)
	must(t, err)
	return found
}

// Each .out is what Python 3.11 or Node.js 20 printed for its script, given the same as here.
func TestScriptsPrintWhatTheyDoNatively(t *testing.T) {
	outs, _ := filepath.Glob("testdata/same/*.out")
	if len(outs) == 0 {
		t.Fatal("there are no scripts")
	}
	for _, out := range outs {
		name := strings.TrimSuffix(filepath.Base(out), ".out")
		t.Run(name, func(t *testing.T) {
			want, err := os.ReadFile(out)
			must(t, err)
			r := trial{Spec: runtime.Spec{
				Args: []string{"--days", "3", "a b"}, Env: []string{"GREETING=hello"}, Stdin: strings.NewReader("input"), Zone: zone(t, "America/New_York"),
			}}
			r.want(t, fixture(t, "same/"+name), string(want))
		})
	}
}

type oneJob struct{}

func (oneJob) Visible() []string { return []string{"job"} }

func (oneJob) Info(name string) (hostapi.JobInfo, error) {
	if name != "job" {
		return hostapi.JobInfo{}, hostapi.ErrDenied
	}
	return hostapi.JobInfo{Name: name, Schedule: "@daily", Next: time.Unix(1900000000, 0), LastStatus: "ok"}, nil
}

func TestTheWaschedModule(t *testing.T) {
	const want = `job 7 2 2027-06-01T00:00:00
{"seen":[1]} ["cursor","list","old","raw"]
not JSON
too large
2027-06-01T00:01:30 2027-06-02T00:00:00 never
bad schedule
@daily 2030-03-17T17:46:40 ok ["job"]
not seen
`
	for _, name := range []string{"module.py", "module.ts"} {
		due, tokyo := time.Date(2027, 6, 1, 0, 0, 0, 0, time.UTC), zone(t, "Asia/Tokyo")
		r := trial{host: hostapi.Host{Job: "job", Zone: tokyo, Jobs: oneJob{}, Now: func() time.Time { return due }}}
		r.Env = []string{"WASCHED_JOB=job", "WASCHED_RUN=7", "WASCHED_ATTEMPT=2", "WASCHED_TIMEZONE=Asia/Tokyo", "WASCHED_DUE=2027-06-01T09:00:00+09:00"}
		r.host.State = hostapi.NewState(func(context.Context) (map[string][]byte, error) {
			return map[string][]byte{"cursor": []byte(`{"seen": [1]}`), "old": []byte("1"), "raw": []byte("\xff")}, nil
		})
		r.want(t, fixture(t, name), want)
		changes := r.host.State.Changes()
		if old, deleted := changes["old"]; len(changes) != 3 || !deleted || old != nil || string(changes["cursor"]) != `{"seen":[1,2]}` || string(changes["list"]) != `["a"]` {
			t.Errorf("%s: the changes are %q", name, changes)
		}
		if !r.host.Wake.Equal(due.Add(90*time.Second)) || r.log.String() != "WARN 21°\n" {
			t.Errorf("%s: it wakes at %v, and logged %q", name, r.host.Wake, &r.log)
		}
	}
}

// Two runs of one image, with other worlds, must each see only their own.
func TestARunCannotTellThatItCameFromAnImage(t *testing.T) {
	for _, s := range []*source.Source{
		folder("main.py", `import logging, os, random, sys, tempfile, time, uuid, json, lib
print(lib.NOW, time.tzname[0], sys.argv[1:], os.environ["V"], "ONLY" in os.environ, os.listdir("/a"), hasattr(json, "mark"), os.listdir("/tmp"))
print(time.monotonic() < 1000, logging.makeLogRecord({}).relativeCreated)
json.mark = open("/tmp/left", "w")
print(random.random(), uuid.uuid4(), tempfile.mktemp(), file=sys.stderr)`,
			"lib.py", "import datetime\nNOW = datetime.datetime.now().isoformat()"),
		folder("main.js", `import fs from "node:fs"; import { now } from "./lib.js";
const list = (items) => "[" + items.map((item) => "'" + item + "'") + "]", yes = (holds) => holds ? "True" : "False";
console.log(now, { 0: "UTC", "-540": "JST" }[new Date().getTimezoneOffset()], list(process.argv.slice(2)), process.env.V, yes("ONLY" in process.env),
  list(fs.readdirSync("/a")), yes(JSON.mark), list(fs.readdirSync("/tmp")));
console.log(yes(performance.now() < 1e6), "0.0");
JSON.mark = fs.openSync("/tmp/left", "w");
console.error(Math.random(), crypto.randomUUID());`,
			"lib.js", `const d = new Date(); export const now = new Date(d - d.getTimezoneOffset() * 6e4).toISOString().slice(0, 19);`),
	} {
		loaded, grants := load(t, s), map[string]runtime.Mount{}
		for _, name := range []string{"a", "b"} {
			grants[name] = runtime.Mount{Host: t.TempDir(), Guest: "/" + name}
			must(t, os.WriteFile(filepath.Join(grants[name].Host, "in-"+name), nil, 0o666))
		}
		at := func(year int) func() time.Time {
			return func() time.Time { return time.Date(year, 1, 2, 3, 4, 5, 0, time.UTC) }
		}
		first := trial{Spec: runtime.Spec{Args: []string{"x"}, Env: []string{"V=1", "ONLY=1"}, Now: at(2001), Mounts: []runtime.Mount{grants["a"], grants["b"]}}}
		second := trial{Spec: runtime.Spec{Env: []string{"V=2"}, Now: at(2040), Zone: zone(t, "Asia/Tokyo"), Mounts: []runtime.Mount{grants["b"], grants["a"]}}}
		got := first.printed(t, loaded) + second.printed(t, loaded)
		if want := "2001-01-02T03:04:05 UTC ['x'] 1 True ['in-a'] False []\nTrue 0.0\n2040-01-02T12:04:05 JST [] 2 False ['in-a'] False []\nTrue 0.0\n"; got != want {
			t.Errorf("%s printed\n%s\nwant\n%s", s.Main, got, want)
		}
		for i, drawn := range strings.Fields(first.log.String()) {
			if drawn == strings.Fields(second.log.String())[i] {
				t.Errorf("%s drew %s twice", s.Main, drawn)
			}
		}
	}
}

func TestHowARunEnds(t *testing.T) {
	py := func(pairs ...string) *source.Source { return folder(append([]string{"main.py"}, pairs...)...) }
	js := func(pairs ...string) *source.Source { return folder(append([]string{"main.ts"}, pairs...)...) }
	for _, c := range []struct {
		script      *source.Source
		status      runtime.Status
		code        int
		reason, log string
	}{
		{py(""), runtime.OK, 0, "", ""},
		{py("import sys; sys.exit(3)"), runtime.Failed, 3, "exit code 3", ""},
		{py("exit('no luck')"), runtime.Failed, 1, "no luck", "no luck\n"},
		{py("import lib\n\nlib.fail()", "lib.py", "def fail():\n    raise KeyError('é\\n')"), runtime.Failed, 1, `KeyError: 'é\n'`,
			"Traceback (most recent call last):\n  File \"/plugin/main.py\", line 3, in <module>\n    lib.fail()\n  File \"/plugin/lib.py\", line 2, in fail\n"},
		{py("import atexit, sys; atexit.register(print, 'bye', file=sys.stderr); 1/0"), runtime.Failed, 1, "ZeroDivisionError: division by zero", "bye\n"},
		{py("import wasched; wasched.state['a'] = []; wasched.state['a'].append({1})"), runtime.Failed, 1, "not JSON serializable", ""},
		{py("import wasched; wasched.state['a'] = [{'b': {42: 1}}]"), runtime.Failed, 1, "write str(42)", ""},
		{py("import sys, io; sys.stdout = io.TextIOWrapper(sys.stdout.detach())"), runtime.OK, 0, "", ""},
		{py("import os, time; os.environ['TZ'] = 'JST-9'; time.localtime()"), runtime.Failed, 1, "not a time zone's name", ""},
		{py("open('state.json', 'w')"), runtime.Failed, 1, `grant with ":rw"`, ""},
		{py("import asyncio; asyncio.run(asyncio.create_subprocess_exec('ls'))"), runtime.Failed, 1, "wasched runs no subprocesses", ""},
		{py("from multiprocessing.managers import BaseManager\nclass Unused(BaseManager): pass"), runtime.OK, 0, "", ""},
		{py("def f(): f()\nf()"), runtime.Failed, 1, "RecursionError", ""},
		{py("import threading; threading.Thread().start()"), runtime.Failed, 1, "wasched runs no threads", ""},
		{py("import subprocess; subprocess.run(['ls'], capture_output=True)"), runtime.Failed, 1, "wasched runs no subprocesses", ""},
		{py("import os; os.system('ls')"), runtime.Failed, 1, "wasched runs no subprocesses", ""},
		{py("import multiprocessing; multiprocessing.Pool()"), runtime.Failed, 1, "wasched runs no subprocesses", ""},
		{py("import fast", "fast/__init__.py", "from . import _core", "fast/_core.cpython-311-x86_64-linux-gnu.so", ""), runtime.Failed, 1, "linux-gnu.so is a C extension", ""},
		{py("import fast", "fast.abi3.so", ""), runtime.Failed, 1, "fast.abi3.so is a C extension", ""},
		{py("import ctypes"), runtime.Failed, 1, "ctypes is a part of the standard library that", ""},
		{py("import requests"), runtime.Failed, 1, "pip install -t", ""},
		{py("import socket; socket.create_server(('', 80))"), runtime.Failed, 1, "cannot bind or listen", ""},
		{py("import lib", "lib.py", "import sys; print('before', file=sys.stderr)\nwhile True: pass"), runtime.Timeout, 0, "timed out after", ""},
		{py("import hashlib; hashlib.pbkdf2_hmac('sha1', b'', b'', 2**31)"), runtime.Timeout, 0, "timed out after", ""},
		{py("a = []\nwhile True: a.append(bytes(100_000))"), runtime.OutOfMemory, 1, "out of memory", "MemoryError"},

		{js(""), runtime.OK, 0, "", ""},
		{js("process.exitCode = 3; setTimeout(() => console.error('late'))"), runtime.Failed, 3, "exit code 3", "late\n"},
		{js("try { process.exit(0) } finally { throw 1 }"), runtime.OK, 0, "", ""},
		{js("import { fail } from './lib.js';\ntype T = 1;\nfail();", "lib.ts", "export function fail(): void {\n  throw new RangeError(__dirname);\n}"), runtime.Failed, 1,
			"RangeError: /plugin", "RangeError: /plugin\n    at fail (/plugin/lib.ts:2:13)\n    at /plugin/main.ts:3:1\n"},
		{js("class Late extends Error {}\nsetTimeout(() => { throw new Late('in a timer') })"), runtime.Failed, 1, "Late: in a timer", "/plugin/main.ts:2:"},
		{js("(async () => { await 1; throw 'text' })()"), runtime.Failed, 1, "uncaught: text", "text\n"},
		{js("const p = Promise.reject(1); await null; p.catch(() => {})"), runtime.OK, 0, "", ""},
		{js("process.on('unhandledRejection', (r) => console.error('heard', r)); Promise.reject(1)"), runtime.OK, 0, "", "heard 1\n"},
		{js("await new Promise(() => {})"), runtime.Failed, 13, "nothing will settle", ""},
		{js("const f = (): number => f() + 1; f()"), runtime.Failed, 1, "RangeError: Maximum call stack", ""},
		{js("const f = async (): Promise<void> => { await f() }; await f()"), runtime.Failed, 1, "RangeError: Maximum call stack", ""},
		{js("new Date().toLocaleString('en-US', { timeZone: 'Asia/Tokyo' })"), runtime.Failed, 1, "has no Intl", ""},
		{js("import fs from 'fs'; fs.statSync('/').birthtimeMs"), runtime.Failed, 1, "knows no birthtimeMs", ""},
		{js("import { createSign } from 'node:crypto'; createSign()"), runtime.Failed, 1, "node:crypto has no createSign", ""},
		{js("import './lib.cjs'", "lib.cjs", "if (!module.parent) throw 1"), runtime.OK, 0, "", ""},
		{js("import './lib'", "lib.js", "for (;;);"), runtime.Timeout, 0, "timed out after", ""},
		{js("setInterval(() => {}, 1)"), runtime.Timeout, 0, "timed out after", ""},
		{js("/(a+)+$/.test('a'.repeat(99) + 'b')"), runtime.Timeout, 0, "timed out after", ""},
		{js("for (const a = []; ; ) a.push(new Uint8Array(100_000))"), runtime.OutOfMemory, 1, "out of memory", ""},
		{js("for (let a = {}; ; ) a = { a }"), runtime.OutOfMemory, 1, "out of memory", ""},
	} {
		r := trial{Spec: runtime.Spec{Memory: 48 << 20}, host: hostapi.Host{State: hostapi.NewState(func(context.Context) (map[string][]byte, error) { return nil, nil })}}
		if c.status == runtime.Timeout {
			r.Timeout = 100 * time.Millisecond
		}
		got := r.run(t.Context(), load(t, c.script))
		reason := ""
		if got.Err != nil {
			reason = got.Err.Error()
		}
		if got.Status != c.status || got.ExitCode != c.code || !strings.Contains(reason, c.reason) || strings.Contains(reason, "\n") || !strings.Contains(r.log.String(), c.log) {
			t.Errorf("%s\nended as %+v, and logged\n%s", c.script.Files[c.script.Main], got, &r.log)
		}
	}
}

func TestMistakesAreFoundAtLoad(t *testing.T) {
	for _, c := range []struct {
		script *source.Source
		want   string
	}{
		{folder("a.py", "print(1)\nif True\n"), "a.py:2: SyntaxError: expected ':'"},
		{folder("main.py", "def f():\n    from lib import (\n  x,  # y\n deep)", "lib/__init__.py", "", "lib/deep.py", "from .. import z\nfrom . import last", "lib/last.py", "\n\n return"), "lib/last.py:3: IndentationError"},
		{folder("a.ts", "let a: number = 1;\nlet a;"), `a.ts:2: The symbol "a" has already been declared`},
		{folder("main.js", `require("./lib")`, "lib/index.js", "__dirname\n)"), `lib/index.js:2: Unexpected ")"`},
		{folder("a.js", "\n\n/(/.test('')"), "a.js:3: "},
		{folder("a.js", "\n\n/(?<a>.)\\k<b>/u.test('')"), "a.js:3: SyntaxError"},
		{folder("a.js", `import "node:child_process"`), "a.js:1: node:child_process is not available"},
		{folder("main.js", `import "p"`, "node_modules/p/index.js", "\nrequire('https')"), "node_modules/p/index.js:2: node:https is not available"},
		{folder("a.js", `import "zod"`), `a.js:1: cannot find "zod": a script brings its own modules`},
		{folder("main.js", `import { b } from "./lib.mjs"; b()`, "lib.mjs", "export const a = 1"), `main.js:1: No matching export in "lib.mjs" for import "b"`},
	} {
		_, err := tryLoad(t, c.script)
		if _, placed := errors.AsType[*source.Error](err); !placed || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestPythonFindsItsOwnFiles(t *testing.T) {
	new(trial).want(t, folder(
		"main.py", `import importlib, importlib.resources, pathlib, json, calendar, pkg.sub, space.part, pip
print(calendar.OWN, json.dumps(1), pkg.sub.__file__, space.part.__name__, importlib.import_module("un" + "seen").X)
print(importlib.resources.files(pkg).joinpath("data.txt").read_text(), sorted(p.name for p in pathlib.Path(__file__).parent.glob("p*")))`,
		"calendar.py", "OWN = 'mine'", "pkg/__init__.py", "", "pkg/sub.py", "", "pkg/data.txt", "data", "space/part.py", "", "unseen.py", "X = 1",
		"unused.py", "print 'is not imported'",
		"pip/__init__.py", "if False:\n    from . import old", "pip/old.py", "print 'for Python 2'", "pip-1.dist-info/RECORD", "pip/old.py,,\n",
	), "mine 1 /plugin/pkg/sub.py space.part 1\ndata ['pip', 'pip-1.dist-info', 'pkg']\n")
	new(trial).want(t, folder("colorsys.py", "import colorsys; print(colorsys.ONE_THIRD > 0)"), "True\n")
}

func TestPythonLosesNothingThatItLeftOpen(t *testing.T) {
	out := t.TempDir()
	r := trial{Spec: runtime.Spec{Mounts: []runtime.Mount{{Host: out, Guest: "/out", Writable: true}}}}
	r.want(t, folder("main.py", `import gzip, lib, os
plain = open("/out/plain", "w"); plain.write("a")
packed = gzip.open("/out/packed", "wt"); packed.write("b")
class Holder: file = gzip.open("/out/held", "wt")
Holder.file.write("c")
write = gzip.open("/out/bound", "wt").write; write("e")
print(os.access("/out", os.W_OK), os.access("/plugin/lib.py", os.W_OK), end="")`, "lib.py", `f = open("/out/lib", "w"); f.write("d")`), "True False")
	check := trial{Spec: runtime.Spec{Mounts: r.Mounts}}
	check.want(t, folder("a.py", `import gzip; print(*[open("/out/" + n).read() for n in ("plain", "lib")], *[gzip.open("/out/" + n, "rt").read() for n in ("packed", "held", "bound")])`), "a d b c e\n")
	for _, want := range []string{"[]", "[0]", "[0, 1]"} {
		r := trial{Spec: runtime.Spec{Mounts: r.Mounts}}
		r.want(t, folder("a.py", `import os, shelve
shelf = shelve.open("/out/shelf", writeback=True)
out = os.fdopen(1, "w"); out.write(str(shelf.setdefault("seen", [])))
shelf["seen"].append(len(shelf["seen"]))`), want)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	for name, text := range map[string]string{"a.py": "#!/usr/bin/env python3\nprint('''é\n''')\n", "a.js": "#!/usr/bin/env node\nconsole.log(`é\n`)\n"} {
		wide := "\xff\xfe"
		for _, r := range text {
			wide += string([]byte{byte(r), 0})
		}
		for _, saved := range []string{"\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), wide} {
			new(trial).want(t, folder(name, saved), "é\n\n")
		}
	}
}
