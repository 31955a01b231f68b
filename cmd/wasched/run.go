package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/cluster"
	"github.com/wasched/wasched/internal/logging"
	"github.com/wasched/wasched/internal/node"
	"github.com/wasched/wasched/internal/web"
)

type runFlags struct {
	format, level   string
	lifetime, grace time.Duration
	allow           allowFlags
	web             web.Options
	node            nodeFlags
}

// add adds the flags that run and worker share.
func (f *runFlags) add(cmd *cobra.Command) {
	f.level, f.lifetime, f.grace = "info", -1, -1
	choiceFlag(cmd, &f.format, "log-format", "the `format` of the log: text (default) or json", "text", "json")
	choiceFlag(cmd, &f.level, "log-level", "the lowest `level` to log: debug, info (default), warn or error", "debug", "info", "warn", "error")
	durationFlag(cmd, &f.lifetime, "for", "stop by itself this `duration` after it is ready")
	durationFlag(cmd, &f.grace, "grace", "the `duration` that a stop waits for runs (default: their budgets)")
	listenFlags(cmd, &f.web)
	f.node.add(cmd)
}

func (f *runFlags) check(cmd *cobra.Command, a *app) error {
	return errors.Join(checkListenFlags(cmd, f.web), f.node.check(cmd, a.clustered()))
}

// instance is a node, alone or in a cluster.
type instance interface {
	SignInLink() string
	Reload()
	Interrupt()
	Stop(context.Context) error
}

func (a *app) start(ctx context.Context, f runFlags, log *logging.Log, quit func()) (instance, error) {
	o := node.Options{Project: a.project(), Log: log, Web: f.web, Rehearse: a.rehearse}
	if a.rehearse {
		o.Restraint = f.allow.restraint()
	}
	if !a.clustered() {
		if err := a.checkNotMigrated(); err != nil {
			return nil, err
		}
		return node.Start(ctx, o, quit)
	}
	if f.node.leads && api.NewClient(o.Project.State, nil).Running(ctx) {
		return nil, fmt.Errorf(`a daemon runs these jobs alone, with the state folder %s: stop it, and bring its state along with "wasched migrate"`, o.Project.State)
	}
	return cluster.Join(ctx, cluster.Options{Options: o, Database: a.database, Name: f.node.name, Queues: f.node.queues, Leads: f.node.leads})
}

// runsElsewhere reports whether the file is being run with another state folder, and --state or
// --database seems to have been forgotten. Whoever gives one knows what they are doing.
func (a *app) runsElsewhere(ctx context.Context) bool {
	p := a.project()
	return a.state == "" && !a.clustered() && !a.rehearse && p.Claimed() && !api.NewClient(p.State, nil).Running(ctx)
}

func (a *app) errRunsElsewhere() error {
	p := a.project()
	return fmt.Errorf("a daemon is running %s, or starting to, but not with the state folder %s: give the --state or --database that it has", p.Config, p.State)
}

func (a *app) runCommand() *cobra.Command {
	f := runFlags{node: nodeFlags{leads: true}}
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the jobs, in the foreground",
		Long: `Run the jobs of schedules.toml until stopped. Changes to the file and to the
plugins apply as they are saved; SIGHUP reads them again too.

Ctrl-C or SIGTERM starts nothing new and lets runs finish within their budgets.
A second signal cancels them.`,
		Example: `  wasched run
  wasched run --log-format json --grace 30s
  wasched run --for 10s
  wasched run --listen 127.0.0.1:7070    # with the console and metrics
  wasched run --database postgres://db.internal/jobs    # as one node of a cluster
  wasched run --rehearse    # beside the real one; see "wasched clock"`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("run starts all jobs; to run one now, use \"wasched exec %s\"", args[0])
			}
			return f.check(cmd, a)
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return a.run(cmd.Context(), f) },
	}
	f.add(cmd)
	f.allow.add(cmd, "--rehearse")
	return cmd
}

func listenFlags(cmd *cobra.Command, o *web.Options) {
	flags := cmd.Flags()
	flags.Func("listen", "serve the console, the API and metrics on this `address`, such as 127.0.0.1:7070", func(text string) (err error) {
		o.Address, err = web.ParseAddress(text)
		return err
	})
	flags.StringVar(&o.TokenFile, "token-file", "", "the `file` with the token for --listen (default: token in the state folder)")
	flags.StringVar(&o.MetricsTokenFile, "metrics-token-file", "", "a `file` with a token that opens /metrics alone")
	flags.StringVar(&o.CertFile, "tls-cert", "", "serve HTTPS with the certificate in this PEM `file`")
	flags.StringVar(&o.KeyFile, "tls-key", "", "the PEM `file` with the key of --tls-cert")
}

// checkListenFlags lets no flag pass unheeded: an unset variable must not turn TLS off.
func checkListenFlags(cmd *cobra.Command, o web.Options) error {
	for _, name := range []string{"token-file", "metrics-token-file", "tls-cert", "tls-key"} {
		switch flag := cmd.Flag(name); {
		case flag.Changed && flag.Value.String() == "":
			return fmt.Errorf("--%s is empty: give it a file", name)
		case flag.Changed && o.Address == "":
			return fmt.Errorf("--%s needs --listen", name)
		}
	}
	if (o.CertFile == "") != (o.KeyFile == "") {
		return errors.New("--tls-cert and --tls-key need each other")
	}
	return nil
}

// offerLink shows the link to a person. It has the token in it, so no log gets it.
func offerLink(link string) {
	for _, out := range []*os.File{os.Stderr, os.Stdout} {
		if link != "" && term.IsTerminal(int(out.Fd())) {
			fmt.Fprintf(out, "Open the console: %s\n", link)
			return
		}
	}
}

func (a *app) run(ctx context.Context, f runFlags) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	options := logging.Options{JSON: f.format == "json", Color: logging.ColorFor(os.Stdout)}
	if err := options.Level.UnmarshalText([]byte(f.level)); err != nil {
		return err
	}
	signal.Ignore(syscall.SIGPIPE)
	log := logging.New(&pipeWatcher{out: os.Stdout, closed: stop}, options)
	defer log.Close(2 * time.Second)

	stops, hangups := make(chan os.Signal, 2), make(chan os.Signal, 1)
	signal.Notify(stops, os.Interrupt, syscall.SIGTERM)
	signal.Notify(hangups, syscall.SIGHUP)
	second := make(chan struct{})
	go func() {
		select {
		case <-stops:
			stop()
		case <-ctx.Done():
		}
		<-stops
		close(second)
		signal.Stop(stops) // a third one kills
	}()

	if a.runsElsewhere(ctx) {
		return a.errRunsElsewhere()
	}
	if (a.state != "" || a.clustered()) && !a.rehearse && f.node.leads {
		defer a.project().Claim()()
	}
	d, err := a.start(ctx, f, log, stop)
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	offerLink(d.SignInLink())
	if f.lifetime >= 0 {
		time.AfterFunc(f.lifetime, stop)
	}
	go func() {
		for {
			select {
			case <-hangups:
				d.Reload()
			case <-second:
				d.Interrupt()
				return
			}
		}
	}()
	<-ctx.Done()

	patience, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	if f.grace >= 0 {
		time.AfterFunc(f.grace, giveUp)
	}
	return d.Stop(patience)
}

// pipeWatcher stops the daemon in good order when its reader is gone for good,
// where SIGPIPE would end it in the middle of its runs.
type pipeWatcher struct {
	out    *os.File
	closed func()
	warned sync.Once
}

func (w *pipeWatcher) Write(p []byte) (int, error) {
	n, err := w.out.Write(p)
	if errors.Is(err, syscall.EPIPE) {
		w.closed()
	} else if err != nil {
		w.warned.Do(func() { printError(fmt.Errorf("lines of the log are being dropped: %w", err)) })
	}
	return n, err
}
