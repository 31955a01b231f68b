package sqlitejournal_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/sqlitejournal"
)

// A pause, like all else that a scheduler knows, outlasts the scheduler.
func Example() {
	dir, err := os.MkdirTemp("", "state")
	check(err)
	defer os.RemoveAll(dir)

	ctx := context.Background()
	for range 2 {
		j, err := sqlitejournal.Open(dir)
		check(err)
		s, err := scheduler.New(scheduler.Options{Journal: j})
		check(err)
		check(s.AddFunc("backup", "@daily", func(context.Context) error { return nil }))
		s.Start()

		backup, err := s.Job("backup")
		check(err)
		fmt.Println("paused:", backup.Paused)
		check(s.Pause(ctx, "backup"))

		check(s.Stop(ctx))
		check(j.Close())
	}
	// Output:
	// paused: false
	// paused: true
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
