package main

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/runtime"
)

var extismFolder = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/extism/go-sdk").Output()
})

// prebuilt loads one of the plugins that come with Extism's SDK.
func prebuilt(t testing.TB, name string) *runtime.Plugin {
	t.Helper()
	folder, err := extismFolder()
	if err != nil {
		t.Fatal(err)
	}
	wasm, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(folder)), "wasm", name+".wasm"))
	if err != nil {
		t.Fatal(err)
	}
	sandbox := runtime.New(runtime.Options{Functions: hostapi.Functions()})
	t.Cleanup(func() { sandbox.Close() })
	plugin, err := sandbox.Load(t.Context(), wasm)
	if err != nil {
		t.Fatal(err)
	}
	return plugin
}

func callExtism(t testing.TB, p *runtime.Plugin, h *hostapi.Host, spec runtime.Spec, input string) (runtime.Result, string) {
	var output strings.Builder
	h.Input, h.Output = strings.NewReader(input), &output
	spec.Args, spec.Timeout = []string{"job"}, time.Hour
	defer h.Close()
	return h.Finish(p.Run(hostapi.With(t.Context(), h), spec)), output.String()
}

func stateOf(values map[string][]byte) *hostapi.State {
	return hostapi.NewState(func(context.Context) (map[string][]byte, error) { return values, nil })
}

func TestExtismPluginsRunUnchanged(t *testing.T) {
	for _, c := range []struct{ plugin, entry, config, input, output, reason string }{
		{plugin: "alloc", entry: "run_test"},
		{plugin: "hello", entry: "run_test", output: "Hello, world!"},
		{plugin: "hello_haskell", entry: "testing", config: "greeting=Howdy", input: "John", output: "Howdy, John"},
		{plugin: "fail", entry: "run_test", reason: "Some error message"},
		{plugin: "config", entry: "run_test", config: "thing=a=b", output: `{"config": "a=b"}`},
		{plugin: "config", entry: "run_test", output: `{"config": "<unset by host>"}`},
		{plugin: "exit", config: "code=3", reason: "exit code 3"},
		{plugin: "input_offset", entry: "input_offset_length", input: "hello", output: "\x05\x00\x00\x00\x00\x00\x00\x00"},
		{plugin: "std_command", input: "ben", output: "hello ben"},
	} {
		t.Run(c.plugin, func(t *testing.T) {
			h := &hostapi.Host{Config: strings.Fields(c.config)}
			result, output := callExtism(t, prebuilt(t, c.plugin), h, runtime.Spec{Entry: c.entry}, c.input)
			reason := ""
			if result.Err != nil {
				reason, _, _ = strings.Cut(result.Err.Error(), "\n")
			}
			if output != c.output || reason != c.reason {
				t.Errorf("got %q and the error %v", output, result.Err)
			}
		})
	}
}

func TestExtismVarsAreTheState(t *testing.T) {
	plugin, spec := prebuilt(t, "count_vowels"), runtime.Spec{Entry: "count_vowels"}
	var stored map[string][]byte
	for _, total := range []int{30_000, 60_000} {
		h := &hostapi.Host{State: stateOf(stored)}
		result, output := callExtism(t, plugin, h, spec, strings.Repeat("hello world", 10_000))
		if want := fmt.Sprintf(`{"count":30000,"total":%d,"vowels":"aeiouAEIOU"}`, total); result.Err != nil || output != want {
			t.Fatalf("got %q, %v", output, result.Err)
		}
		stored = h.State.Changes()
	}

	h := &hostapi.Host{State: stateOf(map[string][]byte{"a": binary.LittleEndian.AppendUint32(nil, 10)})}
	result, _ := callExtism(t, prebuilt(t, "var"), h, runtime.Spec{Entry: "run_test"}, "")
	if got := h.State.Changes()["a"]; result.Err != nil || len(got) == 0 || got[0] != 20 {
		t.Errorf("got %v, %v", got, result.Err)
	}

	spec.Memory = 4 << 20
	if result, _ := callExtism(t, plugin, &hostapi.Host{}, spec, strings.Repeat("a", 8<<20)); result.Status != runtime.OutOfMemory {
		t.Errorf("an input over the budget: %s, %v", result.Status, result.Err)
	}
}

type extismLog []string

func (l *extismLog) Log(level slog.Level, text []byte) {
	*l = append(*l, fmt.Sprintf("%v %s", level, text))
}

func TestExtismLogs(t *testing.T) {
	var got extismLog
	result, _ := callExtism(t, prebuilt(t, "log"), &hostapi.Host{Log: &got}, runtime.Spec{Entry: "run_test"}, "")
	const want = "DEBUG this is a debug log|INFO this is an info log|WARN this is a warning log|ERROR this is an error log"
	if result.Err != nil || strings.Join(got, "|") != want {
		t.Errorf("got %q, %v", got, result.Err)
	}
}

func TestExtismPluginsReadAGrantedFolder(t *testing.T) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "test.txt"), []byte("from the host"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, spec := range map[string]runtime.Spec{
		"read_write": {Entry: "try_read", Mounts: []runtime.Mount{{Host: folder, Guest: "/mnt"}}},
		"fs":         {Entry: "run_test", Mounts: []runtime.Mount{{Host: folder, Guest: "/mnt", Writable: true}}}, // it writes the file back
	} {
		h := &hostapi.Host{Config: []string{"path=/mnt/test.txt"}}
		if result, output := callExtism(t, prebuilt(t, name), h, spec, ""); result.Err != nil || output != "from the host" {
			t.Errorf("%s: got %q, %v", name, output, result.Err)
		}
	}
}

func TestExtismHTTPGoesThroughTheGrant(t *testing.T) {
	const name = "jsonplaceholder.typicode.com" // built into the plugin "http"
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Seen", r.Method+" "+r.Header.Get("X-Key"))
		fmt.Fprint(w, r.Host+r.URL.Path)
	}))
	certificate, roots := certificateFor(t, name)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.StartTLS()
	defer server.Close()
	// Every name resolves to loopback, and every dial ends at the server above.
	client := hostapi.NewClient(hostapi.ClientOptions{
		RootCAs: roots,
		Resolve: func(context.Context, string) ([]netip.Addr, error) { return []netip.Addr{netip.IPv6Loopback()}, nil },
		Dial: func(ctx context.Context, _ netip.AddrPort) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
		},
	})
	defer client.Close()
	grant, err := hostapi.ParseGrant(name)
	if err != nil {
		t.Fatal(err)
	}
	granted := &hostapi.Network{Client: client, Hosts: []hostapi.Grant{grant}, Private: true}

	plugin, spec := prebuilt(t, "http"), runtime.Spec{Entry: "run_test"}
	if result, output := callExtism(t, plugin, &hostapi.Host{Network: granted}, spec, ""); result.Err != nil || output != name+"/todos/1" {
		t.Errorf("got %q, %v", output, result.Err)
	}
	for fix, network := range map[string]*hostapi.Network{
		`add "` + name + `"`: {Client: client, Private: true},
		"private_network":    {Client: client, Hosts: granted.Hosts},
	} {
		if result, _ := callExtism(t, plugin, &hostapi.Host{Network: network}, spec, ""); !strings.Contains(fmt.Sprint(result.Err), fix) {
			t.Errorf("want a refusal with %s, got %v", fix, result.Err)
		}
	}

	result, output := callExtism(t, prebuilt(t, "http_headers"), &hostapi.Host{Network: granted}, runtime.Spec{Entry: "http_get"},
		`{"url":"https://`+name+`","method":"put","headers":{"x-key":"k"}}`)
	if result.Err != nil || !strings.Contains(output, `"x-seen":"PUT k"`) {
		t.Errorf("got %q, %v", output, result.Err)
	}
}

func BenchmarkExtismInput(b *testing.B) {
	plugin, input := prebuilt(b, "count_vowels"), strings.Repeat("hello world", 100_000)
	b.SetBytes(int64(len(input)))
	for b.Loop() {
		if result, _ := callExtism(b, plugin, &hostapi.Host{State: stateOf(nil)}, runtime.Spec{Entry: "count_vowels"}, input); result.Err != nil {
			b.Fatal(result.Err)
		}
	}
}

func certificateFor(t *testing.T, name string) (tls.Certificate, *x509.CertPool) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().AddDate(1, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AddCert(leaf)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, roots
}
