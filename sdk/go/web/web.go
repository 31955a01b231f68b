// Package web lets net/http, database drivers, net/smtp and the clients built on them work in a plugin.
package web

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync"

	wasched "github.com/wasched/wasched/sdk/go"
)

// Client sends its requests through wasched.
var Client = &http.Client{Transport: Transport{}}

// Transport is an [http.RoundTripper] on the job's `hosts` grant.
type Transport struct {
	// NoRedirect leaves redirects to the [http.Client], with its cookies and its CheckRedirect.
	// Default: the host follows them.
	NoRedirect bool
}

// RoundTrip implements [http.RoundTripper].
func (t Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	request := wasched.Request{Method: r.Method, URL: r.URL.String(), Header: wasched.Header{}, NoRedirect: t.NoRedirect}
	for name, values := range r.Header {
		switch name {
		case "Host", "Content-Length", "Transfer-Encoding", "Trailer": // net/http ignores these too
		default:
			request.Header[name] = values
		}
	}
	if r.Body != nil {
		closeBody := sync.OnceFunc(func() { r.Body.Close() })
		defer closeBody()
		stop := context.AfterFunc(r.Context(), closeBody) // ends a read that waits, as on a pipe
		defer stop()
		request.Body = r.Body
	}
	if r.ContentLength > 0 {
		request.Header["Content-Length"] = []string{strconv.FormatInt(r.ContentLength, 10)}
	}
	response, err := request.SendContext(r.Context())
	if err != nil {
		return nil, err
	}
	length, err := strconv.ParseInt(response.Header.Get("Content-Length"), 10, 64)
	if err != nil {
		length = -1
	}
	return &http.Response{
		Status: fmt.Sprint(response.Status, " ", http.StatusText(response.Status)), StatusCode: response.Status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: http.Header(response.Header), Body: response.Body, ContentLength: length, Request: r,
	}, nil
}
