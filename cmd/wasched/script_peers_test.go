package main

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// This file runs Debian's Python libraries as they come, against real servers.

// newLibraryWorkshop has a job "job" of a file from testdata/peers, with these of Debian's packages beside it.
func newLibraryWorkshop(t *testing.T, script, packages, toolchainWorks string) *workshop {
	w := newScriptWorkshop(t, "cd /usr/lib/python3/dist-packages && ls -d . "+packages+" && "+toolchainWorks)
	w.sh(`mkdir -p plugins/job && cp "$REPO/cmd/wasched/testdata/peers/` + script + `" plugins/job/main.py && here="$PWD" &&
		cd /usr/lib/python3/dist-packages && for name in ` + packages + `; do cp -RL "$name" "$here/plugins/job"; done`)
	w.configure("jobs.job.schedule = 'manual'")
	return w
}

func (w *workshop) wantPrinted(command, want string) {
	w.t.Helper()
	if got, log := w.sh(command); got != want {
		w.t.Errorf("%s printed\n%s%s\nwant\n%s", command, got, log, want)
	}
}

func TestPythonRequests(t *testing.T) {
	w := newLibraryWorkshop(t, "use_requests.py", "requests urllib3 idna certifi chardet six.py", "true")
	identity, err := tls.X509KeyPair(w.trustLocalhost())
	if err != nil {
		t.Fatal(err)
	}
	failures := 2
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, _, _ := r.BasicAuth()
		body, _ := io.ReadAll(r.Body)
		switch r.URL.Path {
		case "/login":
			http.SetCookie(w, &http.Cookie{Name: "session", Value: "1"})
			http.Redirect(w, r, "/echo?in", http.StatusTemporaryRedirect)
		case "/silent":
			<-r.Context().Done()
		case "/flaky":
			if failures--; failures >= 0 {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		default:
			fmt.Fprintf(w, `{"said": %q}`, fmt.Sprint(r.Method, " ", r.URL.RawQuery, " ", user, " ", r.Header.Get("Cookie"), " ", string(body)))
		}
	}))
	server.TLS, server.EnableHTTP2 = &tls.Config{Certificates: []tls.Certificate{identity}}, true
	server.StartTLS()
	defer server.Close()
	named := strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	w.wantPrinted(fmt.Sprintf("wasched exec job --host %s --host %s -- %[1]s", named, server.URL), `200 GET q=%C3%A9 ann  
POST in  session=1 {"a": 1} [307]
PUT    abcd
200
ReadTimeout
ConnectionError True
ConnectionError True
`)
}

func TestPythonPg8000(t *testing.T) {
	// Debian's pg8000 is from before Python 3.12 dropped distutils, and before PostgreSQL had SCRAM.
	w := newLibraryWorkshop(t, "use_pg8000.py", "pg8000 six.py ../../python3.*/distutils", "true")
	certificate, key := w.trustLocalhost()
	database := startShop(t, certificate, key)
	db, err := pgx.Connect(t.Context(), database.URL())
	if err == nil {
		defer db.Close(t.Context())
		_, err = db.Exec(t.Context(), `SET password_encryption = md5; ALTER USER reports PASSWORD 'db-sesame';
			DO $$BEGIN EXECUTE format('COPY (VALUES (''host all all 127.0.0.1/32 md5'')) TO %L', current_setting('hba_file')); END$$;
			SELECT pg_reload_conf()`)
	}
	if err != nil {
		t.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(database.Addr())
	w.wantPrinted("wasched exec job --host tcp://localhost:"+port+" -- "+port, "False süd 50.00 5005\nTrue süd 50.00 5005\n")
}

func TestPythonRedis(t *testing.T) {
	w := newLibraryWorkshop(t, "use_redis.py", "redis deprecated wrapt packaging async_timeout", "redis-server --version")
	_, key := w.trustLocalhost()
	w.write("localhost.key", string(key))
	plain, secure := sparePort(t), sparePort(t)
	log := bufio.NewScanner(w.start("redis-server --bind 127.0.0.1 --save '' --requirepass sesame --port " + plain + " --tls-port " + secure +
		" --tls-cert-file localhost.crt --tls-key-file localhost.key --tls-auth-clients no"))
	for log.Scan() && !strings.Contains(log.Text(), "Ready to accept") {
		t.Log(log.Text())
	}
	w.wantPrinted(fmt.Sprintf("wasched exec job --host tcp://localhost:%s --host tcp://localhost:%s -- %[1]s %[2]s", plain, secure),
		"[1, 2] 1000000 b'news'\n[3, 4] 1000000 b'news'\nb'4'\n")
}

// sparePort returns one that was free a moment ago.
func sparePort(t *testing.T) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func TestPythonSmtplib(t *testing.T) {
	w := newLibraryWorkshop(t, "use_smtplib.py", "", debianPython+" -c 'import aiosmtpd'")
	_, key := w.trustLocalhost()
	w.write("localhost.key", string(key))
	port := w.startMailServer("localhost.crt localhost.key reports@example.com mail-sesame mail")
	w.wantPrinted(fmt.Sprintf("wasched exec job --host tcp://localhost:%s --host tcp://127.0.0.1:%[1]s -- %[1]s", port), "sent\nSSLCertVerificationError\n")
	if message, _ := w.sh("cat mail/new/*"); strings.Count(message, "\nX-RcptTo: sales@example.com\n") != 1 || !strings.Contains(message, "süd: 50.00") {
		t.Errorf("the server got\n%s", message)
	}
}
