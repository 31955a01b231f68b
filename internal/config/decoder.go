package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/unicode/norm"

	"github.com/wasched/wasched/runtime"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/calendar"
)

// decoder turns a document into a File, and gathers what is wrong with it on the way.
type decoder struct {
	doc        *document
	dir        string // where relative paths start
	clustered  bool   // other machines must read it alike
	problems   []problem
	mergedVars int // variables of [defaults] copied into jobs so far

	// A large file repeats a few schedules, zones and amounts many times.
	zones     memo[string, *time.Location]
	rules     memo[ruleText, *calendar.Rule]
	holidays  memo[string, *calendar.Holidays]
	limited   memo[limitedRule, *calendar.Rule]
	durations memo[string, time.Duration]
	sizes     memo[string, int64]

	inlines map[string]textPlace // by job

	window, defaultWindow window // of the table being read, and of [defaults]

	checkDir   DirCheck // may be nil
	dirs       map[runtime.Mount]error
	refusedDir bool
}

type ruleText struct {
	text string
	zone *time.Location
}

func newDecoder(doc *document, dir string, check DirCheck) *decoder {
	return &decoder{
		dir: dir, checkDir: check, dirs: map[runtime.Mount]error{}, inlines: map[string]textPlace{},
		doc: doc, zones: map[string]*time.Location{}, rules: map[ruleText]*calendar.Rule{},
		holidays: map[string]*calendar.Holidays{}, limited: map[limitedRule]*calendar.Rule{},
		durations: map[string]time.Duration{}, sizes: map[string]int64{},
	}
}

func (d *decoder) file(zone *time.Location) (*File, error) {
	f := &File{Path: d.doc.path, Dir: d.dir, Zone: zone, Workers: scheduler.DefaultWorkers, TotalMemory: halfOfMemory(), inlines: d.inlines}
	for _, key := range fileKeys {
		if raw, ok := d.doc.root[key.name]; ok {
			at := toml.Key{key.name}
			d.report(at, key.set(f, value{d, at, raw}))
		}
	}
	for name, raw := range d.doc.root {
		if name != "jobs" && name != "defaults" && !isFileKey(name) {
			d.report(toml.Key{name}, strayTopLevelKey(name, raw))
		}
	}

	defaults := builtInDefaults(f.Zone)
	d.fill(&defaults, toml.Key{"defaults"}, d.section("defaults", "[defaults]"))
	if _, err := d.window.in(defaults.Zone); err != nil {
		d.report(toml.Key{"defaults", "ends"}, err)
		d.window = window{} // told once, and not for each job
	}
	d.defaultWindow = d.window

	jobs := maps.Clone(d.section("jobs", "[jobs.NAME] for each job")) // those not yet read
	f.byName = make(map[string]*Job, len(jobs))
	for _, key := range d.doc.keys {
		if len(d.problems) > maxProblems {
			break
		}
		if len(key) < 2 || key[0] != "jobs" {
			continue
		}
		if raw, first := jobs[key[1]]; first {
			delete(jobs, key[1])
			d.addJob(f, key[1], raw, defaults)
		}
	}
	d.checkChains(f)
	d.checkSecretFiles(f)
	if err := d.err(); err != nil {
		return nil, err
	}
	return f, nil
}

// section returns a top-level table, or nil if it is absent or something else.
func (d *decoder) section(name, form string) table {
	raw, present := d.doc.root[name]
	entries, ok := raw.(table)
	if present && !ok {
		d.report(toml.Key{name}, fmt.Errorf("%s is %s, not a table: write %s, with single brackets", name, describe(raw), form))
	}
	return entries
}

func (d *decoder) addJob(f *File, name string, raw any, job Job) {
	at := toml.Key{"jobs", name}
	entries, ok := raw.(table)
	if !ok {
		d.report(at, notAJob(name, raw))
		return
	}
	d.report(at, ValidName(name))

	job.Name = norm.NFC.String(name)
	if _, taken := f.byName[job.Name]; taken {
		d.report(at, errors.New("an earlier job has this name, in another Unicode form: rename one"))
	}
	d.window = d.defaultWindow
	d.fill(&job, at, entries)
	d.limit(&job, at, entries)
	d.settleProgram(&job, at, entries)
	if !triesToSchedule(entries) {
		d.report(at, errors.New(`schedule is missing: add one, such as schedule = "every 10m" or "manual"`))
	}
	f.Jobs = append(f.Jobs, &job)
	f.byName[job.Name] = &job
}

// fill sets job's fields from the entries of its own table, or of [defaults].
func (d *decoder) fill(job *Job, at toml.Key, entries table) {
	known := 0
	for _, key := range jobKeys {
		raw, ok := entries[key.name]
		if !ok {
			continue
		}
		known++
		v := value{d, child(at, key.name), raw}
		if key.perJob && at[0] == "defaults" {
			d.report(v.key, fmt.Errorf("%s cannot have a default: set it in each job that needs it", key.name))
			continue
		}
		d.report(v.key, key.set(job, v))
	}
	if known == len(entries) {
		return
	}
	for name, raw := range entries {
		if !isJobKey(name) {
			d.report(child(at, name), strayJobKey(name, raw))
		}
	}
}

func child(parent toml.Key, name string) toml.Key {
	return append(slices.Clip(parent), name)
}
