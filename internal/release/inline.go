package release

import (
	"fmt"
	"strings"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/script/source"
)

// A script that is written in the schedules is a file of the release like any plugin, so it too
// has a last good version. Only its content comes from elsewhere.

const inlineFolder = "inline/"

func packInline(job *config.Job) []byte {
	packed, _ := source.Single(job.Inline.Name, job.Inline.Text).Pack() // which fails only for an odd name
	return packed
}

// Read returns the content of one of the release's files from the project that it was made of,
// if that still has it.
func (r *Release) Read(p Project, name string) ([]byte, error) {
	jobName, isInline := strings.CutPrefix(name, inlineFolder)
	if !isInline {
		return p.Read(name, r.Files[name].Hash)
	}
	if job := r.Config.Find(jobName); job != nil && job.Inline != nil && Hash(packInline(job)) == r.Files[name].Hash {
		return packInline(job), nil
	}
	return nil, fmt.Errorf("the script of job %q has changed again", jobName)
}
