// Probe calls all of the SDK and prints the answers.
package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	wasched "github.com/wasched/wasched/sdk/go"
)

func main() {
	run := wasched.Current()
	fmt.Println(run.Job, run.ID, run.Attempt, run.Due.Format(time.RFC3339Nano), run.Timezone)

	wasched.Log(wasched.Debug, "")
	wasched.Logf(wasched.Warn, "%d°", 21)

	for _, schedule := range []string{"0 9 * * *", "manual", "61 * * * *"} {
		next, err := wasched.NextTime(schedule, run.Due)
		fmt.Println(next.Format(time.RFC3339), err)
	}
	_, err := wasched.NextTime(strings.Repeat(" ", 2000), run.Due)
	fmt.Println(errors.Is(err, wasched.ErrLimit))

	for _, name := range []string{"", "idle", "gone", "secret", "broken"} {
		job, err := wasched.JobInfo(name)
		fmt.Printf("%q %q %q %s %q %v\n", job.Name, job.Schedule, job.Timezone, job.Next.Format(time.RFC3339), job.LastStatus, err)
	}

	names, err := wasched.ListJobs()
	fmt.Println(len(names), names[len(names)-1], err)
}
