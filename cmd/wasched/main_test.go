package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/wasched/wasched/internal/script/engines"
)

// patience is how long a script waits for something that must happen.
const patience = 60 * time.Second

func TestMain(m *testing.M) {
	// testscript knows a command by argv[0], which for these children is /proc/self/exe.
	if len(os.Args) > 1 && (os.Args[1] == "precompile" || os.Args[1] == "bundle") {
		main()
		return
	}
	testscript.Main(m, map[string]func(){"wasched": main})
}

// TestScripts runs the real program through each file of testdata/scripts. A script may not
// depend on how many runs fit in a span of time. Besides testscript's own commands it has:
//
//	exits CODE PROGRAM ARGS...  exec, for a program that must end with that status
//	plugin FIXTURE [PATH]       copy a fixture, by default to plugins/FIXTURE.wasm
//	await FILE REGEX [COUNT]    wait until FILE has at least COUNT matches
//	append FILE LINE...         add lines to a file, in place
//	save FROM TO                replace TO with a copy of FROM, by a rename
//	build DIR PATH              compile a Go guest of the checkout, which is $REPO
//	start, signal, stopped      run a program in the background: see process_test.go
//
// The condition [race] holds under the race detector, and [engines] if scripts can run.
func TestScripts(t *testing.T) {
	repo, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	cache := t.TempDir()
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/scripts",
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("REPO", repo)
			env.Setenv("XDG_CACHE_HOME", cache)
			env.Setenv("TZ", "UTC")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values[backgroundKey{}] = &background{env: env.Vars, processes: map[string]*process{}}
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name == "engines" {
				_, err := engines.Read(engines.JavaScript)
				return err == nil || os.Getenv("WASCHED_TEST_ALL") == "1", nil
			} else if name != "race" {
				return false, errors.New("unknown condition")
			}
			info, ok := debug.ReadBuildInfo()
			return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}), nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":   scriptCommand(2, scriptExits),
			"plugin":  scriptCommand(1, scriptPlugin),
			"await":   scriptCommand(2, scriptAwait),
			"append":  scriptCommand(2, scriptAppend),
			"save":    scriptCommand(2, scriptSave),
			"build":   scriptCommand(2, scriptBuild),
			"start":   scriptCommand(2, scriptStart),
			"signal":  scriptCommand(2, scriptSignal),
			"stopped": scriptCommand(1, scriptStopped),
		},
	})
}

func scriptCommand(least int, run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < least {
			ts.Fatalf("this command takes no ! and at least %d arguments", least)
		}
		run(ts, args)
	}
}

// numberArg returns the number at args[i], or fallback if there are fewer arguments.
func numberArg(ts *testscript.TestScript, args []string, i, fallback int) int {
	if i >= len(args) {
		return fallback
	}
	n, err := strconv.Atoi(args[i])
	ts.Check(err)
	return n
}

func wantExit(ts *testscript.TestScript, err error, want int) {
	got := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}

func scriptExits(ts *testscript.TestScript, args []string) {
	wantExit(ts, ts.Exec(args[1], args[2:]...), numberArg(ts, args, 0, 0))
}

// scriptPlugin looks among this package's fixtures, and then among the sandbox's hostile guests.
func scriptPlugin(ts *testscript.TestScript, args []string) {
	name := args[0] + ".wasm"
	wasm, err := os.ReadFile(filepath.Join("testdata/plugins", name))
	if err != nil {
		wasm, err = os.ReadFile(filepath.Join("../../runtime/testdata/guests", name))
	}
	ts.Check(err)
	path := filepath.Join("plugins", name)
	if len(args) > 1 {
		path = args[1]
	}
	replaceFile(ts, path, wasm)
}

func scriptSave(ts *testscript.TestScript, args []string) {
	replaceFile(ts, args[1], []byte(ts.ReadFile(args[0])))
}

// replaceFile lets no daemon see half a file, however slow the machine.
func replaceFile(ts *testscript.TestScript, path string, content []byte) {
	path = ts.MkAbs(path)
	ts.Check(os.MkdirAll(filepath.Dir(path), 0o777))
	ts.Check(os.WriteFile(path+".new", content, 0o666))
	ts.Check(os.Rename(path+".new", path))
}

func scriptAppend(ts *testscript.TestScript, args []string) {
	var text string
	for _, line := range args[1:] {
		text += line + "\n"
	}
	f, err := os.OpenFile(ts.MkAbs(args[0]), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	ts.Check(err)
	_, err = f.WriteString(text)
	ts.Check(errors.Join(err, f.Close()))
}

func scriptAwait(ts *testscript.TestScript, args []string) {
	pattern, err := regexp.Compile("(?m)" + args[1])
	ts.Check(err)
	count := numberArg(ts, args, 2, 1)
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		late := time.Now().After(deadline)
		text, err := os.ReadFile(ts.MkAbs(args[0]))
		if len(pattern.FindAllIndex(text, count)) == count {
			return
		}
		if late {
			ts.Check(err)
			ts.Logf("%s", text[max(len(text)-8000, 0):])
			ts.Fatalf("%s still has fewer than %d of %#q", args[0], count, args[1])
		}
	}
}

// scriptBuild uses the test's own environment, which has Go's caches.
func scriptBuild(ts *testscript.TestScript, args []string) {
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", ts.MkAbs(args[1]), "./"+args[0])
	cmd.Dir, cmd.Env = ts.Getenv("REPO"), append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	if out, err := cmd.CombinedOutput(); err != nil {
		ts.Fatalf("%v\n%s", err, out)
	}
}
