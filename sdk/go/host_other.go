//go:build !wasip1

package wasched

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"
	"unsafe"
)

// TestHost stands in for wasched in a native build. A test sets its fields, calls the job's
// code, and reads them. It enforces no grant or quota, and keeps the state of a failed run.
type TestHost struct {
	State map[string]string
	Logs  []Message
	Wakes []string // what was passed to Wake

	Jobs []Job                // what JobInfo and ListJobs know
	Next map[string]time.Time // the answer of NextTime and Wake for each schedule; never, for others

	// Handler answers every HTTP request. If it is nil, requests go over the network, but
	// only to localhost or a loopback address, such as an httptest.Server's.
	Handler http.Handler

	// Dial opens every socket. If it is nil, only localhost or a loopback address is reached.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// RootCAs are the authorities that StartTLS trusts. Default: the machine's.
	RootCAs *x509.CertPool

	echo bool
}

// Message is one call of [Log].
type Message struct {
	Level Level
	Text  string
}

var (
	hostMu sync.Mutex // guards host and its fields; not held while a request waits
	host   = &TestHost{State: map[string]string{}, echo: true}
)

// NewTestHost puts an empty host in place until the test ends. A program has one host at a
// time, so such tests cannot be parallel.
func NewTestHost(t interface{ Cleanup(func()) }) *TestHost {
	defer lock()()
	previous := host
	t.Cleanup(func() {
		defer lock()()
		host = previous
	})
	host = &TestHost{State: map[string]string{}}
	return host
}

func lock() (unlock func()) {
	hostMu.Lock()
	return hostMu.Unlock
}

const (
	codeNotFound = -1
	codeDenied   = -2
	codeInvalid  = -3
	codeIO       = -5
)

func answer(text string, buf *byte, size int32) int32 {
	if len(text) <= int(size) {
		copy(unsafe.Slice(buf, size), text)
	}
	return int32(len(text))
}

func answerJSON[T Job | []string](value T, buf *byte, size int32) int32 {
	text, err := json.Marshal(value)
	if err != nil {
		return codeIO
	}
	return answer(string(text), buf, size)
}

func hostLog(level int32, text string) {
	defer lock()()
	if host.echo {
		fmt.Fprintln(os.Stderr, text)
		return
	}
	host.Logs = append(host.Logs, Message{Level(level), text})
}

func hostNextTime(schedule string, _ int64) int64 {
	defer lock()()
	return max(host.Next[schedule].UnixMilli(), 0)
}

func hostWake(when string) int64 {
	defer lock()()
	host.Wakes = append(host.Wakes, when)
	return max(host.Next[when].UnixMilli(), 0)
}

func hostJobInfo(name string, buf *byte, size int32) int32 {
	defer lock()()
	for _, job := range host.Jobs {
		if job.Name == name || name == "" && job.Name == Current().Job {
			return answerJSON(job, buf, size)
		}
	}
	return codeNotFound
}

func hostListJobs(buf *byte, size int32) int32 {
	defer lock()()
	var names []string
	for _, job := range host.Jobs {
		names = append(names, job.Name)
	}
	return answerJSON(names, buf, size)
}

func hostKVGet(key string, buf *byte, size int32) int32 {
	defer lock()()
	value, ok := host.State[key]
	if !ok {
		return codeNotFound
	}
	return answer(value, buf, size)
}

func hostKVSet(key, value string) int32 {
	defer lock()()
	host.State[key] = value
	return 0
}

func hostKVDelete(key string) int32 {
	defer lock()()
	if _, ok := host.State[key]; !ok {
		return codeNotFound
	}
	delete(host.State, key)
	return 0
}

func hostKVKeys(buf *byte, size int32) int32 {
	defer lock()()
	return answerJSON(slices.Sorted(maps.Keys(host.State)), buf, size)
}
