package web

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

const patience = 60 * time.Second

type testLog struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *testLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *testLog) count(text string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Count(l.text.String(), text)
}

func listen(t *testing.T, o Options) (*Server, *testLog) {
	log := &testLog{}
	o.Address = "127.0.0.1:0"
	s, err := Listen(o, t.TempDir(), slog.New(slog.NewTextHandler(log, nil)))
	must(t, err)
	t.Cleanup(s.Close)
	s.http.ReadHeaderTimeout, s.http.ReadTimeout = 0, 0 // however slow the machine
	return s, log
}

func save(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]string{
		"127.0.0.1:7070": "127.0.0.1:7070", "7070": "127.0.0.1:7070", ":7070": ":7070", "[::1]:0": "[::1]:0", "localhost:80": "localhost:80",
		"": "", "localhost": "", "localhost:": "", "http://localhost:7070": "", "http://localhost": "", "70700": "", "-1": "", "::1:7070": "",
	} {
		if got, err := ParseAddress(text); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestTokenFiles(t *testing.T) {
	for _, content := range []string{token, token + "\n", "\ufeff" + token + "\r\n", " " + token + " \n\n"} {
		if got, err := readToken(save(t, content)); got != token {
			t.Errorf("%q gives %q, %v", content, got, err)
		}
	}
	for content, want := range map[string]string{
		"": "is empty", "\ufeff\r\n": "is empty", "hunter2\n": "too short", token + "\n" + token: "one word", token + "é": "ASCII",
		"\xff\xfe" + strings.Join(strings.Split(token, ""), "\x00"): "UTF-8", strings.Repeat("x", 3*maxToken): "over the limit",
	} {
		path := save(t, content)
		_, err := readToken(path)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) || strings.Contains(err.Error(), token) {
			t.Errorf("%.40q gives %v, want %q", content, err, want)
		}
	}
}

func TestEachFolderGetsAPrivateToken(t *testing.T) {
	one, _ := listen(t, Options{})
	two, _ := listen(t, Options{})
	if one.guard.token == two.guard.token {
		t.Error("two folders have one token")
	}
	info, err := os.Stat(one.options.TokenFile)
	must(t, err)
	if runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file's mode is %s", info.Mode())
	}
}

func TestListenRefuses(t *testing.T) {
	taken, _ := listen(t, Options{})
	certPEM, _ := newCertificate(t)
	_, otherKey := newCertificate(t)
	absent := filepath.Join(t.TempDir(), "absent")
	for want, o := range map[string]Options{
		"cannot listen on " + taken.address().String(): {},
		"read the token: open " + absent:               {TokenFile: absent},
		"is empty":                                     {MetricsTokenFile: save(t, "")},
		"opens everything":                             {TokenFile: save(t, token), MetricsTokenFile: save(t, token+"\n")},
		"read the certificate: open " + absent:         {CertFile: absent, KeyFile: save(t, otherKey)},
		"does not match":                               {CertFile: save(t, certPEM), KeyFile: save(t, otherKey)},
	} {
		o.Address = taken.address().String()
		if _, err := Listen(o, t.TempDir(), slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// elsewhere is a listener of loopback that claims another address.
type elsewhere struct {
	net.Listener
	ip net.IP
}

func (l elsewhere) Addr() net.Addr { return &net.TCPAddr{IP: l.ip, Port: 7070} }

func TestPlainHTTPBeyondLoopbackIsWarnedOf(t *testing.T) {
	certPEM, keyPEM := newCertificate(t)
	for _, c := range []struct {
		ip       net.IP
		options  Options
		warnings int
		link     string
	}{
		{net.IPv4(127, 0, 0, 1), Options{}, 0, "http://127.0.0.1:7070/sign-in?token="},
		{net.IPv6unspecified, Options{}, 1, "http://localhost:7070/sign-in?token="},
		{net.IPv6unspecified, Options{CertFile: save(t, certPEM), KeyFile: save(t, keyPEM)}, 0, "https://localhost:7070/sign-in?token="},
	} {
		s, log := listen(t, c.options)
		s.listener = elsewhere{s.listener, c.ip}
		s.Serve(testSite(t))
		if log.count("without TLS") != c.warnings || log.count(s.guard.token) > 0 || s.SignInLink() != c.link+s.guard.token {
			t.Errorf("%s: the link is %s, and the log has:\n%s", c.ip, s.SignInLink(), &log.text)
		}
	}
}

func newCertificate(t *testing.T) (certPEM, keyPEM string) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{{127, 0, 0, 1}}, NotBefore: time.Unix(0, 0), NotAfter: time.Now().AddDate(1, 0, 0)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}

// visit follows a link to its end, as a new browser that trusts one certificate.
func visit(t *testing.T, link, certPEM string) {
	t.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(certPEM))
	jar, err := cookiejar.New(nil)
	must(t, err)
	client := http.Client{Jar: jar, Timeout: patience, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	response, err := client.Get(link)
	must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || response.Request.URL.RawQuery != "" {
		t.Fatalf("%s ends at %s with %s", link, response.Request.URL, response.Status)
	}
}

func TestARenewedCertificateIsPickedUp(t *testing.T) {
	oldCert, oldKey := newCertificate(t)
	newCert, newKey := newCertificate(t)
	o := Options{TokenFile: save(t, token), CertFile: save(t, "\ufeff"+strings.ReplaceAll(oldCert, "\n", "\r\n")), KeyFile: save(t, oldKey)}
	s, log := listen(t, o)
	s.Serve(testSite(t))
	visit(t, s.SignInLink(), oldCert)

	must(t, os.WriteFile(o.CertFile, []byte(newCert), 0o600))
	visit(t, s.SignInLink(), oldCert)
	must(t, os.Remove(o.KeyFile))
	visit(t, s.SignInLink(), oldCert)
	must(t, os.WriteFile(o.KeyFile, []byte(newKey), 0o600))
	visit(t, s.SignInLink(), newCert)
	if warned, loaded := log.count("stays in use"), log.count("loaded the new"); warned != 2 || loaded != 1 {
		t.Errorf("%d warnings and %d loads, want 2 and 1", warned, loaded)
	}
}

func TestIdleClientsMakeRoom(t *testing.T) {
	const extra = 10
	s, _ := listen(t, Options{})
	s.Serve(testSite(t))
	idle := make([]net.Conn, maxConnections+extra)
	for i := range idle {
		conn, err := net.Dial("tcp", s.address().String())
		must(t, err)
		defer conn.Close()
		idle[i] = conn
	}
	visit(t, s.url()+"/healthz", "")

	// So many have to go, whichever order the system accepted them in.
	ended := make(chan error, len(idle))
	for _, conn := range idle {
		must(t, conn.SetReadDeadline(time.Now().Add(patience)))
		go func() {
			_, err := conn.Read(make([]byte, 1))
			ended <- err
		}()
	}
	for range extra + 1 {
		if err := <-ended; !errors.Is(err, io.EOF) {
			t.Fatalf("a connection past the limit was not closed: %v", err)
		}
	}
}
