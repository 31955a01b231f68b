// Bench measures wasched against its peers, and prints a Markdown table. Its figures are
// ratios within one run, so they carry over between machines better than its times do.
//
// Run it in this folder, on a quiet Linux machine with the programs that `make toolchains` installs:
//
//	go run .                  # every part
//	go run . start runaway    # only these
//	SOAK=1m go run .          # with a soak that is shorter than 15 minutes
//
// A missed target shows in the table. The exit status is 1 only if measuring failed.
package main

import (
	"context"
	"fmt"
	"os"
	goruntime "runtime"
	"runtime/debug"
	"slices"

	"github.com/wasched/wasched/runtime"
)

// A part measures one thing. Each has a file of its own.
type part struct {
	name    string
	measure func(context.Context, *lab) ([]row, error)
}

var parts = []part{
	{"start", start},
	{"released", released},
	{"scripts", scripts},
	{"many", many},
	{"compute", compute},
	{"files", files},
	{"runaway", runaway},
	{"simulate", simulate},
	{"durable", durable},
	{"hooks", hooks},
	{"chain", chain},
	{"lateness", lateness},
	{"idle", idle},
	{"million", million},
	{"file", file},
	{"crowded", crowded},
	{"restart", restart},
	{"timers", timers},
	{"console", console},
	{"failover", failover},
	{"cluster", cluster},
	{"soak", soak},
}

// A lab is what the parts share.
type lab struct {
	dir     string // for built guests
	sandbox *runtime.Runtime
}

func main() {
	chosen, err := choose(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if err := run(context.Background(), chosen); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func choose(args []string) ([]part, error) {
	if len(args) == 0 {
		return parts, nil
	}
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	var chosen []part
	for _, arg := range args {
		i := slices.Index(names, arg)
		if i < 0 {
			return nil, fmt.Errorf("unknown part %q: choose from %q", arg, names)
		}
		chosen = append(chosen, parts[i])
	}
	return chosen, nil
}

func run(ctx context.Context, chosen []part) error {
	dir, err := os.MkdirTemp("", "wasched-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	l := &lab{dir: dir, sandbox: runtime.New(runtime.Options{})}
	defer l.sandbox.Close()

	fmt.Printf("%s, %s/%s, %d cores\n\n", goruntime.Version(), goruntime.GOOS, goruntime.GOARCH, goruntime.GOMAXPROCS(0))
	fmt.Println(heading)
	for _, p := range chosen {
		debug.FreeOSMemory() // no part pays for the one before
		rows, err := p.measure(ctx, l)
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		for _, r := range rows {
			fmt.Println(r)
		}
	}
	return nil
}
