// Package wasched gives a plugin written in Go its log, state, HTTP, sockets and the schedules.
//
// A plugin is an ordinary program, and needs this package only for those. Build it with
//
//	GOOS=wasip1 GOARCH=wasm go build -o plugins/NAME.wasm
//
// Any other build has a host in memory, so that go test works: see NewTestHost.
//
// A plugin that imports this package does not link net/http, which would make it larger
// and slower to start. For an http.Client or a net.Conn, import the package web. To make
// http.Get and time.Local work, import the package std.
package wasched

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"
)

// The host's refusals. Test for them with [errors.Is].
var (
	ErrNotFound = errors.New("not found")
	ErrDenied   = errors.New("not granted to this job")
	ErrInvalid  = errors.New("invalid")
	ErrLimit    = errors.New("over a limit")
	ErrIO       = errors.New("the host could not answer")
)

// Run is one attempt at one slot of a job.
type Run struct {
	Job      string
	ID       string
	Attempt  int       // from 1
	Due      time.Time // the slot, at the job's offset; a retry keeps it
	Timezone string    // the name of the job's zone
}

// Current returns the run that this program is. Outside wasched it is the zero Run.
func Current() Run {
	run := Run{Job: os.Getenv("WASCHED_JOB"), ID: os.Getenv("WASCHED_RUN"), Timezone: os.Getenv("WASCHED_TIMEZONE")}
	run.Attempt, _ = strconv.Atoi(os.Getenv("WASCHED_ATTEMPT"))
	run.Due, _ = time.Parse(time.RFC3339Nano, os.Getenv("WASCHED_DUE"))
	return run
}

// Level is the importance of a message.
type Level int32

// The levels, from the least important.
const (
	Debug Level = iota
	Info
	Warn
	Error
)

// Log writes a message to the run's log.
func Log(level Level, message string) {
	hostLog(int32(level), message)
}

// Logf is [Log] with the formatting of [fmt.Sprintf].
func Logf(level Level, format string, args ...any) {
	Log(level, fmt.Sprintf(format, args...))
}

// NextTime returns the first time of a schedule, such as "0 9 * * MON-FRI", after the given
// one, or the zero Time if there is none. The schedule is read in the job's zone; the
// result is expressed in the location of after.
func NextTime(schedule string, after time.Time) (time.Time, error) {
	return timeOf(hostNextTime(schedule, after.UnixMilli()), schedule, after.Location())
}

// Wake asks for one more run of this job, "in 90s" or at a schedule's next time, and
// returns when that is. The last call wins, and counts only if this run ends ok.
func Wake(when string) (time.Time, error) {
	return timeOf(hostWake(when), when, Current().Due.Location())
}

func timeOf(millis int64, schedule string, zone *time.Location) (time.Time, error) {
	switch {
	case millis < 0:
		return time.Time{}, fmt.Errorf("next time of %.80q: %w", schedule, errorOf(millis))
	case millis == 0:
		return time.Time{}, nil
	}
	return time.UnixMilli(millis).In(zone), nil
}

// Job is what a plugin may know about a job.
type Job struct {
	Name       string    `json:"name"`
	Schedule   string    `json:"schedule"`
	Timezone   string    `json:"timezone"`
	Next       time.Time `json:"next"`        // zero if no slot is to come
	LastStatus string    `json:"last_status"` // "ok", "failed", "timeout"…; empty before the first record
}

// JobInfo describes the named job, or for "" the running one. Another job must match the
// running one's `sees` grant, or the error is [ErrDenied].
func JobInfo(name string) (Job, error) {
	job, err := fetchJSON[Job](func(buf *byte, size int32) int32 { return hostJobInfo(name, buf, size) })
	if err != nil {
		return Job{}, fmt.Errorf("job %.80q: %w", name, err)
	}
	return job, nil
}

// ListJobs returns the names of the running job and of those that its `sees` grant matches.
func ListJobs() ([]string, error) {
	names, err := fetchJSON[[]string](hostListJobs)
	if err != nil {
		return nil, fmt.Errorf("list of jobs: %w", err)
	}
	return names, nil
}

// Get returns a value of the job's state, or [ErrNotFound]. A value may hold any bytes.
func Get(key string) (string, error) {
	value, err := fetch(func(buf *byte, size int32) int32 { return hostKVGet(key, buf, size) })
	return string(value), stateError(key, err)
}

// Set stores a value in the job's state. Later runs see it only if this one ends ok.
func Set(key, value string) error {
	return stateError(key, errorOf(int64(hostKVSet(key, value))))
}

// Delete removes a key from the job's state, or returns [ErrNotFound].
func Delete(key string) error {
	return stateError(key, errorOf(int64(hostKVDelete(key))))
}

// Keys returns the keys of the job's state, sorted.
func Keys() ([]string, error) {
	return fetchJSON[[]string](hostKVKeys)
}

func stateError(key string, err error) error {
	if err != nil {
		return fmt.Errorf("state %.80q: %w", key, err)
	}
	return nil
}

// fetch returns what a query writes. It asks again with more room for as long as the
// answer does not fit, since a reload can make it grow between two calls.
func fetch(query func(buf *byte, size int32) int32) ([]byte, error) {
	buf := make([]byte, 512)
	for {
		n := int(query(&buf[0], int32(len(buf))))
		switch {
		case n < 0:
			return nil, errorOf(int64(n))
		case n <= len(buf):
			return buf[:n], nil
		}
		buf = make([]byte, n)
	}
}

func fetchJSON[T any](query func(buf *byte, size int32) int32) (answer T, err error) {
	text, err := fetch(query)
	if err == nil {
		err = json.Unmarshal(text, &answer)
	}
	return answer, err
}

func errorOf(code int64) error {
	switch code {
	case 0:
		return nil
	case -1:
		return ErrNotFound
	case -2:
		return ErrDenied
	case -3:
		return ErrInvalid
	case -4:
		return ErrLimit
	}
	return ErrIO
}
