package calendar_test

import (
	"fmt"
	"log"
	"time"

	"github.com/wasched/wasched/scheduler/calendar"
)

// New York's clocks skip 02:30 on March 8, so that day's slot is at the end of the gap.
func Example() {
	zone, err := calendar.LoadZone("america/new_york")
	if err != nil {
		log.Fatal(err)
	}
	nightly, err := calendar.Parse("30 2 * * *", zone)
	if err != nil {
		log.Fatal(err)
	}
	slot := time.Date(2026, time.March, 7, 0, 0, 0, 0, zone)
	for range 3 {
		slot = nightly.Next(slot)
		fmt.Println(slot.Format("Jan 2 15:04 MST"))
	}
	// Output:
	// Mar 7 02:30 EST
	// Mar 8 03:00 EDT
	// Mar 9 02:30 EDT
}

func ExampleParse_refusal() {
	_, err := calendar.Parse("*/90 * * * *", time.UTC)
	fmt.Println(err)
	// Output: "*/90 * * * *": minute field: a step of 90 is more than the field's 60 values: write "every 90m"
}

func ExampleUnion() {
	morning, _ := calendar.Parse("15 9 * * *", time.UTC)
	evening, _ := calendar.Parse("45 17 * * *", time.UTC)
	both := calendar.Union(morning, evening)
	fmt.Println(both)
	fmt.Println(both.Next(time.Date(2027, time.June, 1, 12, 0, 0, 0, time.UTC)))
	// Output:
	// 15 9 * * *; 45 17 * * *
	// 2027-06-01 17:45:00 +0000 UTC
}

func ExampleRule_Count() {
	often, _ := calendar.Parse("every 10ms", time.UTC)
	stopped := time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)
	fmt.Println(often.Count(stopped, stopped.AddDate(1, 0, 0)))
	// Output: 3153600000 2028-01-01 00:00:00 +0000 UTC
}

func ExampleParseTime() {
	t, _ := calendar.ParseTime("1 June 2027 9am", time.UTC)
	fmt.Println(t)
	_, err := calendar.ParseTime("03/04/2027", time.UTC)
	fmt.Println(err)
	// Output:
	// 2027-06-01 09:00:00 +0000 UTC
	// "03/04/2027": the month could be March or April: write "2027-03-04" or "2027-04-03"
}
