package hostapi_test

import (
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/runtime"
)

// The servers answer by what else is under way, and not by the clock, so a guest whose
// goroutines waited one after the other would never end.
func TestAnOrdinaryGoProgram(t *testing.T) {
	var arrived atomic.Int64
	together, hanging := make(chan struct{}), make(chan struct{}, 3)
	n := newNetwork(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/together":
			if arrived.Add(1) == 10 {
				close(together)
			}
			select {
			case <-together:
				_, _ = io.WriteString(w, ".")
			case <-r.Context().Done():
			}
		case "/stalls":
			_, _ = io.WriteString(w, "the start")
			w.(http.Flusher).Flush()
			fallthrough
		case "/silent":
			hanging <- struct{}{}
			<-r.Context().Done()
		case "/once-one-hangs":
			<-hanging
			_, _ = io.WriteString(w, "meanwhile")
		case "/poll":
			<-r.Context().Done()
		case "/dot":
			_, _ = io.WriteString(w, ".")
		case "/moved":
			http.Redirect(w, r, "/there", http.StatusFound)
		case "/echo":
			body, _ := io.ReadAll(r.Body)
			_, _ = w.Write(body)
		}
	})
	n.serve(7, n.startTLS("go ahead\n"))
	received := make(chan int64, 1)
	n.serve(8, func(conn net.Conn) {
		_, _ = io.WriteString(conn, "hello\n")
		time.Sleep(100 * time.Millisecond)
		bytes, _ := io.Copy(io.Discard, conn)
		received <- bytes
	})
	n.point("silent.example.com", silentAddr)
	plugin := loadGo(t, "ordinary")
	losAngeles, err := time.LoadLocation("America/Los_Angeles")
	if err != nil {
		t.Fatal(err)
	}
	for part, want := range map[string]string{
		"overlap": strings.Repeat(".", 40) + "\n",
		"cancel":  "meanwhile\n/silent true\nmeanwhile\n/stalls true\ntrue\n",
		"redirect": `/there
302
Get "https://other.example.com": other.example.com is not granted: add "other.example.com" to the job's hosts
`,
		"unread":   strings.Repeat(".", 40),
		"settings": "true\n",
		"parting":  "",
		"upload":   "5242880\n",
		"sockets": `read tcp db.example.com:7: i/o timeout
go ahead
<nil>
20971520 <nil>
true
dial tcp silent.example.com:7: context deadline exceeded
dial tcp api.example.com:443: tcp://api.example.com:443 is not granted: add "tcp://api.example.com:443" to the job's hosts
`,
		"zones": "2027-12-31 23:40:00 2028-01-01 16:40:00\n",
	} {
		var got strings.Builder
		h := n.host("api.example.com", "tcp://*.example.com:7", "tcp://db.example.com:8")
		result := plugin.Run(hostapi.With(t.Context(), h), runtime.Spec{
			Args: []string{"ordinary", part}, Zone: losAngeles, Stdout: &got, Stderr: &got, Timeout: 2 * time.Minute,
		})
		if h.Close(); result.Err != nil || got.String() != want {
			t.Errorf("%s: %v; got\n%s\nwant\n%s", part, result.Err, &got, want)
		}
	}
	if bytes := <-received; bytes != 1<<20 {
		t.Errorf("the slow peer got %d bytes", bytes)
	}
}
