package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A guest is the name of a C file or of a Go package in the folder guests.
type guest string

// wasm builds g for WASI.
func (l *lab) wasm(ctx context.Context, g guest) ([]byte, error) {
	path, err := l.build(ctx, g, true)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// build compiles g, once, for WASI or for this machine, and returns the program's path.
func (l *lab) build(ctx context.Context, g guest, wasi bool) (string, error) {
	source, program := "./guests/"+string(g), filepath.Join(l.dir, string(g))
	var flags, env []string
	if wasi {
		program += ".wasm"
		flags, env = []string{"--target=wasm32-wasi", "--sysroot=" + sysroot()}, []string{"GOOS=wasip1", "GOARCH=wasm"}
	}
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", program, source)
	if strings.HasSuffix(source, ".c") {
		cmd = exec.CommandContext(ctx, "clang", append(flags, "-O2", "-s", "-o", program, source)...)
	}
	cmd.Env = append(os.Environ(), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return program, nil
}

// sysroot is where wasi-libc is: $WASI_SYSROOT, or else where Debian puts it.
func sysroot() string { return cmp.Or(os.Getenv("WASI_SYSROOT"), "/usr") }
