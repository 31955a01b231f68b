//go:build unix

package node

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/logging"
	"github.com/wasched/wasched/scheduler/journal"
)

func TestAtAStartOnlyTheJobsOfASlowCompileWait(t *testing.T) {
	p, hello := newProject(t)
	log := logging.New(io.Discard, logging.Options{})
	defer log.Close(time.Second)
	warm, err := Start(t.Context(), Options{Project: p, Log: log}, func() {})
	must(t, err)
	must(t, warm.Stop(t.Context()))

	// What is not in the cache is compiled only once the gate is there.
	gate := filepath.Join(t.TempDir(), "gate")
	p.Guard = []string{"sh", "-c", `cat >/dev/null; until [ -e "$0" ]; do sleep 0.01; done`, gate}
	must(t, os.WriteFile(filepath.Join(p.Plugins, "slow.wasm"), append(hello, 0, 2, 1, 'x'), 0o666))
	must(t, os.WriteFile(p.Config, []byte(`jobs = { slow.schedule = "@start", quick = { schedule = "@start", plugin = "hello" } }`), 0o666))
	started := make(chan *Alone)
	go func() {
		a, err := Start(t.Context(), Options{Project: p, Log: log}, func() {})
		if err != nil {
			t.Error(err)
		}
		started <- a
	}()
	client := api.NewClient(p.State, nil)
	hasRun := func(job string) func() error {
		return func() error {
			records, err := client.History(t.Context(), journal.Query{Job: job, Status: journal.OK})
			if len(records) == 0 {
				return errors.Join(errors.New(job+" has not run"), err)
			}
			return nil
		}
	}
	eventually(t, hasRun("quick"))
	select {
	case <-started:
		t.Fatal("it is ready before all is compiled")
	default:
	}
	must(t, os.WriteFile(gate, nil, 0o666))
	if a := <-started; a != nil {
		eventually(t, hasRun("slow"))
		must(t, a.Stop(context.Background()))
	}
}
