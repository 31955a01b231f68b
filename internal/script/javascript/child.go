package javascript

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime/debug"
	"time"

	"github.com/wasched/wasched/internal/script/javascript/bundle"
	"github.com/wasched/wasched/internal/script/source"
	"github.com/wasched/wasched/internal/spell"
)

// This file bundles in a child process. esbuild cannot be interrupted, and recurses as deep as
// a file is nested, which would end the daemon.

const (
	bundleTime  = time.Minute
	bundleStack = 128 << 20
)

// Bundle is the child's half. It reads a packed script, and writes its bundle.
func Bundle(stdin io.Reader, stdout io.Writer) error {
	debug.SetMaxStack(bundleStack)
	time.AfterFunc(2*bundleTime, func() { panic("the parent has gone") })
	packed, err := io.ReadAll(stdin)
	if err != nil {
		return err
	}
	s, err := source.Unpack(packed)
	if err != nil {
		return err
	}
	return gob.NewEncoder(stdout).Encode(bundle.Make(s))
}

func (e *Engine) bundle(ctx context.Context, s *source.Source, packed []byte) (b bundle.Bundle, err error) {
	if e.bundler == nil {
		return bundle.Make(s), nil
	}
	capped, cancel := context.WithTimeout(ctx, bundleTime)
	defer cancel()
	var answer bytes.Buffer
	child := exec.CommandContext(capped, e.bundler[0], e.bundler[1:]...)
	child.Stdin, child.Stdout = bytes.NewReader(packed), &answer
	switch err := child.Run(); {
	case err == nil:
		return b, gob.NewDecoder(&answer).Decode(&b)
	case ctx.Err() != nil:
		return b, ctx.Err()
	case capped.Err() != nil:
		return b, fmt.Errorf("bundling the script took more than %s", spell.FormatDuration(bundleTime))
	case child.ProcessState == nil:
		return b, fmt.Errorf("cannot start the bundler: %w", err)
	}
	return b, errors.New("the bundler crashed: the script is nested too deeply, or needs more memory than there is")
}
