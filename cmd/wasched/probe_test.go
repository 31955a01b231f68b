package main

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// This file holds the servers that the guests of testdata/probes talk to, and what those print.

const filesSay = `relative a note
absolute a note
temporary kept
not found true
`

const probeSays = `next 86400000
invalid true
wake true
job true
hidden true
jobs ["probe"]
values 0 5000
keys ["big","empty"]
deleted true true
missing true
input 9000 0 true true
status 201
header true
body 90000 ping-pong
denied true true
timeout true
together abc
unanswered true
redirect 201 302
echo ping
counted 1048576
tls yes secret
misnamed true true
no socket true true
silent true true
` + filesSay + "left\n"

const pythonProbeSays = filesSay + `nameless b'kept' /tmp []
root / ['dev', 'in', 'job', 'tmp']
null 4 ''
zone 2027-06-01 02:00:00+02:00
`

// probeEntry starts the servers that a probe calls, makes its folders, and returns its entry.
func (w *workshop) probeEntry() string {
	w.write("in/note.txt", "a note")
	w.sh("mkdir out")
	granted := httptest.NewServer(probeSite())
	w.t.Cleanup(granted.Close)
	forbidden := httptest.NewServer(http.NotFoundHandler())
	w.t.Cleanup(forbidden.Close)
	identity, err := tls.X509KeyPair(w.trustLocalhost())
	if err != nil {
		w.t.Fatal(err)
	}

	echo := serveProbes(w.t, func(conn net.Conn) { _, _ = io.Copy(conn, conn) })
	count := serveProbes(w.t, func(conn net.Conn) { // silent until its peer has finished
		n, _ := io.Copy(io.Discard, conn)
		fmt.Fprint(conn, n)
	})
	secureEcho := serveProbes(w.t, func(conn net.Conn) {
		_, _ = io.ReadFull(conn, make([]byte, len("TLS?")))
		fmt.Fprint(conn, "yes")
		secure := tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{identity}})
		defer secure.Close()
		_, _ = io.Copy(secure, secure)
	})
	return fmt.Sprintf(`[jobs.first]
schedule = "manual"

[jobs.probe]
after = ["first"]
stdin = "`+strings.Repeat("x", 9000)+`"
plugin = "counter"
dirs = ["./in:/in", "./out:/out:rw"]
hosts = ["%[1]s", "tcp://localhost:%[4]d", "tcp://localhost:%[5]d", "tcp://localhost:%[6]d", "tcp://127.0.0.1:%[6]d"]

[jobs.probe.env]
ECHO = "%[1]s/echo"
SILENT = "%[1]s/silent"
TOGETHER = "%[1]s/together"
MOVED = "%[1]s/moved"
FORBIDDEN = "%[2]s"
HTTP_PORT = "%[3]d"
ECHO_PORT = "%[4]d"
COUNT_PORT = "%[5]d"
TLS_PORT = "%[6]d"`, granted.URL, forbidden.URL, granted.Listener.Addr().(*net.TCPAddr).Port, echo, count, secureEcho)
}

func probeSite() http.HandlerFunc {
	var arrived atomic.Int32
	together := make(chan struct{})
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch r.URL.Path {
		case "/silent":
			<-r.Context().Done()
		case "/together": // a guest that waits for one of these at a time never ends
			if arrived.Add(1) == 3 {
				close(together)
			}
			select {
			case <-together:
				_, _ = w.Write(body)
			case <-r.Context().Done():
			}
		case "/moved":
			http.Redirect(w, r, "/echo", http.StatusFound)
		default:
			w.Header().Set("X-Seen", r.Method+" "+r.Header.Get("X-Token"))
			w.WriteHeader(http.StatusCreated)
			_, _ = w.Write(bytes.Repeat(body, 10_000)) // the probe counts what arrives
		}
	}
}

// serveProbes serves connections on loopback until the test ends, and returns the port.
func serveProbes(t *testing.T, serve func(net.Conn)) int {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

// trustLocalhost makes a certificate for the name localhost, and not for its address. It
// becomes the only one that the workshop's wasched trusts.
func (w *workshop) trustLocalhost() (certificate, key []byte) {
	if runtime.GOOS == "darwin" {
		w.t.Skip("on macOS, Go ignores SSL_CERT_FILE")
	}
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		w.t.Fatal(err)
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "test"}, DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err = x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(err, keyErr); err != nil {
		w.t.Fatal(err)
	}
	certificate = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	w.write("localhost.crt", string(certificate))
	w.env = append(w.env, "SSL_CERT_FILE="+filepath.Join(w.dir, "localhost.crt"))
	return certificate, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}
