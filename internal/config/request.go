package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/internal/spell"
)

// requestMemory is what a request counts towards total_memory.
const requestMemory = 1 << 20

// Request is what a job sends in place of running a plugin.
type Request struct {
	Method  string
	URL     Text
	Headers map[string]Text // by their canonical names
	Body    string
}

// Text is written in the file, or else is read from a secret.
type Text struct {
	Plain  string
	Secret Secret
}

// Resolve returns the request, with what read gives for each of its secrets.
func (r *Request) Resolve(read func(Secret) string) hostapi.Request {
	text := func(t Text) string {
		if t.Secret != (Secret{}) {
			return read(t.Secret)
		}
		return t.Plain
	}
	resolved := hostapi.Request{Method: r.Method, URL: text(r.URL), Body: r.Body}
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		resolved.Headers = append(resolved.Headers, [2]string{name, text(r.Headers[name])})
	}
	return resolved
}

// Secrets returns those that it needs. A nil request needs none.
func (r *Request) Secrets() (secrets []Secret) {
	if r != nil {
		r.Resolve(func(s Secret) string {
			secrets = append(secrets, s)
			return ""
		})
	}
	return secrets
}

var requestKeys = []string{"url", "method", "headers", "body"}

// setRequest never shows a value that it refuses.
func setRequest(j *Job, v value) (err error) {
	entries, isTable := v.raw.(table)
	if !isTable || entries["env"] != nil || entries["file"] != nil {
		entries = table{"url": v.raw}
	}
	field := func(name string) value { return value{v.decoder, child(v.key, name), entries[name]} }
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if !slices.Contains(requestKeys, name) {
			near, _ := spell.Nearest(name, requestKeys)
			return fmt.Errorf("request: %w", unknownKey(name, near, requestKeys))
		}
	}
	r := &Request{Headers: map[string]Text{}}
	headers, hasHeaders := entries["headers"].(table)
	method, hasMethod := entries["method"].(string)
	body, hasBody := entries["body"].(string)
	switch {
	case entries["url"] == nil:
		return errors.New(`request has no url: write request = "https://example.com/path", or give its table one`)
	case !hasHeaders && entries["headers"] != nil:
		return errors.New(`request.headers is not a table: write headers = { Accept = "text/csv" }`)
	case !hasMethod && entries["method"] != nil, !hasBody && entries["body"] != nil:
		return errors.New(`the method and the body of a request are text: write them in quotes, as in body = '{"all": true}'`)
	}
	r.URL, err = field("url").textOrSecret()
	for name, raw := range headers {
		header, headerErr := value{v.decoder, child(child(v.key, "headers"), name), raw}.textOrSecret()
		r.Headers[http.CanonicalHeaderKey(name)], err = header, cmp.Or(err, headerErr)
	}
	if r.Method, r.Body = cmp.Or(strings.ToUpper(method), http.MethodGet), body; hasBody {
		r.describeBody(hasMethod)
	}
	j.Request = r
	return cmp.Or(err, v.wrap(r.Resolve(func(Secret) string { return "https://stand.in" }).Check()))
}

// describeBody gives a request with a body the method and the type that it lacks.
func (r *Request) describeBody(hasMethod bool) {
	if !hasMethod {
		r.Method = http.MethodPost
	}
	if _, typed := r.Headers["Content-Type"]; typed {
		return
	}
	r.Headers["Content-Type"] = Text{Plain: "application/x-www-form-urlencoded"} // as curl has it
	if json.Valid([]byte(r.Body)) {
		r.Headers["Content-Type"] = Text{Plain: "application/json"}
	}
}

func (v value) textOrSecret() (t Text, err error) {
	switch raw := v.raw.(type) {
	case string:
		t.Plain = raw
	case int64, bool:
		t.Plain = v.plain()
	default:
		t.Secret, err = v.secret()
		t.Secret.Name = v.name()
	}
	return t, err
}
