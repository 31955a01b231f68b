package scheduler_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/calendar"
	"github.com/wasched/wasched/scheduler/journal"
)

// What becomes of an hourly job that takes an hour and a half?
func ExampleSimulation() {
	hourly, err := calendar.Parse("@hourly", time.UTC)
	if err != nil {
		log.Fatal(err)
	}
	midnight := time.Date(2027, time.June, 1, 0, 0, 0, 0, time.UTC)
	sim := scheduler.Simulation{
		Jobs: []scheduler.Job{{Name: "backup", Rule: hourly}},
		From: midnight,
		To:   midnight.Add(5 * time.Hour),
		Took: func(*scheduler.Run) time.Duration { return 90 * time.Minute },
		Listener: func(r journal.Record) {
			fmt.Println(r.Due.Format("15:04"), r.Status)
		},
	}
	if err := sim.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 01:00 ok
	// 02:00 skipped
	// 03:00 ok
	// 04:00 skipped
	// 05:00 running
}
