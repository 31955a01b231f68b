//go:build unix

package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const listenSchedules = "[jobs.hello]\nschedule = \"manual\"\nplugin = \"one\"\n"

// visitor is a client of a rig's daemon.
type visitor struct {
	*rig
	url   string
	roots *x509.CertPool
}

func visitRig(r *rig, flags ...string) visitor {
	r.start(append(flags, "--listen", "127.0.0.1:0")...)
	address := r.await("the address", func(e logEvent) bool { return e.Event == "listen" }).Address
	r.awaitMessage("ready")
	return visitor{rig: r, url: "http://" + address}
}

func (v visitor) expect(request, token string, status int, texts ...string) string {
	v.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(v.Context(), method, v.url+path, nil)
	v.must(err)
	r.Header.Set("Authorization", "Bearer "+token)
	client := http.Client{Timeout: patience, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: v.roots}, DisableKeepAlives: true}}
	response, err := client.Do(r)
	v.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	v.must(err)
	if response.StatusCode != status {
		v.Fatalf("%s: %s, want %d: %s", request, response.Status, status, body)
	}
	for _, text := range texts {
		if !strings.Contains(string(body), text) {
			v.Fatalf("%s does not have %q:\n%s", request, text, body)
		}
	}
	return string(body)
}

func (v visitor) tokenIn(folder string) string {
	data, err := os.ReadFile(filepath.Join(v.dir, folder, "token"))
	v.must(err)
	return strings.TrimSpace(string(data))
}

func saveInRig(r *rig, name, content string) {
	path := filepath.Join(r.dir, name)
	r.must(os.WriteFile(path+".new", []byte(content), 0o600))
	r.must(os.Rename(path+".new", path))
}

func TestListen(t *testing.T) {
	t.Parallel()
	r := newRig(t, listenSchedules, "one")
	v := visitRig(r)
	token := v.tokenIn(".wasched")
	v.expect("GET /healthz", "", 200, "ok")
	for _, path := range []string{"/", "/api/v1/jobs", "/metrics"} {
		v.expect("GET "+path, "", 401)
		v.expect("GET "+path, token, 200, "hello")
	}

	stalled, err := net.Dial("tcp", strings.TrimPrefix(v.url, "http://"))
	r.must(err)
	defer stalled.Close()
	_, err = io.WriteString(stalled, "POST /sign-in HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\ntoken=")
	r.must(err)
	v.expect("POST /api/v1/jobs/hello/trigger", token, 200)
	r.awaitMessage("hello ok")
	const lastSuccess = `wasched_job_last_success_timestamp_seconds{job_name="hello"} `
	v.expect("GET /metrics", token, 200, `wasched_job_runs_total{job_name="hello",status="ok"} 1`, lastSuccess, "wasched_config_ok 1")

	saveInRig(r, "schedules.toml", listenSchedules+"timout = \"1s\"\n")
	r.awaitMessage("not reloaded")
	v.expect("GET /metrics", token, 200, "wasched_config_ok 0", `wasched_reloads_total{result="error"} 1`)
	v.expect("GET /", token, 200, "timout")
	v.expect("GET /healthz", "", 200)
	saveInRig(r, "schedules.toml", listenSchedules+"env = { PASSWORD = swordfish }\n")
	r.await("the syntax error", func(e logEvent) bool {
		return strings.Contains(e.Error, "schedules.toml:4") && !strings.Contains(e.Error, "timout")
	})
	if page := v.expect("GET /", token, 200, "schedules.toml:4"); strings.Contains(page, "swordfish") {
		t.Errorf("the console shows an env value:\n%s", page)
	}
	saveInRig(r, "schedules.toml", listenSchedules)
	r.awaitMessage("no job changed")
	v.expect("GET /metrics", token, 200, "wasched_config_ok 1")
	r.end(syscall.SIGTERM) // which also finds that no link went to stderr

	if strings.Contains(visitRig(r).expect("GET /metrics", token, 200, lastSuccess), lastSuccess+"0\n") {
		t.Error("the restart forgot the last success")
	}
	r.end(syscall.SIGTERM)
	rehearsal := visitRig(r, "--rehearse")
	rehearsal.expect("GET /api/v1/clock", token, 401)
	rehearsal.expect("GET /api/v1/clock", v.tokenIn(".wasched/rehearsal"), 200)
	r.end(syscall.SIGTERM)
	for _, e := range r.log() {
		if strings.Contains(e.Msg, token) {
			t.Errorf("the log has the token: %s", e.Msg)
		}
	}
}

func TestListenWithTLSAndTokenFiles(t *testing.T) {
	t.Parallel()
	const token, metricsToken = "a-token-of-my-own-making", "a-token-for-prometheus"
	r := newRig(t, listenSchedules, "one")
	public, private, err := ed25519.GenerateKey(nil)
	r.must(err)
	template := &x509.Certificate{IPAddresses: []net.IP{{127, 0, 0, 1}}, NotBefore: time.Unix(0, 0), NotAfter: time.Now().AddDate(1, 0, 0)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	r.must(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	r.must(err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	saveInRig(r, "cert.pem", string(certPEM))
	saveInRig(r, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	saveInRig(r, "all.txt", "\ufeff"+token+"\r\n")
	saveInRig(r, "metrics.txt", metricsToken+"\n")

	v := visitRig(r, "--tls-cert", "cert.pem", "--tls-key", "key.pem", "--token-file", "all.txt", "--metrics-token-file", "metrics.txt")
	v.url, v.roots = strings.Replace(v.url, "http", "https", 1), x509.NewCertPool()
	v.roots.AppendCertsFromPEM(certPEM)
	v.expect("GET /api/v1/jobs", token, 200, "hello")
	v.expect("GET /metrics", metricsToken, 200, "wasched_healthy 1")
	v.expect("GET /api/v1/jobs", metricsToken, 403)
	r.end(syscall.SIGTERM)
}

func TestAPortInUseStartsNoJob(t *testing.T) {
	t.Parallel()
	r := newRig(t, "[jobs.one]\nschedule = \"@start\"\n", "one")
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	defer taken.Close()
	r.refused(taken.Addr().String()+": the port is in use", "run", "--listen", taken.Addr().String(), "--for", "1s")
	if records := r.history(); len(records) > 0 {
		t.Errorf("it ran %+v", records)
	}
}
