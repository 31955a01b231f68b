package runtime

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	maxCacheSize = 1 << 30
	maxUnused    = 30 * 24 * time.Hour
	maxStaging   = time.Hour // longer than any compile: its process died
	pruneEvery   = time.Minute
)

// cacheName matches what the cache makes. Nothing else in its folder is ever deleted.
var cacheName = regexp.MustCompile(`^(?:[0-9a-f]{64}-[0-9a-f]{8}|` + stagingPrefix + `\d+)$`)

// pruneSoon prunes now unless that was done lately, so that loading many plugins does not
// walk the cache for each.
func (c *cache) pruneSoon() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unpruned = time.Since(c.pruned) < pruneEvery; !c.unpruned {
		c.pruned = time.Now()
		c.prune(maxCacheSize)
	}
}

// close does the pruning that was put off.
func (c *cache) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unpruned {
		c.unpruned = false
		c.prune(maxCacheSize)
	}
}

// prune deletes what is old, and the least recently used entries beyond room bytes.
func (c *cache) prune(room int64) {
	if !c.usable() {
		return
	}
	listing, _ := os.ReadDir(c.dir)
	var entries []fs.FileInfo
	for _, item := range listing {
		if info, err := item.Info(); err == nil && cacheName.MatchString(item.Name()) {
			entries = append(entries, info)
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for i, entry := range entries {
		path, age := filepath.Join(c.dir, entry.Name()), time.Since(entry.ModTime())
		expired := age > maxStaging
		if !strings.HasPrefix(entry.Name(), stagingPrefix) {
			room -= sizeOf(path)
			expired = age > maxUnused || room < 0 && i > 0
		}
		if expired {
			_ = os.RemoveAll(path)
		}
	}
}

func sizeOf(dir string) (size int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return nil
	})
	return size
}
