package wasched

import "os"

// maxRequests is how many requests the host lets a run have open.
const maxRequests = 16

// reasonOf returns why a call on a request or a socket has just failed. Only one goroutine runs
// at a time, so the host's last reason is that call's.
func reasonOf(int32) string {
	reason, _ := fetch(hostHTTPError) // without one, the kind speaks
	return string(reason)
}

// waiterOf sets a request not to wait, and returns the descriptor to wait for instead.
func waiterOf(handle int32) (*os.File, error) {
	fd := hostHTTPNonblock(handle)
	if fd < 0 {
		return nil, refusal(handle, fd)
	}
	return os.NewFile(uintptr(fd), "request"), nil
}

// A string parameter is passed as a pointer and a length.

//go:wasmimport wasched log
func hostLog(level int32, text string)

//go:wasmimport wasched next_time
func hostNextTime(schedule string, after int64) int64

//go:wasmimport wasched wake
func hostWake(when string) int64

//go:wasmimport wasched job_info
//go:noescape
func hostJobInfo(name string, buf *byte, size int32) int32

//go:wasmimport wasched list_jobs
//go:noescape
func hostListJobs(buf *byte, size int32) int32

//go:wasmimport wasched kv_get
//go:noescape
func hostKVGet(key string, buf *byte, size int32) int32

//go:wasmimport wasched kv_set
func hostKVSet(key, value string) int32

//go:wasmimport wasched kv_delete
func hostKVDelete(key string) int32

//go:wasmimport wasched kv_keys
//go:noescape
func hostKVKeys(buf *byte, size int32) int32

//go:wasmimport wasched http_open
func hostHTTPOpen(method, url, headers string) int32

//go:wasmimport wasched http_timeout
func hostHTTPTimeout(handle, millis int32) int32

//go:wasmimport wasched http_no_redirect
func hostHTTPNoRedirect(handle int32) int32

//go:wasmimport wasched http_nonblock
func hostHTTPNonblock(handle int32) int32

//go:wasmimport wasched http_write
//go:noescape
func hostHTTPWrite(handle int32, data *byte, size int32) int32

//go:wasmimport wasched http_send
func hostHTTPSend(handle int32) int32

//go:wasmimport wasched http_headers
//go:noescape
func hostHTTPHeaders(handle int32, buf *byte, size int32) int32

//go:wasmimport wasched http_read
//go:noescape
func hostHTTPRead(handle int32, buf *byte, size int32) int32

//go:wasmimport wasched http_close
func hostHTTPClose(handle int32) int32

//go:wasmimport wasched http_error
//go:noescape
func hostHTTPError(buf *byte, size int32) int32

//go:wasmimport wasched tcp_begin
func hostTCPBegin(host string, port int32) int32

//go:wasmimport wasched tls_begin
func hostTLSBegin(fd int32) int32

//go:wasmimport wasched tcp_finish
func hostTCPFinish(fd int32) int32
