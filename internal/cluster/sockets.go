package cluster

import (
	"context"
	"net"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/wasched/wasched/internal/postgres"
)

// sockets are a node's connections to the database. When the heartbeat's fails, all
// are closed: one that was silently dropped would hang until TCP gives up.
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
	config.ConnConfig.Tracer = deadlines{}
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

// deadlines is a [pgx.QueryTracer] that limits the statements of an impatient context.
// River fetches with no deadline, so one dropped connection would leave a node that seems
// healthy and takes no runs.
type deadlines struct{}

type (
	impatience struct{}
	cancelKey  struct{}
)

func impatient(ctx context.Context) context.Context {
	return context.WithValue(ctx, impatience{}, true)
}

func (deadlines) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	if _, limited := ctx.Deadline(); limited || ctx.Value(impatience{}) == nil {
		return ctx
	}
	ctx, cancel := context.WithTimeout(ctx, askWithin)
	return context.WithValue(ctx, cancelKey{}, cancel)
}

func (deadlines) TraceQueryEnd(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryEndData) {
	if cancel, ok := ctx.Value(cancelKey{}).(context.CancelFunc); ok {
		cancel()
	}
}
