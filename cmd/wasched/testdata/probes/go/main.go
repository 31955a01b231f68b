// Probe calls every function of the SDK, and uses files as any program does.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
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
	stdin, _ := wasched.Input("")
	first, missing := wasched.Input("first")
	fmt.Println("input", len(stdin), len(first), missing == nil && is(wasched.Input("nobody"))(os.ErrNotExist), wasched.SetOutput([]byte("left\n")) == nil)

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

	overlap()
	sockets()
	files()
}

func overlap() {
	ctx, cancel := context.WithCancel(context.Background())
	unanswered := make(chan error)
	go func() {
		_, err := wasched.Request{URL: os.Getenv("SILENT")}.SendContext(ctx)
		unanswered <- err
	}()
	answers := []chan string{make(chan string), make(chan string), make(chan string)}
	for i, answer := range answers {
		go func() {
			request := wasched.Request{Method: "POST", URL: os.Getenv("TOGETHER"), Body: strings.NewReader("abc"[i : i+1])}
			answer <- rest(must(request.Send()).Body)
		}()
	}
	fmt.Println("together", <-answers[0]+<-answers[1]+<-answers[2])
	cancel()
	fmt.Println("unanswered", errors.Is(<-unanswered, context.Canceled))

	followed := must(wasched.Request{URL: os.Getenv("MOVED")}.Send()).Status
	stayed := must(wasched.Request{URL: os.Getenv("MOVED"), NoRedirect: true}.Send()).Status
	fmt.Println("redirect", followed, stayed)

	for range 40 { // more bodies than can be open are dropped, neither read nor closed
		must(wasched.Request{URL: os.Getenv("ECHO")}.Send())
	}
}

func rest(r io.ReadCloser) string {
	defer r.Close()
	return string(must(io.ReadAll(r)))
}

func dial(host, port string) (*wasched.Socket, error) {
	return wasched.Dial(context.Background(), host, must(strconv.Atoi(os.Getenv(port))))
}

// ask sends all that it has to say, and returns the answer.
func ask(socket *wasched.Socket, text string) string {
	must(io.WriteString(socket, text))
	must(0, socket.CloseWrite())
	return rest(socket)
}

func startTLS(host string) (*wasched.Socket, string, error) {
	socket, answer := must(dial(host, "TLS_PORT")), make([]byte, 3)
	must(io.WriteString(socket, "TLS?"))
	must(io.ReadFull(socket, answer))
	return socket, string(answer), socket.StartTLS(context.Background())
}

func sockets() {
	fmt.Println("echo", ask(must(dial("localhost", "ECHO_PORT")), "ping"))
	fmt.Println("counted", ask(must(dial("localhost", "COUNT_PORT")), strings.Repeat("x", 1<<20)))
	socket, answer, err := startTLS("localhost")
	fmt.Println("tls", answer, ask(must(socket, err), "secret"))
	_, _, err = startTLS("127.0.0.1")
	fmt.Println("misnamed", errors.Is(err, wasched.ErrIO), strings.Contains(err.Error(), "certificate"))
	_, err = dial("127.0.0.1", "HTTP_PORT")
	fmt.Println("no socket", errors.Is(err, wasched.ErrDenied), strings.Contains(err.Error(), "tcp://"))

	socket = must(dial("localhost", "COUNT_PORT"))
	must(0, socket.SetReadDeadline(time.Now().Add(20*time.Millisecond)))
	_, err = socket.Read(make([]byte, 1))
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Millisecond)
	defer cancel()
	fmt.Println("silent", os.IsTimeout(err), os.IsTimeout(socket.StartTLS(ctx)))
}

func files() {
	fmt.Println("relative", rest(must(os.Open("in/note.txt"))))
	fmt.Println("absolute", rest(must(os.Open("/in/note.txt"))))
	scratch := must(os.CreateTemp("", "scratch"))
	must(scratch.WriteString("kept"))
	fmt.Println("temporary", rest(must(os.Open(scratch.Name()))))
	fmt.Println("not found", is(os.Open("/etc/passwd"))(fs.ErrNotExist))
}
