package daemon

import (
	"github.com/wasched/wasched/internal/console"
	"github.com/wasched/wasched/internal/metrics"
	"github.com/wasched/wasched/internal/web"
	"github.com/wasched/wasched/scheduler"
)

// listen takes the port, if there is to be one. Without it nothing is counted.
func (d *Daemon) listen() (err error) {
	if d.options.Web.Address != "" {
		d.metrics = metrics.New(d.file.Load)
		d.web, err = web.Listen(d.options.Web, d.folder, d.log)
	}
	return err
}

func (d *Daemon) serve() {
	if d.web != nil {
		d.web.Serve(web.Site{
			Source:  console.Source{Service: d.service, File: d.file.Load, Problem: d.problem, Health: scheduler.Operate(d.scheduler).Health},
			Metrics: d.metrics.Handler(d.scheduler, d.problem),
		})
	}
}

// SignInLink returns a link to the console that has the token in it, or nothing if
// the daemon does not listen.
func (d *Daemon) SignInLink() string {
	if d.web == nil {
		return ""
	}
	return d.web.SignInLink()
}

// problem says why the file on disk is not in force, or returns nil.
func (d *Daemon) problem() error {
	if err := d.refusal.Load(); err != nil {
		return *err
	}
	return nil
}
