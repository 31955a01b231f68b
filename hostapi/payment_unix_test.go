//go:build unix

package hostapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/runtime"
	"github.com/wasched/wasched/runtime/descriptor"
)

// limitDescriptors lowers the process's real limit for the rest of a test.
func limitDescriptors(t *testing.T, limit uint64) {
	var before syscall.Rlimit
	set := func(limit syscall.Rlimit) {
		if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
			t.Fatal(err)
		}
	}
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &before); err != nil {
		t.Fatal(err)
	}
	set(syscall.Rlimit{Cur: limit, Max: before.Max})
	t.Cleanup(func() { set(before) })
}

func TestGreedyRequestsLeaveConnectionsForAQuietRun(t *testing.T) {
	limitDescriptors(t, 160) // 20 beyond the first few of each run
	n := newNetwork(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") })
	sendAll := func(s script) (sent int) {
		for h := s.do("http_open", "GET", "http://a.example.com", ""); h >= 0; h = s.do("http_open", "GET", "http://a.example.com", "") {
			s.want(200, "http_send", h)
			sent++
		}
		return sent
	}
	// Each run goes on while those after it do.
	var nest func(wants ...int)
	nest = func(wants ...int) {
		play(t, n.host(sites...), func(s script) {
			if len(wants) == 0 {
				s.wantGet("https://a.example.com", 200, "hello")
				return
			}
			if got := sendAll(s); got != wants[0] {
				t.Errorf("a run sent %d requests, want %d", got, wants[0])
			}
			s.wantGet("http://a.example.com", -4, "open: close")
			nest(wants[1:]...)
		})
	}
	for range 2 { // the second time shows that all was given back
		nest(hostapi.MaxRequests, descriptor.Few+8, descriptor.Few+2, descriptor.Few) // the second leaves the third some
	}
}

func TestIdleConnectionsAreBounded(t *testing.T) {
	limitDescriptors(t, 160)
	n := newNetwork(t, hello)
	play(t, n.host("*.example.com", "http://*.example.com"), func(s script) {
		for i := range 40 {
			s.wantGet(fmt.Sprintf("%s://n%d.example.com", strings.Fields("https https http")[i%3], i), 200, "hello")
			if got := n.open.Load(); got > int64(descriptor.Idle()) {
				t.Errorf("after %d requests, %d connections are idle", i+1, got)
			}
		}
	})
}

func TestClosingIdleConnectionsFailsNoRequest(t *testing.T) {
	limitDescriptors(t, 160)
	n := newNetwork(t, hello)
	var runs sync.WaitGroup
	for run := range 4 {
		runs.Go(func() {
			result := runScript(t.Context(), t, n.host("*.example.com", "http://*.example.com"), runtime.Spec{Timeout: time.Hour}, func(s script) {
				for i := range 50 {
					url := fmt.Sprintf("%s://n%d.example.com", []string{"https", "http"}[run%2], i%9)
					if status, text := s.fetch("POST", url, "", "not to be sent twice"); status != 200 {
						t.Errorf("%s: %d %s", url, status, text)
					}
				}
			})
			if result.Err != nil {
				t.Error(result.Err)
			}
		})
	}
	runs.Wait()
}
