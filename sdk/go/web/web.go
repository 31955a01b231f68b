// Package web lets net/http, and the API clients built on it, work in a plugin.
package web

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	wasched "github.com/wasched/wasched/sdk/go"
)

// Client sends its requests through wasched.
var Client = &http.Client{Transport: Transport{}}

// Transport is an [http.RoundTripper] on the job's `hosts` grant. The host follows
// redirects itself. A context's deadline is kept; a cancellation is seen only before the
// request starts, because no goroutine runs while the plugin waits for the host.
type Transport struct{}

// RoundTrip implements [http.RoundTripper].
func (Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	request := wasched.Request{Method: r.Method, URL: r.URL.String(), Header: wasched.Header{}}
	for name, values := range r.Header {
		request.Header[name] = values
	}
	if r.Body != nil {
		defer r.Body.Close()
		request.Body = r.Body
	}
	if r.ContentLength > 0 {
		request.Header["Content-Length"] = []string{strconv.FormatInt(r.ContentLength, 10)}
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	if deadline, ok := r.Context().Deadline(); ok {
		request.Timeout = max(time.Until(deadline), time.Millisecond)
	}
	response, err := request.Send()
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
