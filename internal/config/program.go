package config

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/wasched/wasched/internal/script/source"
	"github.com/wasched/wasched/internal/spell"
)

// This file reads what a job runs: a plugin, a script that is written in the file, or a request.

// programKeys are those of which a job has one at most.
var programKeys = []string{"plugin", "python", "javascript", "request"}

// SetPlugin has the job run what has that name in the plugins folder. A name with no extension
// means NAME.wasm or, if there is none, the script of that name. A folder's may end in a slash.
func (j *Job) SetPlugin(name string) {
	j.Plugin, j.Exact = name, true
	if !strings.EqualFold(path.Ext(name), pluginSuffix) && !source.IsScript(name) && !strings.HasSuffix(name, "/") {
		j.Plugin, j.Exact = name+pluginSuffix, false
	}
}

func setPlugin(j *Job, v value) error {
	var name string
	if err := v.text(&name); err != nil {
		return err
	}
	// Both separators count everywhere, so that a file means the same on every system.
	file := strings.TrimSuffix(name, "/")
	base := file[strings.LastIndexAny(file, `/\`)+1:]
	switch {
	case strings.Trim(base, ". ") == "" || !filepath.IsLocal(base) || spell.Printable(base) != base:
		return v.errorf(`is not a file name: name a file in the plugins folder, such as "report.wasm" or "report.py"`)
	case base != file && strings.HasPrefix(base, "main.") && source.IsScript(base):
		return v.errorf("is a path: put its folder in the plugins folder and write %s", quote(path.Base(path.Dir(strings.ReplaceAll(file, `\`, "/")))))
	case base != file:
		return v.errorf("is a path: put the file in the plugins folder and write %s", quote(base))
	}
	j.SetPlugin(name)
	return nil
}

// Inline is a script that is written in the file.
type Inline struct {
	Name string // the one that it has in its folder, by which its language is known
	Text string
}

// setInline returns the setter of a key whose text is a script.
func setInline(name string) func(*Job, value) error {
	return func(j *Job, v value) error {
		var text string
		if err := v.text(&text); err != nil {
			return err
		}
		switch word := strings.TrimSpace(text); {
		case word == "":
			return fmt.Errorf("%s is empty: write the script there", v.name())
		case source.IsScript(word) && !strings.ContainsAny(word, " \n=(;"):
			return fmt.Errorf("%s takes the script itself: for a file in the plugins folder, write plugin = %s", v.name(), quote(path.Base(word)))
		}
		if j.Inline = &(Inline{name, text}); path.Ext(name) == ".py" {
			j.Inline.Text = dedent(text)
		}
		v.decoder.inlines[j.Name] = v.decoder.doc.textAt(v.key)
		return nil
	}
}

// dedent removes the indentation that all lines share, which belongs to the file and not to the script.
func dedent(text string) string {
	lines := strings.Split(text, "\n")
	written := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return strings.TrimSpace(line) == "" })
	margin := written[0][:len(written[0])-len(strings.TrimLeft(written[0], " \t"))]
	for _, line := range written {
		for !strings.HasPrefix(line, margin) {
			margin = margin[:len(margin)-1]
		}
	}
	for i := range lines {
		lines[i] = strings.TrimPrefix(lines[i], margin)
	}
	return strings.Join(lines, "\n")
}

// textPlace is where a text is written.
type textPlace struct {
	first     int // line
	multiline bool
}

func (d *document) textAt(key toml.Key) textPlace {
	at := d.find(key)
	value := strings.TrimLeft(d.text[at.offset:], " \t=")
	place := textPlace{at.line, strings.HasPrefix(value, `"""`) || strings.HasPrefix(value, "'''")}
	if place.multiline && strings.HasPrefix(value[3:], "\n") { // which TOML leaves out
		place.first++
	}
	return place
}

// Explain words a fault of a job's inline script, with its line in the file.
func (f *File) Explain(job *Job, fault error) string {
	place := f.inlines[job.Name]
	if mistake, found := errors.AsType[*source.Error](fault); found {
		if fault = errors.New(mistake.Text); place.multiline {
			place.first += max(mistake.Line-1, 0)
		}
	}
	return fmt.Sprintf("%s:%d: job %s: %v", f.Path, place.first, quote(job.Name), fault)
}

// settleProgram gives a job the one thing that it runs, once its keys have been read.
func (d *decoder) settleProgram(j *Job, at toml.Key, entries table) {
	given := slices.DeleteFunc(slices.Clone(programKeys), func(key string) bool { return entries[key] == nil })
	if len(given) > 1 {
		d.report(child(at, given[1]), fmt.Errorf("it has both %s and %s: a job runs one thing, so keep one", given[0], given[1]))
	}
	switch {
	case j.Inline != nil:
		j.Plugin = ""
	case j.Request != nil:
		j.Plugin, j.Memory = "", requestMemory
		for _, key := range strings.Fields("args env stdin entry memory tmp sees dirs secrets") {
			if entries[key] != nil {
				d.report(child(at, key), fmt.Errorf("%s has no effect on a request, which runs no plugin: remove it", key))
			}
		}
	case j.Plugin == "":
		j.Plugin = at[1] + pluginSuffix
	}
}

// Runs says in a word or two what the job runs, as far as the file tells.
func (j *Job) Runs() string {
	switch {
	case j.Request != nil:
		return "request"
	case j.Inline != nil && path.Ext(j.Inline.Name) == ".py":
		return "inline python"
	case j.Inline != nil:
		return "inline javascript"
	}
	return j.Plugin
}
