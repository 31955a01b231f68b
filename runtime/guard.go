package runtime

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"time"

	"github.com/wasched/wasched/runtime/internal/rewrite"
)

// moduleCopies is how often a child holds its module before the compiler has started.
const moduleCopies = 4

// ChildGuard returns an [Options.Guard] that runs the command argv with the module on its
// standard input, and kills it if it takes too long. The command calls [Precompile] with the
// same cache folder, and on an error prints it to standard error and exits with status 1.
func ChildGuard(argv ...string) func(ctx context.Context, wasm []byte) error {
	return func(ctx context.Context, wasm []byte) error {
		if limit := compileMemoryCap(len(wasm)); moduleCopies*int64(len(wasm)) > limit {
			return errCompileMemory(limit) // the child would pass its cap before it could watch it
		}
		return runChild(ctx, argv, wasm, compileTimeCap(len(wasm)))
	}
}

func runChild(ctx context.Context, argv []string, wasm []byte, limit time.Duration) error {
	if len(argv) == 0 {
		return errors.New("cannot start the compiler: the guard has no command")
	}
	capped, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var said head
	child := exec.CommandContext(capped, argv[0], argv[1:]...)
	child.Stdin, child.Stderr = bytes.NewReader(wasm), &said
	child.SysProcAttr = ownProcessGroup()
	child.WaitDelay = 10 * time.Second // its own children may hold the pipes open
	err := child.Run()

	firstLine, _, _ := strings.Cut(strings.TrimSpace(string(said)), "\n")
	reason := oneLine(strings.TrimPrefix(strings.TrimSpace(firstLine), "wasched: "))
	switch state := child.ProcessState; {
	case state != nil && state.Success():
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case capped.Err() != nil:
		return errCompileTime(limit)
	case state == nil:
		return fmt.Errorf("cannot start the compiler: %w", err)
	case state.ExitCode() == 1 && reason != "":
		return errors.New(reason)
	case reason == "":
		reason = state.String()
	}
	return fmt.Errorf("the compiler crashed (%s): the plugin is damaged, or needs more memory than there is", reason)
}

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(b []byte) (int, error) {
	*h = append(*h, b[:min(len(b), 2*maxReason-len(*h))]...)
	return len(b), nil
}

// Precompile is the child's half of [ChildGuard]. It reads a module, and validates and
// compiles it into the cache at cacheDir ("" to check it only), within a cap on time and
// memory. It sets the process's memory limit and may leave a compile running, so the
// process must exit once it returns.
func Precompile(ctx context.Context, stdin io.Reader, cacheDir string) error {
	wasm, err := io.ReadAll(io.LimitReader(stdin, MaxPluginSize+1))
	if err != nil {
		return fmt.Errorf("read the plugin: %w", err)
	}
	if len(wasm) > MaxPluginSize {
		return errTooLarge
	}
	return precompile(ctx, wasm, &cache{dir: cacheDir}, compileMemoryCap(len(wasm)))
}

// precompile watches the address space that Go has taken, touched or not, so it sees one huge
// allocation before its pages are used. Unlike a resource limit, that works on every system.
func precompile(ctx context.Context, wasm []byte, c *cache, memoryCap int64) error {
	timeCap := compileTimeCap(len(wasm)) // also here, as the parent may die
	ctx, cancel := context.WithTimeoutCause(ctx, timeCap, errCompileTime(timeCap))
	defer cancel()
	debug.SetMemoryLimit(memoryCap * 3 / 4) // garbage must not count against the cap

	hash := hashOf(wasm)
	done := make(chan error, 1)
	go func() { done <- compileInto(ctx, c, hash, wasm) }()
	watch := time.NewTicker(5 * time.Millisecond)
	defer watch.Stop()
	taken := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	var err error
	for finished := false; !finished && ctx.Err() == nil; {
		select {
		case err = <-done:
			finished = true
		case <-watch.C:
		}
		if metrics.Read(taken); taken[0].Value.Uint64() > uint64(memoryCap) {
			cancel()
			if c.usable() {
				_ = os.RemoveAll(c.entry(hash)) // an entry would spare these bytes the guard
			}
			return errCompileMemory(memoryCap)
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func compileInto(ctx context.Context, c *cache, hash string, wasm []byte) error {
	module, err := rewrite.Rewrite(wasm)
	if err != nil {
		return err
	}
	e, err := c.compile(ctx, hash, module.Wasm, c.has(hash))
	if err != nil {
		return err
	}
	return e.close()
}
