package script_test

import (
	"cmp"
	"compress/gzip"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/wasched/wasched/hostapi"
)

// site answers the scripts of testdata/network.
func site() http.Handler {
	mux, together, all, heard := http.NewServeMux(), new(atomic.Int32), make(chan struct{}), make(chan struct{})
	hear := sync.OnceFunc(func() { close(heard) })
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header()["Set-Cookie"] = []string{"a=1", "b=2"}
		fmt.Fprintf(w, "%s %s %s %d %.20s", r.Method, r.URL.RawQuery, r.Header.Get("X-Token"), len(body), body)
	})
	mux.HandleFunc("/form", func(w http.ResponseWriter, r *http.Request) {
		if file, head, err := r.FormFile("file"); err == nil {
			content, _ := io.ReadAll(file)
			fmt.Fprintf(w, "%s %s %s", r.FormValue("field"), head.Filename, content)
		}
	})
	mux.Handle("/moved", http.RedirectHandler("/echo?after", http.StatusFound))
	mux.HandleFunc("/large", func(w http.ResponseWriter, r *http.Request) {
		megabytes, _ := strconv.Atoi(r.URL.RawQuery)
		for range megabytes {
			fmt.Fprint(w, strings.Repeat("x", 1<<20))
		}
	})
	mux.HandleFunc("/gzip", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packer := gzip.NewWriter(w)
		fmt.Fprint(packer, `{"packed": true}`)
		packer.Close()
	})
	mux.HandleFunc("/cut", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "half")
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	})
	await := func(r *http.Request, event chan struct{}) {
		select {
		case <-event:
		case <-r.Context().Done():
		}
	}
	mux.HandleFunc("/silent", func(_ http.ResponseWriter, r *http.Request) { await(r, nil) })
	mux.HandleFunc("/together", func(w http.ResponseWriter, r *http.Request) { // answers none until it has three
		if together.Add(1) == 3 {
			close(all)
		}
		await(r, all)
		fmt.Fprint(w, "met")
	})
	mux.HandleFunc("/drip", func(w http.ResponseWriter, r *http.Request) { // goes on once its first line has been read
		fmt.Fprintln(w, "first")
		w.(http.Flusher).Flush()
		await(r, heard)
		fmt.Fprintln(w, "second")
	})
	mux.HandleFunc("/heard", func(http.ResponseWriter, *http.Request) { hear() })
	return mux
}

// online returns a trial with these servers, each in a variable: WEB and SECURE, granted for HTTP;
// RAW, with TLS, granted for sockets and with an authority that only AUTHORITY has; and GONE, which has stopped.
func online(t *testing.T) *trial {
	handler, r := site(), &trial{}
	servers := map[string]*httptest.Server{}
	for _, name := range []string{"WEB", "SECURE", "RAW", "GONE"} {
		server := httptest.NewUnstartedServer(handler)
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		if server.EnableHTTP2 = name == "SECURE"; name == "SECURE" || name == "RAW" {
			server.StartTLS()
		} else {
			server.Start()
		}
		t.Cleanup(server.Close)
		servers[name], r.Env = server, append(r.Env, name+"="+server.URL)
	}
	servers["GONE"].Close()
	roots, certificate := x509.NewCertPool(), servers["SECURE"].Certificate()
	roots.AddCert(certificate)
	r.Env = append(r.Env, "AUTHORITY="+string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})))
	r.host.Network = &hostapi.Network{Client: hostapi.NewClient(hostapi.ClientOptions{RootCAs: roots})}
	t.Cleanup(r.host.Network.Client.Close)
	for name, server := range servers {
		grant, err := hostapi.ParseGrant(cmp.Or(map[string]string{"RAW": "tcp://" + server.Listener.Addr().String()}[name], server.URL))
		must(t, err)
		r.host.Network.Hosts = append(r.host.Network.Hosts, grant)
	}
	r.Memory = 40 << 20 // less than the largest body
	return r
}

func TestFetch(t *testing.T) {
	online(t).want(t, fixture(t, "network/fetch.mjs"), `200 OK POST a=1 t 2 é [ 'a=1', 'b=2' ]
PUT   3145728 xxxxxxxxxxxxxxxxxxxx
v a.txt content
404 false Not Found
true /echo?after 302
{ packed: true } null
[ 'met', 'met', 'met' ]
first
second
67108864 bytes
40 unread, and the first: GET 0  0 
100 at once
TimeoutError
why
TypeError fetch failed: unexpected EOF
TypeError fetch failed: connection refused
TypeError fetch failed: is not granted
at /plugin/fetch.mjs
`)
}

func TestPythonOnAnHTTPGrant(t *testing.T) {
	online(t).want(t, fixture(t, "network/urls.py"), `200 OK b'POST a=1 t 2 \xc3\xa9' ['a=1', 'b=2']
b'PUT   3145728 xxxxxxxxxxxxxxxxxxxx'
b'PUT   4 abcd'
/echo?after b''
b'first\n' b'second\n'
67108864 bytes
40 on one connection
HTTPError 404
TimeoutError timed out
ConnectionAbortedError EOF
URLError connection refused
URLError is not granted
PermissionError is granted only for HTTP
[b'met', b'met', b'met']
`)
}

func TestConnectingAloneOnAnHTTPGrantFails(t *testing.T) {
	const probe = "import os, socket; socket.create_connection(('127.0.0.1', int(os.environ['GONE'].split(':')[2])))"
	if got := online(t).run(t.Context(), load(t, folder("a.py", probe))); got.Err == nil || !strings.Contains(got.Err.Error(), `add "tcp://127.0.0.1:`) {
		t.Errorf("it ended as %+v", got)
	}
}

func TestPythonOnASocketGrant(t *testing.T) {
	r := online(t)
	r.host.Network.Client = hostapi.NewClient(hostapi.ClientOptions{RootCAs: x509.NewCertPool()}) // which trusts nobody
	r.want(t, fixture(t, "network/sockets.py"), `b'GET own  0 '
SSLCertVerificationError
SSLCertVerificationError
SSLError
TimeoutError
[] 1
BlockingIOError
b'HTTP' b'HTTP/1.0 200'
[b'met', b'met', b'met']
`)
}
