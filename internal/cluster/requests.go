package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/node"
	"github.com/wasched/wasched/internal/postgres"
)

// This file carries the API through the database, so that no node needs a port.

var errNoLeader = fmt.Errorf(`%w as the cluster's leader: start one with "wasched run --database"`, api.ErrNoDaemon)

// leaderTransport is the [http.RoundTripper] that reaches the leader.
type leaderTransport struct {
	db    *postgres.DB
	local func() *node.Leader // this process's own, if it leads
}

func (c leaderTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if own := c.local(); own != nil {
		return answerTo(own.API, r).Result(), nil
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
			status   int
			answer   []byte
			orphaned bool
		)
		err := c.db.Pool.QueryRow(r.Context(), `SELECT coalesce(status, 0), answer, coalesce(taker NOT IN (SELECT pid FROM leader), NOT EXISTS (SELECT FROM leader))
			FROM requests WHERE id = $1`, id).Scan(&status, &answer, &orphaned)
		switch {
		case err != nil:
			return nil, err
		case status != 0:
			return &http.Response{StatusCode: status, Status: http.StatusText(status), Body: io.NopCloser(bytes.NewReader(answer))}, nil
		case orphaned:
			return nil, errors.New("the leader went away meanwhile, so the request may or may not have been carried out")
		}
	}
	return nil, r.Context().Err()
}

// serveRequests answers through handler. It takes them on the leader's connection, so
// a deposed leader takes none.
func serveRequests(ctx context.Context, leader leaderConn, db *postgres.DB, news signal, handler http.Handler) {
	type request struct {
		ID, Method, URL string
		Body            []byte
	}
	var answers sync.WaitGroup
	defer answers.Wait()
	for ok := true; ok; ok = news.wait(ctx, retryEvery) {
		var requests []request
		_ = leader.use(ctx, func(ctx context.Context, conn *pgx.Conn) (err error) { // what fails is asked again
			rows, _ := conn.Query(ctx, `UPDATE requests SET taker = pg_backend_pid()
				WHERE taker IS NULL AND asked > clock_timestamp() - $1::interval RETURNING id::text, method, url, body`, writeLimit)
			requests, err = pgx.CollectRows(rows, pgx.RowToStructByPos[request])
			return err
		})
		for _, request := range requests {
			answers.Go(func() {
				ctx, cancel := context.WithTimeout(leader.term, writeLimit)
				defer cancel()
				a := &httptest.ResponseRecorder{Code: http.StatusBadRequest, Body: new(bytes.Buffer)}
				if r, err := http.NewRequestWithContext(ctx, request.Method, request.URL, bytes.NewReader(request.Body)); err == nil {
					a = answerTo(handler, r)
				}
				_, _ = db.Pool.Exec(ctx, `UPDATE requests SET status = $2, answer = $3 WHERE id = $1`, request.ID, a.Code, a.Body.Bytes()) // else the asker gives up
			})
		}
	}
}

func answerTo(handler http.Handler, r *http.Request) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, r.Clone(r.Context()))
	return answer
}
