package main

import (
	"os"
	"strings"
	"testing"
	"time"

	wasched "github.com/wasched/wasched/sdk/go"
)

func sum(t *testing.T, files map[string]string) (string, error) {
	wasched.NewTestHost(t)
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	due := time.Date(2027, 6, 1, 0, 30, 0, 0, time.FixedZone("", 9*60*60)) // still May in UTC
	err := run(strings.Fields("-by region -sum amount -out {date}.out *.csv"), due)
	text, _ := os.ReadFile("2027-06-01.out")
	return string(text), err
}

func TestFilesAreAddedUpExactly(t *testing.T) {
	got, err := sum(t, map[string]string{
		"plain.csv":       "region,amount\nsouth,0.1\n\"north, far\",90071992547409.93\nsouth,010\n",
		"spreadsheet.csv": "\uFEFF\"Amount\",Note, Region\r\n0.2,,south \r\n-0.02,refund,\"north, far\"\r\n",
	})
	if want := "region,amount\n\"north, far\",90071992547409.91\nsouth,10.30\n"; got != want || err != nil {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func TestBadInputWritesNoReport(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "a.csv: no header: EOF",
		"region;amount\n":                  `a.csv: no column "region" among ["region;amount"]`,
		"region,amount\na,1\nb,\"1,50\"\n": `a.csv: line 3: "1,50" is not a number such as 1234.50`,
		"region,amount\na,1/3\n":           `a.csv: line 2: "1/3" is not a number such as 1234.50`,
	} {
		if got, err := sum(t, map[string]string{"a.csv": text}); got != "" || err == nil || err.Error() != want {
			t.Errorf("%q: got %q and %v, want the error %s", text, got, err, want)
		}
	}
}
