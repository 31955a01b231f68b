package runner

import (
	"testing"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/scheduler/journal"
)

func TestAnInputWithTheProofRunsOnlyWhereThatCanBeMasked(t *testing.T) {
	job, holding := &config.Job{Hook: config.Secret{Name: "hook", Env: "WASCHED_TEST_HOOK"}}, &journal.Input{HasProof: true}
	if _, _, err := readSecrets(job, &journal.Input{}); err != nil {
		t.Errorf("another input needs the secret: %v", err)
	}
	if _, _, err := readSecrets(job, holding); err == nil {
		t.Error("it runs without the secret")
	}
	t.Setenv("WASCHED_TEST_HOOK", "swordfish-5f1c9a")
	if variables, mask, err := readSecrets(job, holding); err != nil || len(variables) > 0 || mask.Text("swordfish-5f1c9a") != "***" {
		t.Errorf("it is given %q, with %v", variables, err)
	}
}
