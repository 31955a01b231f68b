package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/internal/script"
	"github.com/wasched/wasched/internal/script/source"
	"github.com/wasched/wasched/runtime"
)

// Debian's Python, and its packages. One that comes earlier on PATH may be a slow wrapper.
const (
	debianPython   = "/usr/bin/python3"
	debianPackages = "/usr/lib/python3/dist-packages"
)

// scripts measures a run of a script that has been loaded, against the same files under the native interpreter.
func scripts(ctx context.Context, l *lab) (rows []row, err error) {
	server := ordersServer()
	defer server.Close()
	sandbox := runtime.New(runtime.Options{Functions: hostapi.Functions()})
	defer sandbox.Close()
	loader := script.NewLoader(sandbox, nil)
	const requests = "requests urllib3 idna certifi six.py "
	for _, c := range []struct {
		work, file, packages string
		goal                 goal
	}{
		{"Python hello", "hello.py", "", fasterBy(12)},
		{"Python that uses json, re, datetime and urllib", "library.py", "", fasterBy(10)},
		{"Python that makes one request with `requests`, as pip installs it", "request.py", requests + "charset_normalizer", atMost(1)},
		{"the same as Debian installs it, with chardet", "request.py", requests + "chardet", atMost(1)},
		{"Python that adds up 20,000 rows of CSV", "compute.py", "", noGoal},
		{"JavaScript hello", "hello.js", "", fasterBy(500)},
		{"JavaScript that makes one request with `fetch`", "request.mjs", "", fasterBy(2)},
		{"JavaScript that adds up 200,000 rows of CSV", "compute.js", "", noGoal},
	} {
		main, err := l.scriptFolder(ctx, c.file, c.packages)
		if err != nil {
			return nil, err
		}
		ours := contender{"wasched", func(ctx context.Context, _ *lab, _ guest) (runner, error) {
			return prepareScript(ctx, loader, main, server.URL)
		}}
		theirs := native("`node`", "node", main, server.URL)
		if filepath.Ext(main) == ".py" && c.packages == "" {
			theirs = native("`python3`", debianPython, main, server.URL)
		} else if filepath.Ext(main) == ".py" { // -S, so that it has these packages and not Debian's others
			theirs = native("`python3 -S`", debianPython, "-S", main, server.URL)
		}
		raced, err := l.raceOf(ctx, c.work, "", 11, peer{contender: ours}, peer{theirs, c.goal})
		if rows = append(rows, raced...); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// scriptFolder returns the main file of a new folder, which also has these of Debian's packages.
func (l *lab) scriptFolder(ctx context.Context, file, packages string) (string, error) {
	folder, err := os.MkdirTemp(l.dir, "")
	main := filepath.Join(folder, "main"+filepath.Ext(file))
	const fill = `cp "$1" "$2" && cd "$3" && for name in $4; do cp -RL "$name" "$(dirname "$2")" || exit; done`
	if err == nil {
		err = exec.CommandContext(ctx, "sh", "-c", fill, "sh", "guests/scripts/"+file, main, debianPackages, packages).Run()
	}
	return main, err
}

func prepareScript(ctx context.Context, loader *script.Loader, main, url string) (runner, error) {
	files, err := source.ReadFolder(filepath.Dir(main))
	if err != nil {
		return runner{}, err
	}
	loaded, err := loader.Load(ctx, files)
	grant, grantErr := hostapi.ParseGrant(url)
	if err = cmp.Or(err, grantErr); err != nil {
		return runner{}, err
	}
	network := &hostapi.Network{Client: hostapi.NewClient(hostapi.ClientOptions{}), Hosts: []hostapi.Grant{grant}}
	run := func(stdout io.Writer) error {
		host := &hostapi.Host{Network: network}
		defer host.Close()
		return loaded.Run(hostapi.With(ctx, host), runtime.Spec{Args: []string{"guest", url}, Stdout: stdout}).Err
	}
	return runner{run, network.Client.Close}, nil
}

func native(name string, argv ...string) contender {
	return contender{name, func(context.Context, *lab, guest) (runner, error) {
		run := func(stdout io.Writer) error {
			cmd := exec.Command(argv[0], argv[1:]...)
			cmd.Stdout, cmd.Env = stdout, []string{} // as bare as a job's; some variables slow Node.js down
			return cmd.Run()
		}
		return runner{run, func() {}}, run(io.Discard) // which leaves Python's bytecode on disk
	}}
}

func ordersServer() *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"orders": 3}`) }))
}
