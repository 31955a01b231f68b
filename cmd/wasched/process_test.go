package main

import (
	"bufio"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

type backgroundKey struct{}

// background holds the processes of one script, each by the name of its log.
type background struct {
	env       []string
	processes map[string]*process
}

type process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error // set before done is closed
}

// scriptStart is: start [-stall|-hangup] LOG [NAME=value...] PROGRAM ARGS...
//
// Both streams go to the file LOG. With an option they go to a pipe, whose reader copies one
// line to LOG and then stalls, or closes it. The script's `env` commands do not apply. A
// process that outlives its script is killed.
func scriptStart(ts *testscript.TestScript, args []string) {
	b, reader := ts.Value(backgroundKey{}).(*background), ""
	if args[0] == "-stall" || args[0] == "-hangup" {
		reader, args = args[0], args[1:]
	}
	name, args, env := args[0], args[1:], slices.Clone(b.env)
	for strings.Contains(args[0], "=") {
		env, args = append(env, args[0]), args[1:]
	}
	if b.processes[name] != nil {
		ts.Fatalf("%s is still running", name)
	}
	out, err := os.Create(ts.MkAbs(name))
	ts.Check(err)
	if reader != "" {
		out = firstLineOnly(ts, out, reader == "-hangup")
	}
	defer out.Close()

	p := &process{cmd: exec.Command(args[0], args[1:]...), done: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = ts.MkAbs("."), env, out, out
	ts.Check(p.cmd.Start())
	b.processes[name] = p
	go func() {
		p.err = p.cmd.Wait()
		close(p.done)
	}()
	ts.Defer(func() {
		_ = p.cmd.Process.Kill() // it has usually ended
		<-p.done
	})
}

// firstLineOnly returns a pipe whose first line goes to log, which it closes.
func firstLineOnly(ts *testscript.TestScript, log *os.File, hangUp bool) *os.File {
	r, w, err := os.Pipe()
	ts.Check(err)
	ts.Defer(func() { r.Close() })
	go func() {
		defer log.Close()
		line, _ := bufio.NewReader(r).ReadString('\n')
		if hangUp {
			r.Close()
		}
		_, _ = log.WriteString(line) // the script misses it, if this fails
	}()
	return w
}

func findProcess(ts *testscript.TestScript, name string) *process {
	p := ts.Value(backgroundKey{}).(*background).processes[name]
	if p == nil {
		ts.Fatalf("nothing was started as %s", name)
	}
	return p
}

// scriptSignal is: signal LOG HUP|INT|TERM|KILL
func scriptSignal(ts *testscript.TestScript, args []string) {
	signals := map[string]os.Signal{"HUP": syscall.SIGHUP, "INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "KILL": syscall.SIGKILL}
	ts.Check(findProcess(ts, args[0]).cmd.Process.Signal(signals[args[1]]))
}

// scriptStopped is: stopped LOG [CODE]
//
// It waits for the process to end with CODE: 0 by default, and -1 for one that was killed.
func scriptStopped(ts *testscript.TestScript, args []string) {
	p := findProcess(ts, args[0])
	select {
	case <-p.done:
	case <-time.After(patience):
		ts.Fatalf("%s has not stopped:\n%.8000s", args[0], ts.ReadFile(args[0]))
	}
	delete(ts.Value(backgroundKey{}).(*background).processes, args[0])
	if p.err != nil {
		ts.Logf("%.8000s", ts.ReadFile(args[0]))
	}
	wantExit(ts, p.err, numberArg(ts, args, 1, 0))
}
