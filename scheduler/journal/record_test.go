package journal

import (
	"encoding/json"
	"testing"
	"time"
)

func TestRecordJSON(t *testing.T) {
	due := time.Date(2027, 1, 2, 4, 4, 0, 0, time.FixedZone("", 3600))
	for want, record := range map[string]Record{
		`{"run":"1042","job":"hello","due":"2027-01-02T03:04:00Z","started":"2027-01-02T03:04:00.000412Z","duration_ms":0.31,` +
			`"status":"ok","exit_code":0,"attempt":1,"cause":"schedule","peak_memory":131072,"error":"","node":"alpha"}`: {
			Run: 1042, Job: "hello", Due: due, Started: due.Add(412 * time.Microsecond), Duration: 310 * time.Microsecond,
			Status: OK, Attempt: 1, Cause: Schedule, PeakMemory: 131072, Node: "alpha",
		},
		`{"run":"7","job":"hello","due":"2027-01-02T03:04:00Z","duration_ms":0,"status":"missed","exit_code":0,"attempt":1,` +
			`"cause":"catch_up","peak_memory":0,"error":"late","count":2,"last_due":"2027-01-02T03:05:00Z"}`: {
			Run: 7, Job: "hello", Due: due, Status: Missed, Attempt: 1, Cause: CatchUp, Error: "late", Count: 2, LastDue: due.Add(time.Minute),
		},
	} {
		var read Record
		if err := json.Unmarshal([]byte(want), &read); err != nil {
			t.Fatal(err)
		}
		for _, r := range []Record{record, read} {
			if got, err := json.Marshal(r); err != nil || string(got) != want {
				t.Errorf("got  %s, %v\nwant %s", got, err, want)
			}
		}
	}
}
