package wasched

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
