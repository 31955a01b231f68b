// Starts prints the median nanoseconds of a run of a plugin. It is built against this tree's
// sandbox, and against the first release's.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/wasched/wasched/runtime"
)

func main() {
	wasm, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	plugin, err := runtime.New(runtime.Options{}).Load(context.Background(), wasm)
	if err != nil {
		log.Fatal(err)
	}
	times := make([]time.Duration, 2000)
	for i := range times {
		var out strings.Builder
		began := time.Now()
		result := plugin.Run(context.Background(), runtime.Spec{Args: []string{"guest"}, Stdout: &out})
		if times[i] = time.Since(began); out.String() != "hello\n" {
			log.Fatalf("it printed %q: %v", &out, result.Err)
		}
	}
	slices.Sort(times)
	fmt.Println(times[len(times)/2].Nanoseconds())
}
