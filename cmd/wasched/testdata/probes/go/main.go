// Probe calls every function of the SDK.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	wasched "github.com/wasched/wasched/sdk/go"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func is[T any](_ T, err error) func(error) bool {
	return func(kind error) bool { return errors.Is(err, kind) }
}

func list(words []string) string { return `["` + strings.Join(words, `","`) + `"]` }

func main() {
	wasched.Logf(wasched.Warn, "%d°", 21)
	fmt.Println("next", must(wasched.NextTime("@daily", time.UnixMilli(1))).UnixMilli())
	fmt.Println("invalid", is(wasched.NextTime("61 * * * *", time.Now()))(wasched.ErrInvalid))
	fmt.Println("wake", !must(wasched.Wake("in 1h")).IsZero())
	fmt.Println("job", must(wasched.JobInfo("")).Name == "probe")
	fmt.Println("hidden", is(wasched.JobInfo("other"))(wasched.ErrDenied))
	fmt.Println("jobs", list(must(wasched.ListJobs())))

	must(0, errors.Join(wasched.Set("empty", ""), wasched.Set("big", strings.Repeat("x", 5000))))
	fmt.Println("values", len(must(wasched.Get("empty"))), len(must(wasched.Get("big"))))
	fmt.Println("keys", list(must(wasched.Keys())))
	fmt.Println("deleted", wasched.Delete("big") == nil, errors.Is(wasched.Delete("big"), wasched.ErrNotFound))
	fmt.Println("missing", is(wasched.Get("big"))(wasched.ErrNotFound))

	response := must(wasched.Request{
		Method: "POST", URL: os.Getenv("ECHO"), Header: wasched.Header{"X-Token": {"sesame"}}, Body: strings.NewReader("ping-pong"),
	}.Send())
	body := must(io.ReadAll(response.Body))
	fmt.Println("status", response.Status)
	fmt.Println("header", response.Header.Get("x-seen") == "POST sesame")
	fmt.Printf("body %d %.9s\n", len(body), body)
	response.Body.Close()

	_, err := wasched.Request{URL: os.Getenv("FORBIDDEN")}.Send()
	fmt.Println("denied", errors.Is(err, wasched.ErrDenied), strings.Contains(err.Error(), "127.0.0.1"))
	_, err = wasched.Request{URL: os.Getenv("SILENT"), Timeout: 20 * time.Millisecond}.Send()
	fmt.Println("timeout", err != nil)
}
