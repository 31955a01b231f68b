package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/release"
	"github.com/wasched/wasched/internal/spell"
)

// publisher writes the leader's releases to the database, for one term. It implements [node.Publisher].
type publisher struct {
	precedence
	conn     leaderConn
	releases *releases
	project  release.Project
	log      *slog.Logger
	node     string // the leader's name
	origin   string // names its copy of the files, across its restarts

	current *release.Release // the database's latest
	warned  []string         // the held files that the log has been told of
	told    *string          // the problem that the database has
}

func newPublisher(conn leaderConn, releases *releases, s *session, project release.Project, log *slog.Logger) *publisher {
	path, _ := filepath.Abs(project.Config) // parsing has needed the same
	p := &publisher{conn: conn, releases: releases, project: project, log: log, node: s.name, origin: fmt.Sprintf("%q %q", s.name, path)}
	p.precedence = precedence{history: p.versions, held: map[string]string{}, own: func(name, hash string) version {
		own := version{Hash: hash, Origin: p.origin}
		if written := project.Written(name); !written.IsZero() {
			own.Time = written.Add(time.Until(s.now()))
		}
		return own
	}}
	return p
}

func (p *publisher) versions(ctx context.Context, name string) (list []version, err error) {
	err = p.conn.use(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, `SELECT hash, origin, published FROM versions WHERE file = $1 ORDER BY published`, name)
		list, err = pgx.CollectRows(rows, pgx.RowToStructByPos[version])
		return err
	})
	return list, err
}

// firstRelease returns the release that a term begins with. A takeover goes on with the
// cluster's if it can, since compiling this node's files would hold it up.
func (p *publisher) firstRelease(ctx context.Context, loader *release.Loader, zone string, fresh bool) (*release.Release, error) {
	var unusable error
	p.current, unusable = p.releases.latest(ctx)
	if errors.Is(unusable, errNoRelease) {
		p.current = &release.Release{Zone: zone}
		p.releases.cache.Attach(p.current, p.releases.content)
	}
	if p.current == nil || p.current.Config != nil && !fresh {
		return p.current, unusable
	}
	// A newer file may replace one that cannot be read, or nothing could mend the cluster.
	next, err := loader.Load(ctx, p.current)
	if err != nil || next.Config == nil {
		return nil, cmp.Or(err, errors.Join(unusable, loader.Refusal()))
	}
	return next, p.Publish(ctx, next)
}

// Publish stores a release with the contents that are new in it, in one transaction.
func (p *publisher) Publish(ctx context.Context, r *release.Release) error {
	if maps.Equal(r.Files, p.current.Files) {
		return nil
	}
	var b pgx.Batch
	for name, file := range r.Files {
		if file.Hash == p.current.Files[name].Hash {
			continue
		}
		content, err := r.Read(p.project, name)
		if err != nil {
			return err
		}
		b.Queue(`INSERT INTO files VALUES ($1, $2) ON CONFLICT DO NOTHING`, file.Hash, content)
		b.Queue(`INSERT INTO versions VALUES ($1, $2, $3, clock_timestamp())
			ON CONFLICT (file, hash) DO UPDATE SET origin = excluded.origin, published = excluded.published`, name, file.Hash, p.origin)
	}
	b.Queue(`INSERT INTO releases (zone, files) VALUES ($1, $2) RETURNING id`, r.Zone, r.Files).
		QueryRow(func(row pgx.Row) error { return row.Scan(&r.ID) })
	b.Queue(notifySQL, newRelease)
	err := p.conn.use(ctx, func(ctx context.Context, conn *pgx.Conn) error { return conn.SendBatch(ctx, &b).Close() })
	if err == nil {
		p.current = r
		p.releases.byID.Store(r.ID, r)
	}
	return err
}

// Report warns of the files that are held back, and lets every node's console show the problem.
func (p *publisher) Report(ctx context.Context, refusal error, held []string, again bool) {
	var paths []string
	for _, name := range held {
		paths = append(paths, p.project.Path(name))
		if again || !slices.Contains(p.warned, name) {
			p.log.Warn(p.heldBack(p.project.Path(name)), "event", "reload", "ok", false)
		}
	}
	p.warned = held
	problem := ""
	if refusal != nil {
		problem = strings.ToValidUTF8(config.Discreet(refusal), "?")
	} else if len(held) > 0 {
		problem = spell.Printable(p.heldBack(paths...))
	}
	if (p.told == nil || *p.told != problem) && p.conn.exec(ctx, `UPDATE problem SET text = $1`, problem) == nil {
		p.told = &problem
	}
}

func (p *publisher) heldBack(paths ...string) string {
	return fmt.Sprintf(`the leader %s has an older or unrelated %s, so the cluster keeps its own; bring it up to date, or run "wasched publish" to take it as it is`,
		p.node, strings.Join(paths, ", "))
}
