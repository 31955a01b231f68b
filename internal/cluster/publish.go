package cluster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/events"
	"github.com/wasched/wasched/internal/metrics"
	"github.com/wasched/wasched/internal/postgres"
	"github.com/wasched/wasched/internal/project"
	"github.com/wasched/wasched/internal/shelf"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/internal/watch"
)

// configName stands for the file of schedules among the names of plugins.
const configName = ""

// publisher makes releases of the leader's files, for one term.
type publisher struct {
	*Node
	writer *postgres.Writer
	stamp  watch.Stamp
	read   string // the hash of the file as last read, or why it could not be

	current *release          // in force; with id 0 if there has never been one
	wanted  release           // the file that should be; it has no plugins
	refusal error             // of the file on disk
	settled bool              // it has had a first look
	foreign bool              // its file was another project's, so a later time proves nothing
	weighed map[string]bool   // the files in use that it has compared with the cluster's
	held    map[string]string // those of them that may be older, with their hashes
	counts  *metrics.Metrics  // may be nil
}

func hashOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// look publishes what has changed on disk, and reports whether anything had. With
// force it also publishes what was held back.
func (p *publisher) look(ctx context.Context, force bool) (bool, error) {
	if err := p.readFile(ctx, force); err != nil {
		p.stamp, p.read = watch.Stamp{}, "" // so that the next look tries again
		return false, err
	}
	if p.wanted.file == nil {
		return false, p.refusal
	}
	next, uploads := p.wanted, map[string][]byte{}
	changes := p.sandbox.Load(ctx, next.file)
	needed, named := project.PluginNames(next.file)
	next.plugins = map[string]pluginRef{}
	for _, name := range named { // a job that is enabled again finds its plugin as it was
		if ref := p.current.plugins[name]; ref.Hash != "" {
			next.plugins[name] = ref
		}
	}
	for _, name := range needed {
		ref, err := p.choosePlugin(ctx, name, uploads, force)
		if err != nil {
			return false, err
		}
		next.plugins[name] = ref
	}
	p.sandbox.Shelf.Keep(needed)
	for name := range p.weighed {
		if _, inUse := slices.BinarySearch(needed, name); !inUse && name != configName {
			delete(p.weighed, name)
			delete(p.held, name)
		}
	}
	for _, change := range changes {
		change.KeptOld = change.Err != nil && next.plugins[change.Name].Hash != ""
		if change.Err != nil || p.settled {
			p.counts.Reloaded(change.Err == nil)
			events.Plugin(p.log, p.options.Project, change)
		}
	}
	if p.held[configName] == "" { // else its own file may well name them
		events.Unnamed(p.log, p.options.Project, p.sandbox.Shelf.Unnamed(named), next.file)
	}
	p.settled = true

	if bytes.Equal(next.source, p.current.source) && maps.Equal(next.plugins, p.current.plugins) {
		return false, nil
	}
	if err := p.publish(ctx, &next, uploads); err != nil {
		return false, err
	}
	p.current = &next
	return true, nil
}

// readFile brings p.wanted up to date. Its errors are the database's.
func (p *publisher) readFile(ctx context.Context, force bool) error {
	path := p.options.Project.Config
	if !p.stamp.Stale(path) && !force {
		return nil
	}
	data, err := config.Read(path)
	if sleep(ctx, watch.SettleTime-p.stamp.Age()); p.stamp.Moved(path) && p.wanted.file != nil {
		return nil // it is being saved
	}
	hash := hashOf(data)
	if err != nil {
		hash = err.Error()
	}
	if hash == p.read && !force {
		return nil
	}
	next := release{source: data, zone: p.wanted.zone}
	if err == nil {
		err = next.parse(path)
	}
	if p.read, p.refusal = hash, err; err != nil {
		events.Refusal(p.log, err)
		return nil
	}
	published := ""
	if p.current.id != 0 {
		published = hashOf(p.current.source)
	}
	if old := p.current.file; old != nil && len(old.Jobs) > 0 {
		p.foreign = !p.weighed[configName] && !slices.ContainsFunc(next.file.Jobs, func(job *config.Job) bool { return old.Find(job.Name) != nil })
	}
	newer, err := p.supersedes(ctx, configName, hash, published, force)
	if newer {
		p.wanted = next
	}
	return err
}

// choosePlugin returns the version that should be in force, and adds a new one to uploads.
func (p *publisher) choosePlugin(ctx context.Context, name string, uploads map[string][]byte, force bool) (pluginRef, error) {
	old := p.current.plugins[name]
	plugin, err := p.sandbox.Shelf.Acquire(name)
	if err != nil {
		if old.Hash == "" {
			old.Fault = strings.ToValidUTF8(strings.ReplaceAll(err.Error(), "\x00", ""), "?")
		}
		return old, nil
	}
	defer plugin.Release()
	if newer, err := p.supersedes(ctx, name, plugin.Hash(), old.Hash, force); err != nil || !newer || plugin.Hash() == old.Hash {
		if old.Hash == "" {
			old.Fault = name + ": the leader's copy is older than one that the cluster has run, and is held back"
		}
		return old, err
	}
	wasm, err := shelf.Read(p.pathOf(name))
	if err != nil || hashOf(wasm) != plugin.Hash() { // it has changed again; the next look sees how
		if old.Hash == "" {
			old.Fault = p.pathOf(name) + ": still being written"
		}
		return old, nil
	}
	uploads[plugin.Hash()] = wasm
	return pluginRef{Hash: plugin.Hash()}, nil
}

// supersedes says whether a file of this node should replace the cluster's, which has the
// hash published, or is in no release just now. One that changes before this leader's eyes
// does. At first sight it does only if it is known not to be older: the cluster's last came
// from this very file, or this content is new to the cluster and was written since.
func (p *publisher) supersedes(ctx context.Context, name, hash, published string, force bool) (newer bool, err error) {
	if force || hash == published || p.weighed[name] && p.held[name] != hash {
		p.weighed[name] = true
		delete(p.held, name)
		return true, nil
	}
	if p.weighed[name] {
		return false, nil
	}
	var written time.Time
	if info, err := os.Stat(p.pathOf(name)); err == nil && !p.foreign {
		written = info.ModTime().Add(time.Until(p.session.now())) // by the database's clock
	}
	ctx, cancel := context.WithTimeout(ctx, askWithin)
	defer cancel()
	err = p.db.Pool.QueryRow(ctx, `SELECT coalesce((
			SELECT hash = $3 OR origin = $4 OR published < $5 AND NOT EXISTS (SELECT FROM versions WHERE file = $1 AND hash = $3)
			FROM versions WHERE file = $1 ORDER BY hash = $2 DESC, published DESC LIMIT 1
		), $2 = '')`, name, published, hash, p.origin(), written).Scan(&newer)
	if p.weighed[name] = err == nil; err == nil && !newer {
		p.held[name] = hash
		p.log.Warn(heldBack(p.options.Name, []string{p.pathOf(name)}), "event", "reload", "ok", false)
	}
	return newer, err
}

func heldBack(node string, paths []string) string {
	return fmt.Sprintf("the leader %s has an older or unrelated %s, so the cluster keeps its own; bring it up to date, or send SIGHUP to publish it as it is",
		node, strings.Join(paths, ", "))
}

// problem says why the files on disk are not those in force, or is empty. It is fit for the database.
func (p *publisher) problem() string {
	if p.refusal != nil {
		return config.Discreet(p.refusal)
	}
	var paths []string
	for _, name := range slices.Sorted(maps.Keys(p.held)) {
		paths = append(paths, p.pathOf(name))
	}
	if paths == nil {
		return ""
	}
	return spell.Printable(heldBack(p.options.Name, paths))
}

func (p *publisher) pathOf(name string) string {
	if name == configName {
		return p.options.Project.Config
	}
	return filepath.Join(p.options.Project.Plugins, name)
}

// origin names this node's copy of the files, across its restarts.
func (p *publisher) origin() string {
	path, _ := filepath.Abs(p.options.Project.Config) // parsing has needed the same
	return fmt.Sprintf("%q %q", p.options.Name, path)
}

func (p *publisher) publish(ctx context.Context, r *release, uploads map[string][]byte) error {
	ctx, cancel := context.WithTimeout(ctx, writeLimit)
	defer cancel()
	var b pgx.Batch // one transaction
	for hash, wasm := range uploads {
		b.Queue(`INSERT INTO plugins VALUES ($1, $2) ON CONFLICT DO NOTHING`, hash, wasm)
	}
	note := func(name, hash, before string) {
		if hash != before && hash != "" {
			b.Queue(`INSERT INTO versions VALUES ($1, $2, $3, clock_timestamp())
				ON CONFLICT (file, hash) DO UPDATE SET origin = excluded.origin, published = excluded.published`, name, hash, p.origin())
		}
	}
	note(configName, hashOf(r.source), hashOf(p.current.source))
	for name, ref := range r.plugins {
		note(name, ref.Hash, p.current.plugins[name].Hash)
	}
	b.Queue(`INSERT INTO releases (source, zone, plugins) VALUES ($1, $2, $3) RETURNING id`, r.source, r.zone, r.plugins).
		QueryRow(func(row pgx.Row) error { return row.Scan(&r.id) })
	b.Queue(notifySQL, newRelease)
	return p.writer.Use(ctx, func(conn *pgx.Conn) error { return conn.SendBatch(ctx, &b).Close() })
}
