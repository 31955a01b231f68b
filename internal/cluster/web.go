package cluster

import (
	"errors"
	"net/http"
	"os"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/console"
	"github.com/wasched/wasched/internal/metrics"
	"github.com/wasched/wasched/internal/web"
	"github.com/wasched/wasched/scheduler"
)

// listen takes the port, if there is to be one.
func (n *Node) listen() (err error) {
	o := n.options
	if o.Web.Address == "" {
		return nil
	}
	if o.Web.TokenFile == "" { // the token is all that a node keeps in its state folder
		if err := os.MkdirAll(o.Project.State, 0o700); err != nil {
			return err
		}
	}
	n.web, err = web.Listen(o.Web, o.Project.State, n.log)
	return err
}

func (n *Node) serve() {
	if n.web == nil {
		return
	}
	own := metrics.ProcessHandler()
	n.web.Serve(web.Site{
		Source: console.Source{
			Service: n.service, File: n.file, Problem: n.problem, Health: n.health,
		},
		// Only the leader tells of jobs, so a sum over all nodes counts each run once.
		Metrics: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if t := n.term.Load(); t != nil {
				t.metrics.ServeHTTP(w, r)
			} else {
				own.ServeHTTP(w, r)
			}
		}),
	})
}

// SignInLink returns a link to the console that has the token in it, or nothing if
// the node does not listen.
func (n *Node) SignInLink() string {
	if n.web == nil {
		return ""
	}
	return n.web.SignInLink()
}

// file is empty until the node has a release.
func (n *Node) file() *config.File {
	if r := n.release.Load(); r != nil {
		return r.file
	}
	return &config.File{Path: n.options.Project.Config, Zone: time.UTC}
}

func (n *Node) problem() error {
	if text := n.session.standing.Load().problem; text != "" {
		return errors.New(text)
	}
	return nil
}

func (n *Node) health() error {
	switch t := n.term.Load(); {
	case n.session.contact().Err() != nil:
		return errors.New("this node cannot reach the database")
	case n.baffled.Load():
		return errors.New("this node cannot read the cluster's schedules")
	case n.release.Load() == nil:
		return errors.New("this node is waiting for the cluster's schedules")
	case t != nil:
		return scheduler.Operate(t.scheduler).Health()
	case n.session.standing.Load().leader == 0:
		return errors.New("the cluster has no leader")
	}
	return nil
}
