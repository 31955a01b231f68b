package cluster

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/release"
)

func schedules(t *testing.T, jobs ...string) *config.File {
	text := "# jobs\n"
	for _, job := range jobs {
		text += "jobs." + job + ".schedule = 'manual'\n"
	}
	file, err := release.ParseIn(release.Main, []byte(text), "UTC")
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func at(hour int) time.Time { return time.Date(2027, 1, 1, hour, 0, 0, 0, time.UTC) }

// The node a has published v1 at 1 o'clock, and v2 at 3.
var twoVersions = []version{{"v1", "a", at(1)}, {"v2", "a", at(3)}}

// weigh returns what asks a new leader's precedence about a hash of the file own.
func weigh(t *testing.T, own version, inForce string, history []version, ownJobs ...string) func(hash string) bool {
	p := precedence{
		held:    map[string]string{},
		history: func(context.Context, string) ([]version, error) { return history, nil },
		own:     func(string, string) version { return own },
	}
	r := &release.Release{Config: schedules(t, "backup", "report"), Files: map[string]release.File{"file": {Hash: inForce}}}
	return func(hash string) bool {
		wins, err := p.admit(t.Context(), r, "file", hash, schedules(t, ownJobs...))
		if err != nil {
			t.Fatal(err)
		}
		return wins
	}
}

func TestWhoseFilesWin(t *testing.T) {
	for name, c := range map[string]struct {
		own     version
		inForce string
		history []version
		job     string // of the leader's schedules
		wins    bool
	}{
		"the same content":                        {version{"v2", "b", at(0)}, "v2", twoVersions, "backup", true},
		"a file that the cluster never had":       {version{"v1", "b", at(0)}, "", nil, "backup", true},
		"one in force whose past is unknown":      {version{"v3", "b", at(9)}, "v2", nil, "backup", false},
		"edited while its publisher was down":     {version{"v3", "a", at(0)}, "v2", twoVersions, "backup", true},
		"rolled back while its publisher was":     {version{"v1", "a", at(0)}, "v2", twoVersions, "backup", true},
		"new, and written since":                  {version{"v3", "b", at(4)}, "v2", twoVersions, "backup", true},
		"new, but written before":                 {version{"v3", "b", at(2)}, "v2", twoVersions, "backup", false},
		"an old one":                              {version{"v1", "b", at(1)}, "v2", twoVersions, "backup", false},
		"an old one, copied since":                {version{"v1", "b", at(4)}, "v2", twoVersions, "backup", false},
		"another project's, written since":        {version{"v3", "b", at(4)}, "v2", twoVersions, "stranger", false},
		"all jobs replaced by its publisher":      {version{"v3", "a", at(4)}, "v2", twoVersions, "stranger", true},
		"a dropped plugin, as it last was":        {version{"v2", "b", at(0)}, "", twoVersions, "backup", true},
		"a dropped plugin, as it was before":      {version{"v1", "b", at(4)}, "", twoVersions, "backup", false},
		"weighed against the one in force, alone": {version{"v3", "b", at(2)}, "v1", twoVersions, "backup", true},
	} {
		if got := weigh(t, c.own, c.inForce, c.history, c.job)(c.own.Hash); got != c.wins {
			t.Errorf("%s: the leader's file wins: %v, want %v", name, got, c.wins)
		}
	}
}

func TestHeldFileStaysHeldUntilItChanges(t *testing.T) {
	wins := weigh(t, version{"v1", "b", at(1)}, "v2", twoVersions, "backup")
	for i, c := range []struct {
		hash string
		wins bool
	}{{"v1", false}, {"v1", false}, {"v3", true}, {"v1", true}} {
		if got := wins(c.hash); got != c.wins {
			t.Errorf("look %d: %s wins: %v", i+1, c.hash, got)
		}
	}
}

func TestFileIsNotWeighedWhileTheDatabaseIsAway(t *testing.T) {
	away := errors.New("away")
	p := precedence{held: map[string]string{}, history: func(context.Context, string) ([]version, error) { return nil, away }}
	for _, hash := range []string{"v1", "v3"} {
		if wins, err := p.admit(t.Context(), &release.Release{}, "file", hash, nil); wins || !errors.Is(err, away) {
			t.Errorf("%s wins: %v, with the error %v", hash, wins, err)
		}
	}
}
