package runtime_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/wasched/wasched/runtime"
)

func Example() {
	ctx := context.Background()
	sandbox := runtime.New(runtime.Options{})
	defer sandbox.Close()

	run := func(path string, timeout time.Duration) {
		wasm, err := os.ReadFile(path)
		if err != nil {
			log.Fatal(err)
		}
		plugin, err := sandbox.Load(ctx, wasm)
		if err != nil {
			log.Fatal(err)
		}
		defer plugin.Release()

		result := plugin.Run(ctx, runtime.Spec{Stdout: os.Stdout, Timeout: timeout, Memory: 16 << 20})
		fmt.Println(result.Status)
	}
	run("testdata/hello.wasm", time.Minute)
	run("testdata/guests/spin-loop.wasm", 10*time.Millisecond)
	// Output:
	// hello
	// ok
	// timeout
}
