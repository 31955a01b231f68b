package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/postgres"
	"github.com/wasched/wasched/internal/release"
)

// Errors that asking the database again will not mend.
var (
	errNoRelease  = errors.New(`the cluster has no schedules yet: start a node with "wasched run --database"`)
	errUnreadable = errors.New("this node cannot read the cluster's schedules")
)

// releases reads the cluster's releases, and keeps those that the node uses.
type releases struct {
	db    *postgres.DB
	path  string         // beside which their relative paths start
	cache *release.Cache // nil if none is to be run

	fetching sync.Mutex // so that many tickets of a new release read it once
	byID     sync.Map
}

// latest returns the release in force. With errUnreadable comes one that has no Config.
func (s *releases) latest(ctx context.Context) (*release.Release, error) {
	var id int64
	ask, cancel := context.WithTimeout(ctx, askWithin)
	defer cancel()
	if err := s.db.Pool.QueryRow(ask, `SELECT coalesce(max(id), 0) FROM releases`).Scan(&id); err != nil {
		return nil, err
	}
	return s.get(ctx, id)
}

func (s *releases) get(ctx context.Context, id int64) (*release.Release, error) {
	r, known := s.byID.Load(id)
	if !known {
		s.fetching.Lock()
		defer s.fetching.Unlock()
		if r, known = s.byID.Load(id); !known {
			return s.fetch(ctx, id)
		}
	}
	return r.(*release.Release), nil
}

func (s *releases) fetch(ctx context.Context, id int64) (*release.Release, error) {
	ask, cancel := context.WithTimeout(ctx, askWithin)
	defer cancel()
	r := &release.Release{ID: id}
	err := s.db.Pool.QueryRow(ask, `SELECT zone, files FROM releases WHERE id = $1`, id).Scan(&r.Zone, &r.Files)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, errNoRelease
	} else if err != nil {
		return nil, err
	}
	if s.cache != nil {
		s.cache.Attach(r, s.content)
	}
	main := r.Files[release.Main].Hash
	for _, known := range s.byID.Range { // many change only a plugin, and large schedules take a second to parse
		if known := known.(*release.Release); known.Files[release.Main].Hash == main {
			r.Config = known.Config
		}
	}
	if r.Config == nil {
		source, err := s.content(ctx, main)
		if err != nil {
			return nil, err
		}
		if r.Config, err = release.ParseIn(s.path, source, r.Zone); err != nil {
			return r, fmt.Errorf("%w; is its wasched older than the leader's?\n%s", errUnreadable, config.Discreet(err))
		}
	}
	s.byID.Store(id, r)
	return r, nil
}

// content is a [release.Source].
func (s *releases) content(ctx context.Context, hash string) (content []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, writeLimit)
	defer cancel()
	err = s.db.Pool.QueryRow(ctx, `SELECT content FROM files WHERE hash = $1`, hash).Scan(&content)
	if errors.Is(err, pgx.ErrNoRows) {
		err = release.ErrGone
	}
	return content, err
}

// dropBefore lets go of the older releases. A ticket that still names one reads it again.
func (s *releases) dropBefore(id int64) {
	for other := range s.byID.Range {
		if other.(int64) < id {
			s.byID.Delete(other)
		}
	}
}
