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
	granted := f.grantees()
	f.eachSecretFile(func(file string, key ...string) {
		if holders := granted.holders(file); holders != nil {
			d.refusedDir = true
			d.report(append(toml.Key{"jobs"}, key...), fmt.Errorf("%s: %w", key[1], holders[0].exposes(file)))
		}
	})
}

// Exposures is the same check for a file that was parsed with no look at this machine. It has
// an entry for each granted folder that is here, which is nil if that holds no secret's file.
func (f *File) Exposures() map[string]error {
	granted, found := f.grantees(), map[string]error{}
	for _, alike := range granted {
		for _, g := range alike {
			found[g.folder] = nil
		}
	}
	f.eachSecretFile(func(file string, _ ...string) {
		for _, g := range granted.holders(file) {
			found[g.folder] = g.exposes(file)
		}
	})
	return found
}

func (g grantee) exposes(file string) error {
	return fmt.Errorf("the file %s is in %s, which job %s is granted: keep it outside every folder in dirs", file, g.folder, quote(g.job))
}

// eachSecretFile visits each file of secrets, request, notify and hook once, with its key below "jobs".
func (f *File) eachSecretFile(visit func(file string, key ...string)) {
	seen := map[string]bool{"": true}
	once := func(file string, key ...string) {
		if !seen[file] {
			seen[file] = true
			visit(file, key...)
		}
	}
	for _, job := range f.Jobs {
		for _, secret := range job.Secrets {
			once(secret.File, job.Name, "secrets", secret.Name)
		}
		for _, secret := range job.Request.Secrets() {
			once(secret.File, job.Name, "request")
		}
		once(job.Webhook.Secret.File, job.Name, "notify")
		once(job.Hook.File, job.Name, "hook")
	}
}

// SecretFiles returns the files that secrets, requests, notify and hooks read.
func (f *File) SecretFiles() (files []string) {
	f.eachSecretFile(func(file string, _ ...string) { files = append(files, file) })
	return files
}

func (f *File) grantees() grantees {
	granted, seen := grantees{}, map[string]bool{}
	for _, job := range f.Jobs {
		for _, m := range job.Dirs {
			if job.Enabled && !seen[m.Host] {
				seen[m.Host] = true
				granted.add(m.Host, job.Name)
			}
		}
	}
	return granted
}

func (gs grantees) add(folder, job string) {
	target, _ := filepath.EvalSymlinks(folder)
	if info, err := os.Stat(target); err == nil { // a missing one has its own error
		key := strings.ToLower(target)
		gs[key] = append(gs[key], grantee{folder, info, job})
	}
}

// holders finds the grants on the way to a file, as that is written or as its links lead.
// The file need not exist yet.
func (gs grantees) holders(file string) (found []grantee) {
	for written := file; written != filepath.Dir(written); written = filepath.Dir(written) {
		step, err := filepath.EvalSymlinks(written)
		for last := ""; err == nil && step != last; step, last = filepath.Dir(step), step {
			for _, g := range gs[strings.ToLower(step)] {
				if info, err := os.Stat(step); err == nil && os.SameFile(info, g.info) {
					found = append(found, g)
				}
			}
		}
	}
	return found
}
