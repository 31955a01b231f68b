package release

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/script/source"
)

// This file has the loader's methods that find, read and compile plugins.

var errHeld = errors.New("the leader's copy is older than one that the cluster has run, and is held back")

// index notes which plugins the jobs name, and stops following those that none needs.
func (l *Loader) index(file *config.File, jobs []*config.Job, needs func(*config.Job) bool) {
	l.indexed, l.entries = file, map[string][]string{}
	l.secrets = foldersOfSecrets(file)
	for _, job := range jobs {
		name := PluginOf(job)
		if job.Request != nil {
			continue
		} else if job.Inline != nil {
			l.files[name] = &tracked{inline: job, hash: Hash(packInline(job))}
		}
		entries := l.entries[name]
		if needs(job) && !slices.Contains(entries, job.Entry) {
			entries = append(entries, job.Entry)
		}
		l.entries[name] = entries
	}
	maps.DeleteFunc(l.files, func(name string, _ *tracked) bool { return name != Main && l.entries[name] == nil })
}

// foldersOfSecrets returns what [Loader.secrets] holds. File may be nil.
func foldersOfSecrets(file *config.File) map[string]string {
	folders := map[string]string{}
	if file == nil {
		return folders
	}
	for _, secret := range file.SecretFiles() {
		for at := range upwards(filepath.Join(resolve(filepath.Dir(secret)), filepath.Base(secret))) {
			if folders[at] = secret; strings.HasPrefix(filepath.Base(at), ".") { // a script leaves out what is hidden
				break
			}
		}
	}
	return folders
}

// readPlugins gives r a new set of files, with the indexed plugins. Edited says that its
// schedules are new: they may need the plugins that are on their way, so those jobs wait.
func (l *Loader) readPlugins(ctx context.Context, r *Release, force, edited bool) error {
	files := make(map[string]File, len(l.entries)+1)
	for name, entries := range l.entries {
		old := r.Files[name]
		file := File{Hash: old.Hash, Script: old.Script, program: old.program}
		if entries == nil { // a job that is enabled again finds its last good version
			files[name] = file
			continue
		}
		t, fault := l.readPlugin(name, force)
		t.held = false
		if fault == nil {
			admitted, err := l.admit(ctx, r, name)
			if err != nil {
				return err
			}
			if admitted {
				file = File{Hash: t.hash, Script: t.look.script, program: t.program}
			} else if file.Hash == "" {
				fault = errHeld
			}
		}
		switch {
		case errors.Is(fault, ErrNotReady):
			l.pending = true
			file.Fault, file.Loading = old.Fault, old.Hash == "" || old.Loading || edited
		case file.Hash != "" && l.files[Main].held:
			// The cluster runs other schedules than this disk's, which need not have their plugins.
		case fault != nil:
			file.Fault = l.explain(t, fault, old.Fault)
		}
		files[name] = file
	}
	if r.Files = files; time.Now().After(l.restUntil) {
		l.restUntil = time.Now().Add(restFactor * l.walked)
	}
	l.walked = 0
	return nil
}

// readPlugin says why the file on disk cannot be used, or returns nil.
func (l *Loader) readPlugin(name string, force bool) (*tracked, error) {
	t, _, whole := l.read(name, force)
	switch {
	case !whole:
		return t, ErrNotReady
	case t.err != nil:
		return t, t.err
	case t.look.files != 0 && len(l.secrets) > 0 && l.secrets[resolve(t.look.path)] != "":
		return t, fmt.Errorf("the file of a secret, %s, would become part of this script: keep it outside the folder", l.secrets[resolve(t.look.path)])
	}
	t.program = l.cache.program(t.hash)
	read := func(_ context.Context, hash string) ([]byte, error) {
		if t.inline != nil {
			return packInline(t.inline), nil
		}
		return l.project.Read(name, hash)
	}
	// A compile can fail for want of time or memory, so touching the file tries it again.
	plugin, err := l.cache.load(t.program, read, t.since)
	if err == nil {
		err = useful(plugin, l.entries[name])
	}
	return t, err
}

// useful refuses a plugin that none of its jobs could call. One job's typo does not stop the others.
func useful(plugin Plugin, entries []string) (err error) {
	for _, entry := range entries {
		if err = plugin.CheckEntry(entry); err == nil {
			break
		}
	}
	return err
}

// explain words a fault for people, and for a database that holds only text. The words of
// a missing file stay as they were told, so that the folder is searched only once.
func (l *Loader) explain(t *tracked, fault error, told string) string {
	text := fmt.Sprintf("%s: %v", t.look.path, fault)
	if mistake, found := errors.AsType[*source.Error](fault); t.inline != nil {
		text = l.indexed.Explain(t.inline, fault)
	} else if found {
		placed := source.Error{File: t.look.path, Line: mistake.Line, Text: mistake.Text}
		if t.look.files != 0 {
			placed.File = filepath.Join(placed.File, mistake.File)
		}
		text = placed.Error()
	}
	text = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "?")
	switch {
	case !errors.Is(fault, errMissing):
		return text
	case strings.HasPrefix(told, text):
		return told
	}
	return text + suggest(t.path)
}

// Unnamed returns the modules and scripts of the plugins folder that no job names, in order. A file
// is returned once, and again only if it has been named or gone in between.
func (l *Loader) Unnamed() (fresh []string) {
	if l.writing.Load() { // the schedules that name them may be on their way
		return nil
	}
	unnamed := map[string]bool{}
	for _, file := range listPlugins(l.project.Plugins) {
		_, named := l.entries[pluginFolder+file]
		if _, standsIn := l.entries[pluginFolder+stem(file)+".wasm"]; named || standsIn && !isModule(file) {
			continue
		}
		unnamed[file] = true
		if !l.hinted[file] {
			fresh = append(fresh, file)
		}
	}
	l.hinted = unnamed
	return fresh
}
