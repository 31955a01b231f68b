package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/BurntSushi/toml"
)

// grantee is a granted folder, and one job that has it.
type grantee struct {
	folder string
	info   os.FileInfo
	job    string
}

// grantees are by their path without links, in lower case for the file systems that ignore it.
type grantees map[string][]grantee

// checkSecretFiles refuses a file of secrets or notify that lies in a granted folder, where a
// job could read it unmasked, or replace it.
func (d *decoder) checkSecretFiles(f *File) {
	if len(d.dirs) == 0 { // none are granted, or this machine is not looked at
		return
	}
	granted, seen := grantees{}, map[string]bool{}
	for _, job := range f.Jobs {
		for _, m := range job.Dirs {
			if job.Enabled && !seen[m.Host] {
				seen[m.Host] = true
				granted.add(m.Host, job.Name)
			}
		}
	}
	clear(seen)
	check := func(file string, key ...string) {
		if file == "" || seen[file] {
			return
		}
		seen[file] = true
		if g, exposed := granted.holder(file); exposed {
			d.refusedDir = true
			d.report(append(toml.Key{"jobs"}, key...), fmt.Errorf("%s: the file %s is in %s, which job %s is granted: keep it outside every folder in dirs",
				key[1], file, g.folder, quote(g.job)))
		}
	}
	for _, job := range f.Jobs {
		for _, secret := range job.Secrets {
			check(secret.File, job.Name, "secrets", secret.Name)
		}
		check(job.Webhook.Secret.File, job.Name, "notify")
	}
}

func (gs grantees) add(folder, job string) {
	target, _ := filepath.EvalSymlinks(folder)
	if info, err := os.Stat(target); err == nil { // a missing one has its own error
		key := strings.ToLower(target)
		gs[key] = append(gs[key], grantee{folder, info, job})
	}
}

// holder finds a grant on the way to a file, as that is written or as its links lead.
// The file need not exist yet.
func (gs grantees) holder(file string) (grantee, bool) {
	for written := file; written != filepath.Dir(written); written = filepath.Dir(written) {
		step, err := filepath.EvalSymlinks(written)
		for last := ""; err == nil && step != last; step, last = filepath.Dir(step), step {
			for _, g := range gs[strings.ToLower(step)] {
				if info, err := os.Stat(step); err == nil && os.SameFile(info, g.info) {
					return g, true
				}
			}
		}
	}
	return grantee{}, false
}
