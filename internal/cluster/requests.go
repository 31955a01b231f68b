package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/postgres"
)

// This file carries the API through the database, so that no node needs a port.

var errNoLeader = fmt.Errorf(`%w as the cluster's leader: start one with "wasched run --database"`, api.ErrNoDaemon)

// courier is the [http.RoundTripper] that reaches the leader.
type courier struct {
	db    *postgres.DB
	local func() *term // this process's own, if it leads
}

func (c courier) RoundTrip(r *http.Request) (*http.Response, error) {
	if t := c.local(); t != nil {
		return answerTo(t.api, r).response(), nil
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	var id string
	err = c.db.Pool.QueryRow(r.Context(), `
		INSERT INTO requests (method, url, body) SELECT $1, $2, $3 WHERE EXISTS (SELECT FROM leader) RETURNING id::text, pg_notify('wasched', $4)`,
		r.Method, r.URL.RequestURI(), body, newRequests).Scan(&id, nil)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, errNoLeader
	} else if err != nil {
		return nil, err
	}
	defer func() { // also so that a request which was given up is not carried out later
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_, _ = c.db.Pool.Exec(ctx, `DELETE FROM requests WHERE id = $1`, id) // else the leader tidies it away
	}()
	for pause := 2 * time.Millisecond; sleep(r.Context(), pause); pause = min(2*pause, 100*time.Millisecond) {
		var (
			a        answer
			orphaned bool
		)
		err := c.db.Pool.QueryRow(r.Context(), `SELECT coalesce(status, 0), answer, coalesce(taker NOT IN (SELECT pid FROM leader), NOT EXISTS (SELECT FROM leader))
			FROM requests WHERE id = $1`, id).Scan(&a.status, &a.body, &orphaned)
		switch {
		case err != nil:
			return nil, err
		case a.status != 0:
			return a.response(), nil
		case orphaned:
			return nil, errors.New("the leader went away meanwhile, so the request may or may not have been carried out")
		}
	}
	return nil, r.Context().Err()
}

// serveRequests answers through handler. It takes them on the leader's connection, so
// a deposed leader takes none.
func (n *Node) serveRequests(ctx context.Context, d *dispatcher, handler http.Handler) {
	type request struct {
		ID, Method, URL string
		Body            []byte
	}
	var answers sync.WaitGroup
	defer answers.Wait()
	for ok := true; ok; ok = n.signals[newRequests].wait(ctx, retryEvery) {
		var requests []request
		_ = d.use(ctx, func(ctx context.Context, conn *pgx.Conn) (err error) { // what fails is asked again
			rows, _ := conn.Query(ctx, `UPDATE requests SET taker = pg_backend_pid()
				WHERE taker IS NULL AND asked > clock_timestamp() - $1::interval RETURNING id::text, method, url, body`, writeLimit)
			requests, err = pgx.CollectRows(rows, pgx.RowToStructByPos[request])
			return err
		})
		for _, request := range requests {
			answers.Go(func() {
				ctx, cancel := context.WithTimeout(d.term, writeLimit)
				defer cancel()
				a := &answer{status: http.StatusBadRequest}
				if r, err := http.NewRequestWithContext(ctx, request.Method, request.URL, bytes.NewReader(request.Body)); err == nil {
					a = answerTo(handler, r)
				}
				_, _ = n.db.Pool.Exec(ctx, `UPDATE requests SET status = $2, answer = $3 WHERE id = $1`, request.ID, a.status, a.body) // else the asker gives up
			})
		}
	}
}

// answer is an [http.ResponseWriter] that keeps the status and the body.
type answer struct {
	status int
	body   []byte
}

func answerTo(handler http.Handler, r *http.Request) *answer {
	a := &answer{status: http.StatusOK}
	handler.ServeHTTP(a, r.Clone(r.Context()))
	return a
}

func (*answer) Header() http.Header      { return http.Header{} }
func (a *answer) WriteHeader(status int) { a.status = status }

func (a *answer) Write(p []byte) (int, error) {
	a.body = append(a.body, p...)
	return len(p), nil
}

func (a *answer) response() *http.Response {
	return &http.Response{StatusCode: a.status, Status: http.StatusText(a.status), Body: io.NopCloser(bytes.NewReader(a.body))}
}
