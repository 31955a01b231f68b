// Package hostapi is what plugins import from the module "wasched": a log, queries about
// schedules, the job's state, and HTTP and sockets to granted hosts. It serves Extism's imports as well.
//
// Give [Functions] to the runtime once, and tell each run who it is with [With]:
//
//	sandbox := runtime.New(runtime.Options{Functions: hostapi.Functions()})
//	…
//	host := &hostapi.Host{Job: "report", Log: log}
//	defer host.Close()
//	result := host.Finish(plugin.Run(hostapi.With(ctx, host), spec))
//
// Every function follows the same conventions. Text is UTF-8, passed as a pointer and a
// length. Times are Unix milliseconds. A function that takes a buffer and its capacity
// returns the full length of its answer, and writes only if that fits. A negative result
// is an error. A range outside the guest's memory fails the run.
//
// No length that a guest passes decides how much the host allocates, or how long it works
// without a look at the run's deadline.
package hostapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/tetratelabs/wazero/api"

	"github.com/wasched/wasched/runtime"
)

// Module is the name that plugins import from.
const Module = "wasched"

// Host is one run's view of the world. Its zero value grants nothing.
type Host struct {
	Job  string         // the job that is running
	Zone *time.Location // that job's; default: the machine's
	Log  Logger         // default: messages are dropped
	Jobs Directory      // default: no job can be seen

	Now     func() time.Time // what wake counts from; default: [time.Now]
	MinWake time.Duration    // how soon a wake may be
	Wake    time.Time        // set by the guest's last call of wake

	State   *State   // default: denied
	Network *Network // default: denied

	// Only a plugin that imports from [ExtismModule] uses these.
	Input  io.Reader // read whole at its first use; default: empty
	Output io.Writer // written by [Host.Finish]; default: discarded
	Config []string  // as KEY=value; of equal keys the last wins

	requests  []*request // by handle
	httpError string     // of the last function of the network that failed
	extism    *extism    // nil until it is used
}

// Close ends the requests that the run left open. Call it once the run has returned.
func (h *Host) Close() {
	for _, r := range h.requests {
		if r != nil {
			r.close()
		}
	}
	h.requests = nil
}

// Logger takes what a plugin logs.
type Logger interface {
	// Log is called on the run's goroutine, with at most 64KiB: a longer message comes in
	// pieces. text is the guest's own memory. It is valid only during the call, and may hold
	// any bytes.
	Log(level slog.Level, text []byte)
}

// Directory answers one job's questions about jobs, and enforces its grant.
type Directory interface {
	// Visible returns the names of the jobs that may be seen. The caller does not modify them.
	Visible() []string
	// Info describes a job. It returns [ErrDenied] for a name outside the grant, whether or
	// not there is such a job, and otherwise [ErrNotFound] if there is none.
	Info(name string) (JobInfo, error)
}

// JobInfo is all that a plugin can learn about a job. It is sent as JSON.
type JobInfo struct {
	Name       string    `json:"name"`
	Schedule   string    `json:"schedule"`
	Timezone   string    `json:"timezone"`
	Next       time.Time `json:"next,omitzero"` // left out if no slot is to come
	LastStatus string    `json:"last_status"`   // empty before the first record
}

// The errors of a [Directory]. Any other reaches the guest as an I/O error.
var (
	ErrNotFound = errors.New("no such job")
	ErrDenied   = errors.New("not granted")
)

// The results by which a guest learns of an error.
const (
	codeNotFound = -1
	codeDenied   = -2
	codeInvalid  = -3
	codeLimit    = -4
	codeIO       = -5
	codeAgain    = -6 // from a request that is set not to wait
)

// failure is an error that has its own code.
type failure struct {
	code int64
	text string
}

func (f *failure) Error() string { return f.text }

func failf(code int64, format string, args ...any) error {
	return &failure{code, fmt.Sprintf(format, args...)}
}

// clip cuts a guest's text to limit bytes. It always marks the cut, by which a secret that
// it splits can be found and masked.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}

func codeOf(err error) int64 {
	if f, ok := errors.AsType[*failure](err); ok {
		return f.code
	}
	switch {
	case errors.Is(err, ErrNotFound):
		return codeNotFound
	case errors.Is(err, ErrDenied):
		return codeDenied
	}
	return codeIO
}

type hostKey struct{}

// With returns a context for [runtime.Plugin.Run] in which the functions serve h.
func With(ctx context.Context, h *Host) context.Context {
	return context.WithValue(ctx, hostKey{}, h)
}

func hostOf(ctx context.Context) *Host {
	if h, _ := ctx.Value(hostKey{}).(*Host); h != nil {
		return h
	}
	return &Host{}
}

const i32, i64 = api.ValueTypeI32, api.ValueTypeI64

type types = []api.ValueType

// Functions returns the functions of [Module] and [ExtismModule], for [runtime.Options].
func Functions() []runtime.Function {
	return append([]runtime.Function{
		function("log", types{i32, i32, i32}, nil, log),
		function("next_time", types{i32, i32, i64}, types{i64}, nextTime),
		function("job_info", types{i32, i32, i32, i32}, types{i32}, jobInfo),
		function("list_jobs", types{i32, i32}, types{i32}, listJobs),
		function("wake", types{i32, i32}, types{i64}, wake),
		function("kv_get", types{i32, i32, i32, i32}, types{i32}, kvGet),
		function("kv_set", types{i32, i32, i32, i32}, types{i32}, kvSet),
		function("kv_delete", types{i32, i32}, types{i32}, kvDelete),
		function("kv_keys", types{i32, i32}, types{i32}, kvKeys),
		function("http_open", types{i32, i32, i32, i32, i32, i32}, types{i32}, networkFunction(httpOpen)),
		function("http_timeout", types{i32, i32}, types{i32}, onHandle(httpTimeout)),
		function("http_no_redirect", types{i32}, types{i32}, onHandle(httpNoRedirect)),
		function("http_nonblock", types{i32}, types{i32}, onHandle(httpNonblock)),
		function("http_write", types{i32, i32, i32}, types{i32}, onHandle(httpWrite)),
		function("http_send", types{i32}, types{i32}, onHandle(httpSend)),
		function("http_headers", types{i32, i32, i32}, types{i32}, onHandle(httpHeaders)),
		function("http_url", types{i32, i32, i32}, types{i32}, onHandle(httpURL)),
		function("http_read", types{i32, i32, i32}, types{i32}, onHandle(httpRead)),
		function("http_close", types{i32}, types{i32}, onHandle(httpClose)),
		function("http_error", types{i32, i32}, types{i32}, httpError),
		function("tcp_connect", types{i32, i32, i32}, types{i32}, networkFunction(tcpConnect)),
		function("tcp_begin", types{i32, i32, i32}, types{i32}, networkFunction(tcpBegin)),
		function("tcp_finish", types{i32}, types{i32}, onSocket((*socket).finish)),
		function("tls_trust", types{i32, i32, i32}, types{i32}, networkFunction(tlsTrust)),
		function("tls_start", types{i32}, types{i32}, onSocket((*socket).startTLS)),
		function("tls_begin", types{i32}, types{i32}, onSocket((*socket).beginTLS)),
	}, extismFunctions()...)
}

// UsesNetwork reports whether a plugin imports a function by which it could use a grant of hosts.
func UsesNetwork(p *runtime.Plugin) bool {
	return p.ImportsFunction(Module, "http_open") || p.ImportsFunction(ExtismModule, "http_request") ||
		p.ImportsFunction(Module, "tcp_connect") || p.ImportsFunction(Module, "tcp_begin")
}

func function(name string, params, results []api.ValueType, body func(call) int64) runtime.Function {
	return runtime.Function{
		Module: Module, Name: name, Params: params, Results: results,
		Call: func(ctx context.Context, g *runtime.Guest, stack []uint64) {
			result := body(call{hostOf(ctx), g, stack})
			switch {
			case len(results) == 0:
			case results[0] == api.ValueTypeI32:
				stack[0] = api.EncodeI32(int32(result))
			default:
				stack[0] = api.EncodeI64(result)
			}
		},
	}
}

// call is one call of a function.
type call struct {
	host   *Host
	guest  *runtime.Guest
	params []uint64
}

// span returns the guest's memory that parameters i and i+1 give as a pointer and a length.
func (c call) span(i int) []byte {
	return c.guest.Read(api.DecodeU32(c.params[i]), api.DecodeU32(c.params[i+1]))
}

// reply returns the length of answer, and copies it to buf if it fits.
func reply(buf, answer []byte) int64 {
	if len(answer) <= len(buf) {
		copy(buf, answer)
	}
	return int64(len(answer))
}
