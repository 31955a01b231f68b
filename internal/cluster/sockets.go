package cluster

import (
	"context"
	"net"
	"sync"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/wasched/wasched/internal/postgres"
)

// sockets are a node's connections to the database. When the heartbeat's fails, all
// are closed: one that was silently dropped would cost whoever takes it a whole timeout.
type sockets struct{ open sync.Map }

type socket struct {
	net.Conn
	all *sockets
}

// track gives db a pool whose connections, and those of [postgres.DB.Connect], are in s.
func (s *sockets) track(db *postgres.DB) error {
	config := db.Pool.Config()
	dial := config.ConnConfig.DialFunc
	config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		s.open.Store(conn, nil)
		return socket{conn, s}, nil
	}
	config.PingTimeout = askWithin // for one that was dropped alone, while it was idle
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err == nil {
		db.Close()
		db.Pool = pool
	}
	return err
}

func (s socket) Close() error {
	s.all.open.Delete(s.Conn)
	return s.Conn.Close()
}

func (s *sockets) close() {
	for conn := range s.open.Range {
		_ = socket{conn.(net.Conn), s}.Close()
	}
}
