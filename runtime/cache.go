package runtime

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	goruntime "runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/wasched/wasched/runtime/internal/rewrite"
)

const (
	stagingPrefix = "compiling-"
	sealName      = "seal"
)

// A cache keeps compiled code on disk, in a folder for each plugin, and likewise what
// [Runtime.Remember] is given. An entry is written under
// another name, sealed and renamed, so processes share the cache with no lock. No fault of
// the cache is an error: it only costs a compile.
type cache struct {
	dir string // "" for none

	mu       sync.Mutex
	pruned   time.Time
	unpruned bool // it may have grown since then
}

// compilerID changes with anything that changes the code made from the same bytes.
var compilerID = sync.OnceValue(func() string {
	id := fmt.Sprint(rewrite.Version, goruntime.GOOS, goruntime.GOARCH)
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == "github.com/tetratelabs/wazero" {
				id += module.Version
			}
		}
	}
	return hashOf([]byte(id))[:8]
})

func (c *cache) entry(hash string) string { return filepath.Join(c.dir, hash+"-"+compilerID()) }

// usable makes the folder if it is missing, and reports whether only this user can reach it.
// Whoever can write there chooses the native code that this process runs. An interpreter has
// none to keep, and an empty entry would pass for a compiled plugin.
func (c *cache) usable() bool {
	return c.dir != "" && nativeCode() == nil && os.MkdirAll(c.dir, 0o700) == nil && makePrivate(c.dir)
}

// has reports whether the plugin's entry is there and whole. wazero checks only part of its
// file, and trusts the lengths and jump offsets in the rest.
func (c *cache) has(hash string) bool {
	if !c.usable() {
		return false
	}
	entry := c.entry(hash)
	if info, err := os.Lstat(entry); err != nil || !isOurs(info) {
		return false
	}
	want, err := os.ReadFile(filepath.Join(entry, sealName))
	if err != nil {
		return false
	}
	got, err := sealOf(entry)
	return err == nil && bytes.Equal(got, want)
}

// compile returns an engine for a rewritten module: from its entry if has found one, else
// by way of a new entry, else with no cache.
func (c *cache) compile(ctx context.Context, hash string, wasm []byte, cached bool) (*engine, error) {
	entry := c.entry(hash)
	if cached {
		touch(entry)
		if e, err := newEngine(ctx, wasm, entry); err == nil || ctx.Err() != nil {
			return e, err
		}
	}
	if c.usable() {
		if staging, err := os.MkdirTemp(c.dir, stagingPrefix); err == nil {
			defer os.RemoveAll(staging)
			e, err := newEngine(ctx, wasm, staging)
			if err == nil && (cached || !c.has(hash)) { // another process may have been quicker
				publish(staging, entry)
			}
			if err == nil || ctx.Err() != nil {
				return e, err
			}
		}
	}
	// If it is the module that is at fault, and not the disk, this says so.
	return newEngine(ctx, wasm, "")
}

// Remember returns what work returns, from the cache if that has it. The key must change with
// all that the result depends on. Errors are not kept.
func (r *Runtime) Remember(key string, work func() ([]byte, error)) ([]byte, error) {
	const file = "content"
	c, hash := r.cache, hashOf([]byte(key))
	if c.has(hash) {
		if content, err := os.ReadFile(filepath.Join(c.entry(hash), file)); err == nil {
			touch(c.entry(hash))
			return content, nil
		}
	}
	content, err := work()
	if err == nil && c.usable() {
		defer c.pruneSoon()
		if staging, err := os.MkdirTemp(c.dir, stagingPrefix); err == nil {
			defer os.RemoveAll(staging)
			if os.WriteFile(filepath.Join(staging, file), content, 0o600) == nil {
				publish(staging, c.entry(hash))
			}
		}
	}
	return content, err
}

// touch notes the use of an entry, by which it is pruned.
func touch(entry string) {
	now := time.Now()
	_ = os.Chtimes(entry, now, now)
}

func publish(staging, entry string) {
	seal, err := sealOf(staging)
	if err == nil && os.WriteFile(filepath.Join(staging, sealName), seal, 0o600) == nil {
		_ = os.RemoveAll(entry)
		_ = os.Rename(staging, entry)
	}
}

// sealOf sums up the names, sizes and contents of an entry's files. It detects damage, not forgery.
func sealOf(entry string) ([]byte, error) {
	files, seal := os.DirFS(entry), sha256.New()
	err := fs.WalkDir(files, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || name == sealName {
			return err
		}
		if !d.Type().IsRegular() {
			return fs.ErrInvalid
		}
		file, err := files.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
		size, err := io.Copy(sum, file)
		fmt.Fprintln(seal, name, size, sum.Sum32())
		return err
	})
	return seal.Sum(nil), err
}
