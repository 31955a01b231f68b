// Ordinary does what programs do that were not written for wasched. Its argument picks what.
package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	_ "github.com/wasched/wasched/sdk/go/std"
	"github.com/wasched/wasched/sdk/go/web"
)

const site = "https://api.example.com"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func get(ctx context.Context, path string) (string, error) {
	response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, "GET", site+path, nil)))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

var parts = map[string]func(ctx context.Context){
	// The server answers these only once ten are under way.
	"overlap": func(ctx context.Context) {
		var requests sync.WaitGroup
		answers := make([]string, 40)
		for i := range answers {
			requests.Go(func() { answers[i] = must(get(ctx, "/together")) })
		}
		requests.Wait()
		fmt.Println(strings.Join(answers, ""))
	},
	"cancel": func(ctx context.Context) {
		for _, path := range []string{"/silent", "/stalls"} {
			ctx, cancel := context.WithCancel(ctx)
			go func() {
				fmt.Println(must(get(ctx, "/once-one-hangs")))
				cancel()
			}()
			_, err := get(ctx, path)
			fmt.Println(path, errors.Is(err, context.Canceled))
		}
		_, err := (&http.Client{Timeout: 50 * time.Millisecond}).Get(site + "/silent")
		fmt.Println(os.IsTimeout(err))
	},
	"redirect": func(context.Context) {
		fmt.Println(must(http.Get(site + "/moved")).Request.URL.Path)
		stay := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
		fmt.Println(must(stay.Get(site + "/moved")).StatusCode)
		_, err := http.Get("https://other.example.com")
		fmt.Println(err)
	},
	"unread": func(ctx context.Context) {
		go get(ctx, "/poll") // which stays under way
		var responses []*http.Response
		for range 40 {
			responses = append(responses, must(http.Get(site+"/dot")))
		}
		for _, response := range responses {
			fmt.Printf("%s", must(io.ReadAll(response.Body)))
		}
	},
	"settings": func(context.Context) {
		http.DefaultTransport.(*http.Transport).TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS13}
		_, err := http.Get(site)
		fmt.Println(strings.Contains(err.Error(), `add "tcp://api.example.com:443"`))
	},
	// It never reads the greeting, and its peer is slow.
	"parting": func(ctx context.Context) {
		conn := must(web.DialContext(ctx, "tcp", "db.example.com:8"))
		must(conn.Write(make([]byte, 1<<20)))
		conn.Close()
	},
	"upload": func(context.Context) {
		response := must(http.Post(site+"/echo", "text/plain", io.LimitReader(must(os.Open("/dev/zero")), 5<<20)))
		fmt.Println(must(io.Copy(io.Discard, response.Body)))
	},
	"sockets": func(ctx context.Context) {
		conn := must(web.DialContext(ctx, "tcp", "db.example.com:7"))
		lines := bufio.NewReader(conn)
		conn.SetReadDeadline(time.Now().Add(10 * time.Millisecond))
		_, err := lines.ReadString('\n')
		fmt.Println(err)
		conn.SetReadDeadline(time.Time{})
		fmt.Fprintln(conn, "STARTTLS")
		fmt.Print(must(lines.ReadString('\n')))
		fmt.Println(web.StartTLS(ctx, conn))
		go func() { // more than all buffers hold, so the reading must go on meanwhile
			must(io.CopyN(conn, must(os.Open("/dev/zero")), 20<<20))
			conn.(interface{ CloseWrite() error }).CloseWrite()
		}()
		fmt.Println(must(io.Copy(io.Discard, conn)), conn.Close())
		_, err = conn.Read(make([]byte, 1))
		fmt.Println(errors.Is(err, net.ErrClosed))

		short, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
		defer cancel()
		_, err = web.DialContext(short, "tcp", "silent.example.com:7")
		fmt.Println(err)
		_, err = web.DialContext(ctx, "tcp", "api.example.com:443")
		fmt.Println(err)
	},
	"zones": func(context.Context) {
		newYear := time.Date(2028, 1, 1, 7, 40, 0, 0, time.UTC)
		fmt.Println(newYear.Local().Format(time.DateTime), newYear.In(must(time.LoadLocation("Asia/Tokyo"))).Format(time.DateTime))
	},
}

func main() { parts[os.Args[1]](context.Background()) }
