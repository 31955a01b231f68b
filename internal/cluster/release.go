package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/singleflight"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/postgres"
	"github.com/wasched/wasched/runtime"
	"github.com/wasched/wasched/scheduler/calendar"
)

var (
	errNoRelease  = errors.New(`the cluster has no schedules yet: start a node with "wasched run --database"`)
	errUnreadable = errors.New("this node cannot read the cluster's schedules")
)

// release is one version of the file and its plugins.
type release struct {
	id      int64
	source  []byte
	zone    string
	plugins map[string]pluginRef // by file name
	file    *config.File         // with this node's paths
}

type pluginRef struct {
	Hash  string `json:"hash,omitempty"`
	Fault string `json:"fault,omitempty"` // why there is none
}

// unusable marks an error that asking the database again will not mend.
type unusable struct{ error }

func (r *release) parse(path string) error {
	zone, err := calendar.LoadZone(r.zone)
	if err == nil {
		r.file, err = config.ParseIn(path, r.source, zone)
	}
	return err
}

// fetchRelease returns the release with that id, or for 0 the latest. Its relative
// paths start beside path. With errUnreadable comes a release that has no file.
func fetchRelease(ctx context.Context, db *postgres.DB, id int64, path string) (*release, error) {
	r := &release{}
	err := db.Pool.QueryRow(ctx, `SELECT id, source, zone, plugins FROM releases WHERE id = $1 OR $1 = 0 ORDER BY id DESC LIMIT 1`, id).
		Scan(&r.id, &r.source, &r.zone, &r.plugins)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, unusable{errNoRelease}
	}
	if err != nil {
		return nil, err
	}
	if err := r.parse(path); err != nil {
		r.file = nil
		return r, unusable{fmt.Errorf("%w; is its wasched older than the leader's?\n%s", errUnreadable, config.Discreet(err))}
	}
	return r, nil
}

func (u unusable) Unwrap() error { return u.error }

// library keeps the releases and plugins that a node uses.
type library struct {
	db      *postgres.DB
	path    string
	runtime *runtime.Runtime
	loads   singleflight.Group

	mu       sync.Mutex
	releases map[int64]*release
	plugins  map[string]compiled // by hash
}

// The leader has compiled all that it publishes, so a failure here may be for lack of time
// or memory, and is tried again.
const recompileAfter = 30 * time.Second

type compiled struct {
	plugin *runtime.Plugin
	err    error
	at     time.Time
}

func (l *library) release(ctx context.Context, id int64) (*release, error) {
	for {
		l.mu.Lock()
		r := l.releases[id]
		l.mu.Unlock()
		if r != nil {
			return r, nil
		}
		err := l.load(ctx, fmt.Sprint(id), func(ctx context.Context) error {
			r, err := fetchRelease(ctx, l.db, id, l.path)
			if err == nil {
				l.add(r)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
}

func (l *library) add(r *release) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.releases[r.id] = r
}

// plugin returns the plugin of that name in r, which the caller releases.
func (l *library) plugin(ctx context.Context, r *release, name string) (*runtime.Plugin, error) {
	ref := r.plugins[name]
	for ref.Hash != "" {
		l.mu.Lock()
		c := l.plugins[ref.Hash]
		if c.plugin != nil {
			c.plugin.Retain()
		}
		l.mu.Unlock()
		if c.err != nil && time.Since(c.at) < recompileAfter {
			return nil, unusable{fmt.Errorf("%s: %w", name, c.err)}
		} else if c.plugin != nil {
			return c.plugin, nil
		}
		if err := l.load(ctx, ref.Hash, func(ctx context.Context) error { return l.compile(ctx, ref.Hash) }); err != nil {
			return nil, err
		}
	}
	return nil, unusable{errors.New(ref.Fault)}
}

func (l *library) compile(ctx context.Context, hash string) error {
	var wasm []byte
	if err := l.db.Pool.QueryRow(ctx, `SELECT wasm FROM plugins WHERE hash = $1`, hash).Scan(&wasm); errors.Is(err, pgx.ErrNoRows) {
		return unusable{errors.New("the database no longer has this version of the plugin")}
	} else if err != nil {
		return err
	}
	plugin, err := l.runtime.Load(context.WithoutCancel(ctx), wasm) // the guard has its own limit
	l.mu.Lock()
	defer l.mu.Unlock()
	if old := l.plugins[hash].plugin; old != nil {
		old.Release()
	}
	l.plugins[hash] = compiled{plugin, err, time.Now()}
	return nil
}

// load does f once for all who ask at the same time. One who gives up stops no other.
func (l *library) load(ctx context.Context, key string, f func(context.Context) error) error {
	select {
	case result := <-l.loads.DoChan(key, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), writeLimit)
		defer cancel()
		return nil, f(ctx)
	}):
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// keep drops what is older than r. It also forgets failed compiles.
func (l *library) keep(r *release) {
	l.mu.Lock()
	defer l.mu.Unlock()
	used := map[string]bool{}
	for id, other := range l.releases {
		if id < r.id {
			delete(l.releases, id)
			continue
		}
		for _, ref := range other.plugins {
			used[ref.Hash] = true
		}
	}
	for hash, c := range l.plugins {
		if c.err != nil || !used[hash] {
			delete(l.plugins, hash)
		}
		if c.err == nil && !used[hash] {
			c.plugin.Release()
		}
	}
}
