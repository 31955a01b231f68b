package bridge

import (
	"encoding/binary"
	"net/http"
	"strings"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/internal/spell"
)

// maxFailure is the most bytes kept of the message of an exception.
const maxFailure = 500

// imports are the functions that a script calls as a plugin would. Each has a letter for a parameter:
//
//	n  a number
//	b  bytes, passed as a pointer and a length
//	p  bytes, passed as a pointer
//	v  bytes, passed as an array of one buffer
//	r  no argument: where WASI leaves its result
//	_  no argument: where it leaves something that is not wanted
var imports = map[string]map[string]string{
	hostapi.Module: {
		"log": "nb", "next_time": "bn", "job_info": "bb", "list_jobs": "b", "wake": "b",
		"kv_get": "bb", "kv_set": "bb", "kv_delete": "b", "kv_keys": "b",
		"http_open": "bbb", "http_no_redirect": "n", "http_nonblock": "n", "http_write": "nb", "http_send": "n",
		"http_headers": "nb", "http_url": "nb", "http_read": "nb", "http_close": "n", "http_error": "b",
		"tcp_begin": "bn", "tcp_finish": "n", "tls_trust": "nb", "tls_begin": "n",
	},
	wasi: {
		"clock_time_get": "nnp", "random_get": "b", "poll_oneoff": "ppnr",
		"fd_read": "nvr", "fd_write": "nvr", "fd_pread": "nvnr", "fd_pwrite": "nvnr", "fd_close": "n", "fd_sync": "n",
		"fd_filestat_get": "np", "fd_filestat_set_size": "nn", "fd_readdir": "nbnr",
		"path_open": "nnbnnnnr", "path_filestat_get": "nnbp", "path_filestat_set_times": "nnbnnn", "path_rename": "nbnb",
		"path_create_directory": "nb", "path_remove_directory": "nb", "path_unlink_file": "nb",
		"sock_recv": "nvnr_", "sock_shutdown": "nn",
	},
}

const wasi = "wasi_snapshot_preview1"

// functions are those, and the ones that only scripts have.
var functions = func() map[string]Function {
	all := map[string]Function{
		"arguments": {"b", func(r *Run, a []Arg) int64 {
			return r.Reply(a[0], strings.Join(append([]string{r.script.Main}, r.args...), "\x00"))
		}},
		"variables":   {"b", func(r *Run, a []Arg) int64 { return r.Reply(a[0], strings.Join(r.Environ(), "\x00")) }},
		"copy":        {"bb", func(r *Run, a []Arg) int64 { return int64(copy(r.Bytes(a[1]), r.Bytes(a[0]))) }},
		"length":      {"b", func(_ *Run, a []Arg) int64 { return int64(a[0].Length) }},
		"status_text": {"nb", func(r *Run, a []Arg) int64 { return r.Reply(a[1], http.StatusText(int(a[0].Number))) }},
		"opened":      {"", func(r *Run, _ []Arg) int64 { return int64(r.Opened()) }},
		"exit":        {"nb", exit},

		"zone_offset": {"bnn", zoneOffset},
		"zone_name":   {"bnb", zoneName},
		"set_zone":    {"b", setZone},
		"collate":     {"bnbb", compareTexts},
		"hash_new":    {"bnb", hashNew},
		"hash_update": {"nb", hashUpdate},
		"hash_sum":    {"nb", hashSum},
		"pbkdf2":      {"bbbnb", deriveKey},
		"transcode":   {"bbbnb", transcode},
	}
	takes := strings.NewReplacer("p", "b", "v", "b", "r", "", "_", "")
	for module, shapes := range imports {
		for name, shape := range shapes {
			all[name] = Function{takes.Replace(shape), func(r *Run, args []Arg) int64 { return r.forward(module, name, shape, args) }}
		}
	}
	return all
}()

// forward calls an import. Of one of WASI's it returns the result, or minus the number of the error.
func (r *Run) forward(module, name, shape string, args []Arg) int64 {
	le, params := binary.LittleEndian, make([]uint64, 0, 10)
	scratch := r.Read(r.Scratch, 16) // an array of one buffer, a result, and what is not wanted
	clear(scratch)
	for i, letter := range shape {
		switch letter {
		case 'n':
			params = append(params, uint64(args[i].Number))
		case 'b':
			params = append(params, uint64(args[i].Ptr), uint64(args[i].Length))
		case 'p':
			params = append(params, uint64(args[i].Ptr))
		case 'v':
			le.PutUint32(scratch, args[i].Ptr)
			le.PutUint32(scratch[4:], args[i].Length)
			params = append(params, uint64(r.Scratch), 1)
		case 'r':
			params = append(params, uint64(r.Scratch)+8)
		default:
			params = append(params, uint64(r.Scratch)+12)
		}
	}
	result := r.CallHost(module, name, params...)
	switch {
	case module != wasi:
		return result
	case result != 0:
		return -result
	}
	return int64(le.Uint32(scratch[8:]))
}

// exit is exit(code, the message of what was not caught).
func exit(r *Run, a []Arg) int64 {
	reason := spell.Printable(strings.ToValidUTF8(r.Text(a[1], maxFailure), ""))
	if a[1].Length > maxFailure {
		reason += "..." // by which a secret that is cut in two is found
	}
	r.Abort(int32(a[0].Number), reason)
	return 0
}
