package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/wasched/wasched/runtime"
)

// fileSteps are those of guests/files.c, in its order.
var fileSteps = []struct {
	work string
	goal goal
}{
	{"create and write", noGoal},
	{"`stat`", atMost(2)},
	{"`stat`, each in another folder than the last", noGoal},
	{"open and read", noGoal},
	{"list", atMost(2)},
	{"`unlink`", atMost(2)},
}

// files measures one C program on many small files, in a granted folder and natively, in turns.
func files(ctx context.Context, l *lab) ([]row, error) {
	const rounds = 9
	wasm, err := l.wasm(ctx, "files.c")
	if err != nil {
		return nil, err
	}
	native, err := l.build(ctx, "files.c", false)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(l.dir, "")
	if err != nil {
		return nil, err
	}
	sandbox := runtime.New(runtime.Options{Reserve: dir})
	defer sandbox.Close()
	plugin, err := sandbox.Load(ctx, wasm)
	if err != nil {
		return nil, err
	}
	var ours, theirs bytes.Buffer
	for range rounds {
		spec := runtime.Spec{Mounts: []runtime.Mount{{Host: dir, Guest: "/", Writable: true}}, Stdout: &ours, Stderr: os.Stderr}
		if err := plugin.Run(ctx, spec).Err; err != nil {
			return nil, err
		}
		cmd := exec.CommandContext(ctx, native)
		cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &theirs, os.Stderr
		if err := cmd.Run(); err != nil {
			return nil, err
		}
	}
	var times [2][][]time.Duration // by contender and step
	for i, printed := range []*bytes.Buffer{&ours, &theirs} {
		times[i] = make([][]time.Duration, len(fileSteps))
		for n := range rounds * len(fileSteps) {
			var took time.Duration
			if _, err := fmt.Fscanln(printed, &took); err != nil {
				return nil, err
			}
			step := n % len(fileSteps)
			times[i][step] = append(times[i][step], took)
		}
	}
	var rows []row
	for step, s := range fileSteps {
		rows = append(rows, compare("a file four folders down: "+s.work, median(times[0][step]), median(times[1][step]), yardstick("the same C, native", s.goal)))
	}
	return rows, nil
}
