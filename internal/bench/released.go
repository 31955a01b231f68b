package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"
)

const firstRelease = "107fd84"

// released measures the start of a Go job against the first release, which it takes from the repository's history.
func released(ctx context.Context, l *lab) ([]row, error) {
	const build = `mkdir "$1/old" && git -C ../.. archive "$2" | tar -x -C "$1/old" && cp -R guests/starts "$1/old" &&
		go -C "$1/old" build -o "$1/starts-old" ./starts && go build -buildvcs=false -o "$1/starts-new" ./guests/starts`
	if output, err := exec.CommandContext(ctx, "sh", "-c", build, "sh", l.dir, firstRelease).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, output)
	}
	hello, err := l.build(ctx, "hello", true)
	if err != nil {
		return nil, err
	}
	times := map[string][]time.Duration{}
	for range 9 {
		for _, program := range []string{"starts-new", "starts-old"} {
			var took time.Duration
			output, err := exec.CommandContext(ctx, filepath.Join(l.dir, program), hello).CombinedOutput()
			if err == nil {
				_, err = fmt.Sscan(string(output), &took)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w\n%s", program, err, output)
			}
			times[program] = append(times[program], took)
		}
	}
	return []row{compare("start and run of Go hello", median(times["starts-new"]), median(times["starts-old"]), against("the first release", fasterBy(1.4)))}, nil
}
