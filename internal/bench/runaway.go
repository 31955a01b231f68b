package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/runtime"
)

// runaway measures how long after its deadline a spinning guest ends. A deadline is a
// promise about every run, so this part reports the worst and not the median.
func runaway(ctx context.Context, l *lab) ([]row, error) {
	const (
		rounds = 5
		target = 50 * time.Millisecond
	)
	plugin, err := l.load(ctx, "spin.c")
	if err != nil {
		return nil, err
	}
	defer plugin.Release()

	var rows []row
	for _, guests := range []int{1, 64} {
		var worst time.Duration
		for range rounds {
			late, err := overrun(ctx, plugin, guests)
			if err != nil {
				return nil, err
			}
			worst = max(worst, late)
		}
		rows = append(rows, row{
			work:   fmt.Sprintf("end of a runaway guest, %d at once (worst of %d)", guests, rounds*guests),
			ours:   spell.Roughly(worst) + " late",
			target: "within " + spell.Roughly(target),
			met:    worst <= target,
		})
	}
	return rows, nil
}

// overrun runs so many guests at once, and returns the most that any outlived its timeout.
func overrun(ctx context.Context, plugin *runtime.Plugin, guests int) (time.Duration, error) {
	const budget = 200 * time.Millisecond
	late, errs := make([]time.Duration, guests), make([]error, guests)
	var runs sync.WaitGroup
	for i := range guests {
		runs.Go(func() {
			start := time.Now()
			result := plugin.Run(ctx, runtime.Spec{Timeout: budget})
			late[i] = time.Since(start) - budget
			if result.Status != runtime.Timeout {
				errs[i] = errors.Join(fmt.Errorf("a spinning guest ended as %s", result.Status), result.Err)
			}
		})
	}
	runs.Wait()
	return slices.Max(late), cmp.Or(errs...)
}
