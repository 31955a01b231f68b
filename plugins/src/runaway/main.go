// Runaway overruns its budget, to show that a job need not cooperate in being stopped.
//
// By default it computes for ever, without sleeping or calling the host, and ends as
// "timeout". With the argument "memory" it allocates for ever, and ends as "out_of_memory".
package main

import (
	"fmt"
	"os"
	"slices"
)

func main() {
	if slices.Contains(os.Args[1:], "memory") {
		hoard()
	} else {
		search()
	}
}

// search looks for an odd number that is the sum of its divisors. None is known.
func search() {
	fmt.Println("looking for an odd perfect number; this may take a while")
	for n := uint64(3); ; n += 2 {
		sum := uint64(1)
		for d := uint64(3); d <= n/2; d += 2 {
			if n%d == 0 {
				sum += d
			}
		}
		if sum == n {
			fmt.Println("found one:", n)
			return
		}
	}
}

var kept [][]byte

func hoard() {
	fmt.Println("keeping every megabyte that I can get")
	for {
		kept = append(kept, make([]byte, 1<<20))
	}
}
