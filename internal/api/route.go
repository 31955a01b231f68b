package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// route serves what f returns as JSON. The pattern names all that f reads: "GET runs?job&tag..."
// takes job once and tag any number of times, and "POST pause {}" takes a body. A request with
// anything else is refused, since to go ahead without it is to do what nobody asked for.
func route[T any](mux *http.ServeMux, pattern string, f func(*http.Request) (T, error)) {
	pattern, takesBody := strings.CutSuffix(pattern, " {}")
	pattern, parameters, _ := strings.Cut(pattern, "?")
	mux.HandleFunc(strings.Replace(pattern, " ", " "+Prefix, 1), func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, 32<<20)
		var answer T
		err := checkQuery(r, strings.FieldsFunc(parameters, func(c rune) bool { return c == '&' }))
		if err == nil && !takesBody {
			err = readBody(r, &struct{}{})
		}
		if err == nil {
			answer, err = f(r)
		}
		// An advance of the clock may have outlasted the server's own deadline.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Minute))
		w.Header().Set("Content-Type", "application/json")
		if err != nil && Status(err) == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", RetryAfter)
		}
		if err != nil {
			Refuse(w, Status(err), err.Error())
		} else if err := json.NewEncoder(w).Encode(answer); err != nil { // which writes all or nothing
			Refuse(w, http.StatusInternalServerError, "the answer cannot be written: "+err.Error())
		}
	})
}

// RetryAfter is when a caller that was turned away is asked to come back, in seconds.
const RetryAfter = "5"

// Refuse answers with an [Error].
func Refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(Error{Message: message}) // only a client that left can fail it
}

func checkQuery(r *http.Request, takes []string) error {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return badRequest(fmt.Errorf("the query cannot be read: %w", err))
	}
	for name, values := range query {
		switch {
		case slices.Contains(takes, name+"..."):
		case !slices.Contains(takes, name) || strings.HasSuffix(name, "..."):
			return badRequest(fmt.Errorf("this request takes no parameter %q", name))
		case len(values) > 1:
			return badRequest(fmt.Errorf("this request takes %s only once", name))
		}
	}
	return nil
}

// readBody reads nothing at all, or one JSON object that has only fields of T.
func readBody[T any](r *http.Request, to *T) error {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(to)
	if wrong, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		return badRequest(fmt.Errorf("the body is not understood: %s cannot have a JSON %s there", cmp.Or(wrong.Field, "it"), wrong.Value))
	} else if err != nil && !errors.Is(err, io.EOF) {
		return badRequest(fmt.Errorf("the body is not understood: %w", err))
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return badRequest(errors.New("the body goes on after its JSON object"))
	}
	return nil
}

// number reads a part of the path or else of the query, if it is there.
func number[T int | int64](r *http.Request, name string, to *T) error {
	text := cmp.Or(r.PathValue(name), r.FormValue(name))
	if text == "" {
		return nil
	}
	n, err := strconv.ParseUint(text, 10, 62)
	if err != nil {
		return badRequest(fmt.Errorf("%s is %q, not a whole number", name, text))
	}
	*to = T(n)
	return nil
}

// moment reads a time of the query, if it is there.
func moment(r *http.Request, name string, to *time.Time) (err error) {
	if query := r.URL.Query(); query.Has(name) {
		if *to, err = time.Parse(time.RFC3339, query.Get(name)); err != nil || to.IsZero() { // which would mean none
			return badRequest(fmt.Errorf("%s is %q, not a time such as 2027-06-01T09:00:00Z", name, query.Get(name)))
		}
	}
	return nil
}
