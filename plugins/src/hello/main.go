// Hello is the smallest useful plugin: an ordinary Go program, with no SDK. Its arguments
// and variables come from schedules.toml, what it prints goes to the log, and exit status 0
// makes the run "ok".
package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"
)

func main() {
	greeting := cmp.Or(os.Getenv("GREETING"), "hello")
	whom := cmp.Or(strings.Join(os.Args[1:], " "), "world")

	// A job that works on "this hour" or "yesterday" should count from its slot and not from
	// time.Now, so that a late run still does the work it was meant for.
	due, err := time.Parse(time.RFC3339Nano, os.Getenv("WASCHED_DUE"))
	if err != nil {
		fmt.Printf("%s, %s\n", greeting, whom) // some other host is running it
		return
	}
	fmt.Printf("%s, %s: this is the run for %s\n", greeting, whom, due.Format(time.TimeOnly))
}
