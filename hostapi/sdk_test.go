package hostapi_test

import (
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/runtime"
)

// loadGo builds a program of testdata, and loads it.
func loadGo(t *testing.T, name string) *runtime.Plugin {
	wasm := filepath.Join(t.TempDir(), name+".wasm")
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", wasm, "./testdata/"+name)
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0", "GOFLAGS=")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return load(t, wasm)
}

func TestGoSDK(t *testing.T) {
	var got strings.Builder
	ctx := hostapi.With(t.Context(), &hostapi.Host{
		Job:  "report",
		Zone: tokyo,
		Log:  logFunc(func(level slog.Level, text []byte) { fmt.Fprintf(&got, "%v %q\n", level, text) }),
		Jobs: manyNames(300), // more than the SDK's first buffer holds
	})
	result := loadGo(t, "probe").Run(ctx, runtime.Spec{
		Args: []string{"report"},
		Env: []string{
			"WASCHED_JOB=report", "WASCHED_RUN=1042", "WASCHED_ATTEMPT=2",
			"WASCHED_DUE=2027-06-01T10:00:00.5+09:00", "WASCHED_TIMEZONE=Asia/Tokyo",
		},
		Stdout:  &got,
		Stderr:  &got,
		Timeout: time.Hour,
	})

	const want = `report 1042 2 2027-06-01T10:00:00.5+09:00 Asia/Tokyo
DEBUG ""
WARN "21°"
2027-06-02T09:00:00+09:00 <nil>
0001-01-01T00:00:00Z <nil>
0001-01-01T00:00:00Z next time of "61 * * * *": invalid
true
"report" "@daily" "Asia/Tokyo" 2027-06-02T00:00:00+09:00 "ok" <nil>
"idle" "manual" "UTC" 0001-01-01T00:00:00Z "" <nil>
"" "" "" 0001-01-01T00:00:00Z "" job "gone": not found
"" "" "" 0001-01-01T00:00:00Z "" job "secret": not granted to this job
"" "" "" 0001-01-01T00:00:00Z "" job "broken": the host could not answer
300 job-299 <nil>
`
	if result.Err != nil || got.String() != want {
		t.Errorf("%v; got\n%s\nwant\n%s", result.Err, &got, want)
	}
}
